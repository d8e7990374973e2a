#pragma once

// What is in the way on an agent that is being emptied, and what to end if waiting is over.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "policy/ending/task_units.h"
#include "policy/engine/offers/agent_claims.h"

namespace mpp {

struct Occupation {
  Amounts missing;         // what has yet to come free
  TaskUnit tasks;          // those that hold some of that, or whose executor does
  int idle_executors = 0;  // those that hold some of it, and have no task

  [[nodiscard]] bool empty() const { return missing.empty() && tasks.empty() && idle_executors == 0; }
};

[[nodiscard]] Occupation occupation_of(const Ledgers& ledgers, std::string_view agent,
                                       const AgentClaim& claim);

enum class Endable { kNo, kYes, kAlready };

// The tasks whose end makes the claim fit: none that it can do without, and the youngest where there is a
// choice. Nothing if it would not fit even with all that can be ended.
[[nodiscard]] std::optional<std::vector<TaskUnit>> units_to_evict(
    const Ledgers& ledgers, std::string_view agent, const AgentClaim& claim,
    const std::function<Endable(const TaskUnit&)>& endable);

// A claim that has gained nothing in this time moves to another agent.
inline constexpr std::chrono::minutes kClaimPatience{10};

[[nodiscard]] inline bool is_stalled(const AgentClaim& claim, Time now) {
  return claim.gained != Time() && now - claim.gained >= kClaimPatience;
}

// Notes a gain if less of some resource is in the way than ever before.
void note_progress(AgentClaim& claim, const Occupation& occupation, Time now);

// The agents that one's claims have moved away from. A claim tries all others before it returns to one.
class TriedAgents {
 public:
  void add(const std::string& agent, Time now) { left_[agent] = now; }
  // Of two agents, the one for which this is earlier is tried first.
  [[nodiscard]] Time left(std::string_view agent) const {
    const Time* time = find_in(left_, agent);
    return time ? *time : Time();
  }

 private:
  ByName<Time> left_;
};

}  // namespace mpp
