#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "policy/protocol/governor.h"
#include "proxy/cluster/operator_stream.h"
#include "proxy/cluster/pace.h"
#include "proxy/net/backoff.h"
#include "proxy/net/job_runner.h"

namespace mpp {

// Keeps the governor's cluster view current: a snapshot, the events after it, and polls for what no
// event tells. Polls and snapshots become rarer the longer they take, to spare a large master, and
// rarer still while the policy can do without them. Each enters the view as a job.
class ViewFeed {
 public:
  using Agents = std::shared_ptr<const Listing>;
  struct Callbacks {
    // The view has taken in these agents, which the master listed at some time after `asked`.
    std::function<void(const Agents& agents, Time asked)> on_agents;
    std::function<void()> on_error;  // `error()` or `refused()` may have changed
  };

  ViewFeed(net::Loop& loop, OperatorApi& api, Governor& governor, std::size_t record_bytes,
           Callbacks callbacks);

  // Asks the master now, or as soon as it has answered the last question.
  void hurry();
  // While it is set, agents are polled as often as for a policy that needs the view.
  void set_urgent(bool urgent) { urgent_ = urgent; }

  // An answer to `hurry` can be expected.
  [[nodiscard]] bool connected() const { return (current_ || next_) && api_.master().up(); }
  // Why the view is unknown; empty while it is known, and before the first attempt has ended.
  [[nodiscard]] const std::string& error() const { return error_; }
  // The master was reached, and will not give the view.
  [[nodiscard]] bool refused() const { return refused_; }

  // For the accounts. Each may be null.
  struct Listener {
    std::function<void(const mesos::OperatorEvent&)> before_event;
    std::function<void(const std::shared_ptr<const Listing>&, bool was_known)> after_snapshot;
    std::function<void()> before_loss;
  } listener;

 private:
  void step();
  [[nodiscard]] bool snapshot_due(Time now) const;
  [[nodiscard]] bool poll_due(Time now) const;
  void on_leader_change();
  void subscribe();
  void on_snapshot(const std::shared_ptr<const Listing>& snapshot);
  void on_snapshot_taken(const std::shared_ptr<const Listing>& snapshot);
  void on_event(const mesos::OperatorEvent& event);
  void on_end(bool was_current, const OperatorApi::Reply& reply);
  void poll();
  void on_poll_taken(const Agents& agents);
  void poll_frameworks();
  void end_poll();
  void note(const OperatorApi::Reply& failure);

  net::Loop& loop_;
  OperatorApi& api_;
  Governor& governor_;
  std::size_t record_bytes_;
  Callbacks callbacks_;
  std::string error_;
  std::string logged_;
  bool refused_ = false;
  bool lacks_tasks_ = false;

  std::unique_ptr<OperatorStream> current_;
  std::unique_ptr<OperatorStream> next_;  // until its snapshot has come
  std::uint64_t streams_ = 0;             // the last one's number
  Time subscribed_at_;
  Time subscribe_after_;
  net::Backoff backoff_;
  Pace snapshot_pace_;
  Pace poll_pace_;

  Duration snapshot_rest_{};
  std::size_t awaited_at_snapshot_ = 0;
  bool taking_snapshot_ = false;

  // A poll under way.
  struct Poll {
    Time asked;
    OperatorApi::Call call = {};
    AgentList::Ids newer = {};  // those of which an event has told since
  };
  std::optional<Poll> poll_;
  Time polled_at_;
  Time asked_at_;  // for the last list of agents that has come
  Duration poll_rest_{};
  bool hurried_ = false;
  bool urgent_ = false;
  std::optional<Poll> framework_poll_;
  Time frameworks_after_;
  Pace framework_pace_;

  net::JobRunner intake_;  // of the snapshot or the agents
  net::Timer timer_;
  Master::Subscription leader_;
};

}  // namespace mpp
