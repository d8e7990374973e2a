#include "proxy/master/read_listing.h"

#include <cstring>

#include "proxy/wire/bytes.h"

namespace mpp {
namespace {

class ListingReader {
 public:
  using Response = mesos::OperatorResponse;

  explicit ListingReader(std::string bytes) { listing_->bytes.push_back(std::move(bytes)); }

  void read_subscribed() {
    using Subscribed = mesos::OperatorEvent::Subscribed;
    bool has_state = false;
    each(listing_->bytes.front(), mesos::OperatorEvent::kSubscribedFieldNumber, [&](std::string_view event) {
      each(event, Subscribed::kGetStateFieldNumber, [&](std::string_view state) {
        has_state = true;
        read_state(state);
      });
      each(event, Subscribed::kHeartbeatIntervalSecondsFieldNumber, [&](std::string_view number) {
        if (number.size() == sizeof(double))
          std::memcpy(&listing_->heartbeat_interval_seconds, number.data(), sizeof(double));
      });
    });
    sound_ = sound_ && has_state;
  }

  void read_response() {
    each(listing_->bytes.front(), Response::kGetAgentsFieldNumber,
         [&](std::string_view agents) { read_agent_lists(agents); });
    each(listing_->bytes.front(), Response::kGetStateFieldNumber,
         [&](std::string_view state) { read_state(state); });
  }

  [[nodiscard]] std::shared_ptr<const Listing> result(net::Worker& worker) const {
    if (!sound_) return nullptr;
    return {worker.dispose_later(listing_), listing_.get()};
  }

 private:
  template <typename Take>
  void each(std::string_view message, std::uint64_t number, Take take) {
    for (wire::WireField field; sound_ && !message.empty(); field = {}) {
      sound_ = wire::take_field(message, field);
      if (sound_ && field.number == number) take(field.bytes);
    }
  }

  template <typename Message>
  void collect(std::string_view list, std::uint64_t number, Listing::Entries& entries) {
    Message message;
    each(list, number, [&](std::string_view entry) {
      sound_ = message.ParsePartialFromArray(entry.data(), static_cast<int>(entry.size())) &&
               message.IsInitialized();
      entries.push_back(entry);
    });
  }

  void read_agent_lists(std::string_view lists) {
    using Agents = Response::GetAgents;
    collect<Agents::Agent>(lists, Agents::kAgentsFieldNumber, listing_->agents);
    collect<mesos::AgentInfo>(lists, Agents::kRecoveredAgentsFieldNumber, listing_->recovered_agents);
  }

  void read_state(std::string_view state) {
    using State = Response::GetState;
    each(state, State::kGetAgentsFieldNumber, [&](std::string_view lists) { read_agent_lists(lists); });
    each(state, State::kGetFrameworksFieldNumber, [&](std::string_view lists) {
      using Frameworks = Response::GetFrameworks;
      collect<Frameworks::Framework>(lists, Frameworks::kFrameworksFieldNumber, listing_->frameworks);
      collect<Frameworks::Framework>(lists, Frameworks::kCompletedFrameworksFieldNumber,
                                     listing_->completed_frameworks);
    });
    each(state, State::kGetTasksFieldNumber, [&](std::string_view lists) {
      using Tasks = Response::GetTasks;
      collect<mesos::Task>(lists, Tasks::kTasksFieldNumber, listing_->tasks);
      collect<mesos::Task>(lists, Tasks::kPendingTasksFieldNumber, listing_->pending_tasks);
      collect<mesos::Task>(lists, Tasks::kUnreachableTasksFieldNumber, listing_->unreachable_tasks);
      collect<mesos::Task>(lists, Tasks::kCompletedTasksFieldNumber, listing_->completed_tasks);
    });
    each(state, State::kGetExecutorsFieldNumber, [&](std::string_view list) {
      using Executors = Response::GetExecutors;
      listing_->has_executors = true;
      collect<Executors::Executor>(list, Executors::kExecutorsFieldNumber, listing_->executors);
    });
  }

  std::shared_ptr<Listing> listing_ = std::make_shared<Listing>();
  bool sound_ = true;
};

}  // namespace

std::shared_ptr<const Listing> read_snapshot(std::string subscribed_event, net::Worker& worker) {
  ListingReader reader(std::move(subscribed_event));
  reader.read_subscribed();
  return reader.result(worker);
}

std::shared_ptr<const Listing> read_response(std::string response, net::Worker& worker) {
  ListingReader reader(std::move(response));
  reader.read_response();
  return reader.result(worker);
}

}  // namespace mpp
