#include "proxy/cluster/view_feed.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "policy/ending/ending.h"

namespace mpp {
namespace {

constexpr Duration kFeedStep = std::chrono::milliseconds(250);
constexpr Duration kPollGap = std::chrono::seconds(3);
constexpr Duration kSnapshotGap = std::chrono::seconds(2);
constexpr Duration kSnapshotAge = std::chrono::minutes(5);
constexpr Duration kRefusedGap = std::chrono::seconds(5);
// For a policy that can do without, the master is left alone up to so many times as long.
constexpr int kLeisure = 10;
// Polls of a small cluster cost the master next to nothing, so they stay frequent.
constexpr Duration kLeisurePerAgent = std::chrono::milliseconds(30);

}  // namespace

ViewFeed::ViewFeed(net::Loop& loop, OperatorApi& api, Governor& governor, std::size_t record_bytes,
                   Callbacks callbacks)
    : loop_(loop),
      api_(api),
      governor_(governor),
      record_bytes_(record_bytes),
      callbacks_(std::move(callbacks)),
      backoff_(std::chrono::milliseconds(200), std::chrono::seconds(2)),
      snapshot_pace_(kSnapshotGap),
      poll_pace_(kPollGap),
      framework_pace_(kSnapshotGap),
      intake_(loop),
      timer_(loop, [this] { step(); }),
      leader_(api.master().subscribe([this] { on_leader_change(); })) {
  timer_.start({});
}

void ViewFeed::hurry() {
  hurried_ = true;
  if (!current_) subscribe_after_ = {};
  timer_.start({});
}

void ViewFeed::step() {
  timer_.start(kFeedStep);
  if (!api_.master().up() || next_ || taking_snapshot_) return;
  const Time now = loop_.now();
  if (now >= subscribe_after_ && snapshot_due(now)) return subscribe();
  if (!current_) return;
  if (!poll_ && poll_due(now)) poll();
  if (!framework_poll_ && now >= frameworks_after_ && governor_.departures().any_left_since_listing())
    poll_frameworks();
}

bool ViewFeed::snapshot_due(Time now) const {
  if (!current_ || !current_->has_events() || governor_.wants_snapshot(now)) return true;
  const ClusterView& view = governor_.view();
  const bool needed = governor_.cluster_context().summary.needs_tasks;
  // Events and polls tell that agents have returned to a new master, but not of their executors.
  const std::size_t awaited = view.awaited_agents().size();
  if (!view.complete() && (awaited == 0 || (needed && awaited != awaited_at_snapshot_))) return true;
  return now - view.snapshot_time() > std::max(kSnapshotAge, needed ? Duration() : kLeisure * snapshot_rest_);
}

bool ViewFeed::poll_due(Time now) const {
  // What comes free on an agent that is being emptied is reserved as soon as the master can bear a poll.
  if (governor_.ending().reservation_claims().wants_plan(asked_at_) &&
      now >= polled_at_ + poll_pace_.cost_rest())
    return true;
  Duration rest = poll_rest_;
  if (!urgent_ && !governor_.cluster_context().summary.needs_view)
    rest =
        std::clamp<Duration>(kLeisurePerAgent * std::ssize(governor_.view().agents()), rest, kLeisure * rest);
  return hurried_ || now >= polled_at_ + rest;
}

void ViewFeed::on_leader_change() {
  const net::Endpoint* leader = api_.master().leader();
  if (!leader) return;
  if (next_ && next_->address() != leader->address) {
    next_.reset();
    if (current_) current_->release();
  }
  if (current_ && current_->address() != leader->address) {
    on_end(true, {OperatorApi::Reply::Outcome::kNotDone, "another master leads"});
  }
  backoff_.reset();
  hurry();
}

void ViewFeed::subscribe() {
  // An event that the old stream brought now could be newer than the snapshot, which would undo it.
  if (current_) current_->hold();
  subscribed_at_ = loop_.now();
  hurried_ = false;
  const std::uint64_t number = ++streams_;
  next_ = std::make_unique<OperatorStream>(
      loop_, api_, record_bytes_,
      OperatorStream::Callbacks{
          .on_snapshot = [this](const auto& event) { on_snapshot(event); },
          .on_event = [this](const auto& event) { on_event(event); },
          .on_end = [this, number](const auto& reply) { on_end(!next_ || number != streams_, reply); }});
}

void ViewFeed::on_snapshot(const std::shared_ptr<const Listing>& snapshot) {
  current_ = std::move(next_);
  end_poll();
  framework_poll_.reset();
  taking_snapshot_ = true;
  const std::size_t listed = snapshot->agents.size() + snapshot->frameworks.size() + snapshot->tasks.size();
  snapshot_rest_ = snapshot_pace_.rest_after(loop_.now() - subscribed_at_, static_cast<int>(listed));
  intake_.start(governor_.view().take_snapshot(*snapshot, subscribed_at_),
                [this, snapshot, was_known = governor_.view().known()] {
                  if (!was_known)
                    spdlog::info("the cluster view is known (agents: {})", snapshot->agents.size());
                  if (listener.after_snapshot) listener.after_snapshot(snapshot, was_known);
                  on_snapshot_taken(snapshot);
                });
}

void ViewFeed::on_snapshot_taken(const std::shared_ptr<const Listing>& snapshot) {
  taking_snapshot_ = false;
  awaited_at_snapshot_ = governor_.view().awaited_agents().size();
  polled_at_ = loop_.now();
  poll_rest_ = std::max(poll_rest_, kPollGap);
  subscribe_after_ = polled_at_ + snapshot_rest_;
  backoff_.reset();
  error_.clear();
  logged_.clear();
  refused_ = false;
  const std::string unlisted = governor_.ledgers().unlisted.problem();
  if (!std::exchange(lacks_tasks_, !unlisted.empty()) && !unlisted.empty())
    spdlog::error("operator API: {}", unlisted);
  callbacks_.on_error();
  callbacks_.on_agents(snapshot, asked_at_ = subscribed_at_);
  current_->release();
}

void ViewFeed::on_event(const mesos::OperatorEvent& event) {
  governor_.view().tasks().set_time(loop_.now());
  if (listener.before_event) listener.before_event(event);
  governor_.view().apply(event);
  if (poll_ && event.has_agent_added())
    poll_->newer.insert(event.agent_added().agent().agent_info().id().value());
  if (poll_ && event.has_agent_removed()) poll_->newer.insert(event.agent_removed().agent_id().value());
  if (framework_poll_ && event.has_framework_updated())
    framework_poll_->newer.insert(event.framework_updated().framework().framework_info().id().value());
}

void ViewFeed::on_end(bool was_current, const OperatorApi::Reply& reply) {
  const bool refused = reply.outcome == OperatorApi::Reply::Outcome::kRefused;
  subscribe_after_ = loop_.now() + (refused ? kRefusedGap : backoff_.next());
  if (was_current) {
    current_.reset();
    end_poll();
    framework_poll_.reset();
    taking_snapshot_ = false;
    if (listener.before_loss && governor_.view().known()) listener.before_loss();
    governor_.view().lose();
  } else {
    next_.reset();
  }
  note(reply);
  if (!was_current && current_) current_->release();
}

void ViewFeed::note(const OperatorApi::Reply& failure) {
  refused_ = failure.outcome == OperatorApi::Reply::Outcome::kRefused;
  if (!current_) error_ = failure.error;
  if (std::exchange(logged_, failure.error) != failure.error) {
    const bool needed = needs_view(*governor_.policy());
    spdlog::log(needed && refused_ ? spdlog::level::err : spdlog::level::warn, "operator API: {}; {}",
                failure.error,
                needed ? "what needs the cluster view waits" : "the policy works without the cluster view");
  }
  callbacks_.on_error();
}

void ViewFeed::poll() {
  hurried_ = false;
  poll_.emplace(Poll{.asked = loop_.now()});
  poll_->call = api_.list(mesos::OperatorCall::GET_AGENTS, [this](const OperatorApi::Reply& reply) {
    // Without polls, totals and lost agents would go stale unnoticed.
    if (!reply.error.empty()) return on_end(true, reply);
    intake_.start(governor_.view().take_agents(*reply.listing, poll_->newer),
                  [this, agents = reply.listing] { on_poll_taken(agents); });
  });
}

void ViewFeed::on_poll_taken(const Agents& agents) {
  const Time asked = poll_->asked;
  polled_at_ = loop_.now();
  poll_rest_ = poll_pace_.rest_after(polled_at_ - asked, static_cast<int>(agents->agents.size()));
  end_poll();
  callbacks_.on_agents(agents, asked_at_ = asked);
}

void ViewFeed::end_poll() {
  intake_.stop();
  poll_.reset();
}

// A master sends no event when a framework disconnects.
void ViewFeed::poll_frameworks() {
  framework_poll_.emplace(Poll{.asked = loop_.now()});
  framework_poll_->call =
      api_.call(operator_call(mesos::OperatorCall::GET_FRAMEWORKS), [this](const OperatorApi::Reply& reply) {
        const Poll done = *std::exchange(framework_poll_, std::nullopt);
        const Time now = loop_.now();
        frameworks_after_ = now + kRefusedGap;
        if (!reply.response) return;
        const auto& listed = reply.response->get_frameworks();
        governor_.view().note_connections(listed, done.newer, done.asked);
        frameworks_after_ = now + framework_pace_.rest_after(now - done.asked, listed.frameworks_size());
      });
}

}  // namespace mpp
