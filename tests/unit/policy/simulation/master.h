#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "policy/protocol/master_answer.h"
#include "tests/unit/policy/simulation/agents.h"
#include "tests/unit/policy/simulation/allocator.h"

namespace mpp::simulation {

// A client's connection to a master.
struct Connection {
  Connection(Timeline& timeline, int master_address)
      : out(timeline), back(timeline), address(master_address) {}

  Wire out, back;
  int address;
  bool open = true;  // the client still listens
  // For a stream.
  int stream_id = 0;
  std::function<void(mesos::Event&)> on_event;
  std::function<void(const mesos::OperatorEvent&)> on_operator_event;
  std::function<void(const MasterAnswer&)> on_end;
};
using ConnectionPtr = std::shared_ptr<Connection>;

// A model of the leading master. It shares no version table with the proxy. A call that
// aborts its release throws BrokenPromise.
class Master {
 public:
  using Answered = std::function<void(const MasterAnswer&)>;
  static constexpr const char* kForbiddenRole = "forbidden";  // by its ACLs

  struct Observer {
    std::function<void(const Task&)> on_launch, on_kill, on_removal;
    std::function<void(const Use&)> on_reserve;
    Step on_return;  // of an unreachable agent
    Step on_leader;  // one has come or gone
  };

  // `release` is as 10602 for 1.6.2.
  Master(Timeline& timeline, Cluster& cluster, int release, Observer observer);

  // Requests. `handle` runs at the master, and `answered` at the client, also if the request has failed.
  void ask(const ConnectionPtr& connection, std::function<MasterAnswer()> handle, Answered answered);
  void call(const ConnectionPtr& connection, int stream_id, const mesos::Call& call, Answered answered);
  void subscribe(const ConnectionPtr& stream, const mesos::Call::Subscribe& subscribe);
  // The master hears of it after `delay`, which is long if the client's host has died.
  void close(const ConnectionPtr& stream, Duration delay = {});
  // These are for a `handle`.
  [[nodiscard]] mesos::OperatorResponse::GetState state() const;
  void add_operator(const ConnectionPtr& stream) { operators_.push_back(stream); }
  void remove_framework(const std::string& id);

  // Faults.
  void fail_over(int release, Duration downtime);
  void freeze(Duration time);
  // The connection of the next scheduler call breaks, before or after the master has acted on it.
  void break_next_call(bool handled) { breaking_ = handled; }
  void cut_a_stream();
  void partition(Agent& agent, Duration time);
  void calm_down() { breaking_.reset(); }

  [[nodiscard]] bool up() const { return up_; }
  [[nodiscard]] int address() const { return address_; }
  [[nodiscard]] int release() const { return release_; }
  [[nodiscard]] std::string version() const;
  // Null if it does not know that framework.
  [[nodiscard]] const mesos::FrameworkInfo* framework(const std::string& id) const;
  // The last that any master took for that framework.
  [[nodiscard]] double failover_timeout(const std::string& id) const { return failover_timeouts_.at(id); }
  // When it last got a scheduler call or lost a stream, and what that was. The proxy never suppresses a
  // framework that has an idle reservation, so its DECLINEs do not count.
  [[nodiscard]] const std::pair<Time, std::string>& last_call() const { return last_call_; }

  bool expects_declines = false;  // nor then do anybody's

 private:
  struct Framework {
    mesos::FrameworkInfo info;
    ConnectionPtr stream = nullptr;
    bool recovered = false;
    std::shared_ptr<bool> failover_timer = nullptr;
  };

  void end(const ConnectionPtr& stream, int status);
  void send(const ConnectionPtr& stream, const mesos::Event& event);
  void publish(const mesos::OperatorEvent& event);
  void publish_framework(const Framework& framework, bool added);
  void on_subscribe(const ConnectionPtr& stream, mesos::Call::Subscribe subscribe);
  void apply(Framework& framework, const mesos::Call::Subscribe& subscribe);
  void disconnect(const ConnectionPtr& stream);
  void withdraw_offers(const std::string& framework_id);
  void rescind_offers(const std::function<bool(const Allocator::Offer&)>& test);
  [[nodiscard]] bool has_idle_reservation(const std::string& framework_id) const;
  [[nodiscard]] MasterAnswer on_call(int stream_id, const mesos::Call& call);
  void on_accept(const Framework& framework, const mesos::Call::Accept& accept);
  void launch(const Framework& framework, const mesos::TaskInfo& task, Allocator::Offer& rest);
  void change_reservation(const Framework& framework, const Resources& resources, int sign,
                          Allocator::Offer& rest);
  void refuse(const Allocator::Offer& rest, const mesos::Filters& filters);
  void allocate();
  void admit(Agent& agent);

  Timeline& timeline_;
  Cluster& cluster_;
  Observer observer_;
  Allocator allocator_;
  Agents agents_;
  Wire inbox_;
  Duration allocation_interval_;
  int release_;
  int address_ = 1;
  bool up_ = true;
  std::shared_ptr<bool> reign_ = std::make_shared<bool>();  // ends with a failover
  std::map<std::string, Framework> frameworks_;
  std::map<std::string, double> failover_timeouts_;
  std::set<std::string> removed_;
  std::vector<ConnectionPtr> operators_;
  std::optional<bool> breaking_;
  std::pair<Time, std::string> last_call_;
  int serial_ = 0;
};

}  // namespace mpp::simulation
