#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "policy/ending/equal_shares.h"
#include "policy/ending/own_kills.h"

namespace mpp {

// `limits.reclaim`. One that has waited below its equal share is shown an offer beyond the full total. Only
// if it launches are tasks ended, of those above their share, until the total's use is what it was.
class Reclaims {
 public:
  // What last came of a framework's wait.
  struct Attempt {
    enum class Outcome { kOffered, kUnused, kNoOffer, kNothingToEnd };
    Outcome outcome;
    Time time;
  };
  // For one total.
  struct State {
    std::string entry;
    ByName<Attempt> attempts = {};  // by framework
    ByName<Time> lost = {};         // when each framework last lost tasks
    // From the offer's grant until its launch is paid for.
    std::optional<ReclaimRecord> open = {};
    std::shared_ptr<const Overdraft> overdraft =
        nullptr;  // until the offer is answered, or the proxy restarts
    Time next_look = {};
    Time exceeded_since = Time::max();  // under audit
  };

  // Throws std::runtime_error if a stored entry is damaged.
  Reclaims(const EndingSurroundings& around, OwnKills& kills, const Archived& archived);

  void on_policy(const Policy& policy);
  void on_gone(const TaskKey& task) { audited_.erase(task); }
  void tick(const Policy& policy, Time now);

  // By the key of the total's account.
  [[nodiscard]] const std::map<std::string, State>& states() const { return states_; }

 private:
  // A total that has the key.
  struct Total {
    const Usage::Account& account;
    const Entry& entry;
    const Limit::Reclaim& reclaim;
    State& state;
    const Policy& policy;
    Time now;
  };

  void review(const Total& total);
  void offer(const Total& total);
  [[nodiscard]] Amounts offer_for(const Total& total, const EqualShares& shares,
                                  const RoomQueue::Waiter& waiter) const;
  [[nodiscard]] bool has_used_offer(const Total& total, Time granted) const;
  void follow_offer(const Total& total);
  void audit(const Total& total);
  [[nodiscard]] Victims victims_for(const Total& total, const EqualShares& shares, const Amounts& share,
                                    const Amounts& need) const;
  void close(const std::string& account, State& state);

  const EndingSurroundings& around_;
  OwnKills& kills_;
  bool wanted_ = false;
  Time next_search_;
  std::map<std::string, State> states_;
  std::set<TaskKey> audited_;
};

// The bound of an account that is a total with `reclaim`, or null.
[[nodiscard]] const Bound* reclaiming_bound(const Usage::Account& account);

}  // namespace mpp
