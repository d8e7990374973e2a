#include "policy/analysis/eligible_agents.h"

#include "policy/protocol/governor.h"

namespace mpp {

bool EligibleAgents::is_for(const Governor& governor) const {
  return cluster_ == &governor.idle_cluster() && revision_ == governor.in_force().revision();
}

void EligibleAgents::follow_frameworks(const Governor& governor, Time now) {
  if (!is_for(governor)) {
    *this = {};
    cluster_ = &governor.idle_cluster();
    revision_ = governor.in_force().revision();
  }
  std::vector<std::shared_ptr<const Terms>> frameworks;
  for (const auto& [id, session] : governor.sessions()) frameworks.push_back(session->terms());
  for (auto& [rule, reach] : Reach::of_rules(*cluster_, frameworks, now)) {
    const Counted* before = find_in(counted_, rule);
    if (before && before->reach.same_frameworks(reach)) continue;
    counted_.erase(rule);
    counted_.emplace(rule, Counted{std::move(reach)});
  }
}

Job EligibleAgents::count(const Governor& governor, Time now) {
  constexpr int kAgentsPerStep = 32;
  follow_frameworks(governor, now);
  for (auto entry = counted_.begin(); entry != counted_.end();) {
    Counted& counted = entry->second;
    const auto includes = [&](const KnownAgent& agent) { return counted.reach.includes(agent); };
    int budget = kAgentsPerStep;
    if (counted.agents.update(governor.view().agent_list(), budget, includes))
      counts_[(entry++)->first->name] = counted.agents.size();
    co_yield Job::kPause;
    if (!is_for(governor)) co_return;
  }
}

Job find_starved_frameworks(const Governor& governor, Time now) {
  std::string id;
  for (auto entry = governor.sessions().begin(); entry != governor.sessions().end();) {
    id = entry->first;
    const OfferHistory& history = entry->second->offers().history();
    const std::uint64_t before = history.unfinished_searches();
    (void)entry->second->starved(now);
    const bool finished = history.unfinished_searches() == before;
    co_yield Job::kPause;
    entry = finished ? governor.sessions().upper_bound(id) : governor.sessions().lower_bound(id);
  }
}

}  // namespace mpp
