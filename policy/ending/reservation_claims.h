#pragma once

#include <map>
#include <string>

#include "policy/cluster/reservation_plan.h"
#include "policy/ending/occupation.h"
#include "policy/ending/own_kills.h"

namespace mpp {

[[nodiscard]] AgentClaim claim_for(const ReservationRule& entry, const ClaimSite& site, Time since);

// Claims an agent for each set of `reservations` that fits nowhere, and ends its tasks after `evict_after`.
// The reservation plan says which agents would do, and reserves what comes free on those that are claimed.
class ReservationClaims {
 public:
  // Throws std::runtime_error if a stored entry is damaged.
  ReservationClaims(const EndingSurroundings& around, AgentClaims& claims, OwnKills& kills,
                    const Archived& archived);

  // For ReservationContext::claims.
  [[nodiscard]] std::map<std::string, std::string> claimed() const;
  // The plan must be for the policy in force.
  void on_plan(const Policy& policy, const ReservationPlan& plan, Time now);
  // Something has happened since this time that a new plan should follow without delay.
  [[nodiscard]] bool wants_plan(Time last_asked) const { return changed_ > last_asked; }

  void on_policy() { next_edge_ = {}; }
  void on_gone(const KnownTask& task);
  void tick(const Policy& policy, Time now);

  // When tasks are ended for this claim; Time::max() for never.
  [[nodiscard]] static Time eviction_time(const AgentClaim& claim, const Policy& policy);
  // Whether that would make the set fit now.
  [[nodiscard]] bool can_evict(std::string_view agent, const AgentClaim& claim) const {
    return victims(agent, claim).has_value();
  }

 private:
  struct Held {
    std::string reservation;
    Time since;
    // The master has reserved all that was free, so it will take the rest too.
    bool confirmed = false;
    bool untouched = false;  // this process made the claim, and has ended no task for it
  };

  [[nodiscard]] std::optional<std::vector<TaskUnit>> victims(std::string_view agent,
                                                             const AgentClaim& claim) const;
  // Whether the entry's `evict_after` could not empty that agent.
  [[nodiscard]] bool is_blocked(const ReservationRule& entry, const ClaimSite& site) const;
  [[nodiscard]] const ClaimSite* choose(const ReservationRule& entry, const ReservationShortfall& shortfall);
  void follow_entries(const Policy& policy, Time now);
  void claim(const ReservationRule& entry, const ClaimSite& site, Time now);
  void release(const std::string& agent);
  void evict(const std::string& agent, const AgentClaim& claim, const ReservationRule& entry, Time now);

  const EndingSurroundings& around_;
  AgentClaims& claims_;
  OwnKills& kills_;
  std::map<std::string, Held> held_;  // by agent; after a restart, also those that no plan has looked at yet
  ByName<TriedAgents> tried_;         // by reservation
  std::string next_;                  // the agent at which this round of reviews goes on
  Time next_round_;
  Time next_edge_;  // of some reservation's `from` or `until`
  Time changed_;
  bool freed_ = false;  // a task has left a claimed agent since the last tick
};

}  // namespace mpp
