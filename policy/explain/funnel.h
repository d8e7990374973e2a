#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "policy/explain/draft.h"

namespace mpp {

class Funnel;

struct UsableAgents {
  std::vector<bool> places;  // by KnownAgent::place
  std::size_t count = 0;

  [[nodiscard]] bool contains(const KnownAgent* agent) const {
    return agent != nullptr && agent->place() < places.size() && places[agent->place()];
  }
};

// Lets a job count the agents for an explanation. Explain once with it, which counts nothing, run `count`,
// and explain again. A funnel that is new by then is counted in one piece.
class FunnelsAhead {
 public:
  Job count(const Governor& governor);
  // For `add_funnel`.
  [[nodiscard]] std::shared_ptr<Funnel> funnel(const Draft& draft, const Session& session,
                                               std::span<const RoleTerms* const> roles);
  [[nodiscard]] bool collecting() const { return collecting_; }
  // An explanation that was made just now lacks counts.
  [[nodiscard]] bool uncounted() const { return collecting_ && !funnels_.empty(); }

 private:
  std::map<const RoleTerms*, std::shared_ptr<Funnel>> funnels_;  // by their first role
  std::set<std::shared_ptr<const Policy>> policies_;             // to whose entries they may point
  bool collecting_ = true;
};

// `start`, and then as in " 3 of 20 agents.", for a part that `add_funnel` has filled in.
[[nodiscard]] std::string agents_text(const std::string& start, const report::Explanation& part);

// Fills in how many agents of the cluster view pass each test on the way to one of these roles, which have
// the same entries, and if none is left, the smallest changes. One pass over the agents, whether or not they
// were ever offered. While the view is unknown it lists the constraints without counts.
// Adds the agents that are left to `usable`. Returns why none is left, if that is so.
[[nodiscard]] report::Explanation::Cause add_funnel(const Draft& draft, const Session& session,
                                                    std::span<const RoleTerms* const> roles,
                                                    report::Explanation& out, UsableAgents* usable = nullptr);

}  // namespace mpp
