#pragma once

#include <functional>
#include <set>
#include <string>
#include <utility>

#include "policy/cluster/ledgers.h"
#include "policy/protocol/framework_registry.h"

namespace mpp {

// Decides when a framework's record is dropped, and with it what the ledgers keep for the framework. One that
// has `left_at` is dropped when its own failover time-out has run. One that is subscribed is never touched.
class Departures {
 public:
  using IsSubscribed = std::function<bool(const std::string& id)>;

  Departures(FrameworkRegistry& frameworks, Ledgers& ledgers, IsSubscribed is_subscribed)
      : frameworks_(frameworks), ledgers_(ledgers), is_subscribed_(std::move(is_subscribed)) {}

  // The master has the framework's own failover time-out again, in place of the grace.
  void mark_left(const std::string& id, Time now);
  // The master does not know it. If agents may yet bring its tasks back, it only counts as having left.
  void forget(const std::string& id, Time now);
  // The master has removed it for good.
  void note_removed(const std::string& id);
  // Takes the removals that the view has seen, and those that had to wait for a session to end.
  void take_removals();
  void expire(Time now);

  // The framework has left after the last GET_FRAMEWORKS, so the view still has it as connected: a master
  // sends no event when a framework disconnects.
  [[nodiscard]] bool left_since_listing(const FrameworkRecord& record) const;
  [[nodiscard]] bool any_left_since_listing() const;

 private:
  [[nodiscard]] bool may_have_tasks(const std::string& id) const;
  void erase(const std::string& id);

  FrameworkRegistry& frameworks_;
  Ledgers& ledgers_;
  IsSubscribed is_subscribed_;
  std::set<std::string> removed_;  // by the master, while they were subscribed
};

}  // namespace mpp
