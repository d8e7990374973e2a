#include "policy/ending/occupation.h"

#include <algorithm>
#include <set>

namespace mpp {
namespace {

// The part of a task or an executor that could go to the claim.
const Amounts& in_the_way(const Footprint& footprint, const AgentClaim& claim) {
  const bool all = !claim.framework.empty() && (claim.need.whole || footprint.role == claim.role);
  return all ? footprint.amounts : footprint.unreserved;
}

}  // namespace

Occupation occupation_of(const Ledgers& ledgers, std::string_view agent, const AgentClaim& claim) {
  TaskUnit tasks;
  std::set<std::string_view> frameworks;
  Amounts used;
  for (const TaskList::Entry* task : ledgers.view.tasks().on_agent(agent)) {
    if (!task->second.reachable) continue;
    tasks.push_back(task);
    add_amounts(used, in_the_way(*task->second.footprint, claim));
  }
  std::vector<const KnownExecutor*> executors;
  for (const auto& [tenant, count] : ledgers.usage.tenants(agent)) {
    if (!frameworks.insert(tenant->framework).second) continue;
    for (const KnownExecutor* executor : ledgers.executors.running_on(tenant->framework, agent)) {
      executors.push_back(executor);
      add_amounts(used, in_the_way(executor->footprint, claim));
    }
  }

  Occupation occupation;
  for (const auto& [name, amount] : used) {
    const Milli* may_stay = find_in(claim.need.may_stay, name);
    // The bound matters where an executor that has ended is still counted.
    const Milli beyond = may_stay ? std::min(amount - *may_stay, amount_in(claim.need.wanted, name)) : 0;
    const Milli missing = claim.need.whole ? amount : beyond;
    if (missing > 0) occupation.missing[name] = missing;
  }
  const auto holds_some = [&](const Footprint& footprint) {
    return std::ranges::any_of(in_the_way(footprint, claim),
                               [&](const auto& held) { return occupation.missing.contains(held.first); });
  };
  // One that no snapshot has described yet may hold anything.
  std::erase_if(executors, [&](const KnownExecutor* executor) {
    return !holds_some(executor->footprint) && (executor->described() || !claim.need.whole);
  });
  std::set<const KnownExecutor*> busy;
  for (const TaskList::Entry* task : tasks) {
    const auto executor = std::ranges::find_if(executors, [&](const KnownExecutor* one) {
      return one->record.executor_id() == task->second.executor_id &&
             one->record.framework_id() == task->first.first;
    });
    if (executor != executors.end()) busy.insert(*executor);
    if (executor != executors.end() || holds_some(*task->second.footprint)) occupation.tasks.push_back(task);
  }
  occupation.idle_executors = static_cast<int>(executors.size() - busy.size());
  return occupation;
}

std::optional<std::vector<TaskUnit>> units_to_evict(const Ledgers& ledgers, std::string_view agent,
                                                    const AgentClaim& claim,
                                                    const std::function<Endable(const TaskUnit&)>& endable) {
  const Occupation occupation = occupation_of(ledgers, agent, claim);
  Freed freed(ledgers, [&](const Footprint& footprint, const TaskList::Entry* /*task*/) {
    return in_the_way(footprint, claim);
  });
  std::vector<TaskUnit> chosen;
  for (TaskUnit& unit : units_of(ledgers, occupation.tasks)) {
    const Endable may = endable(unit);
    if (may != Endable::kNo) freed.count(unit, 1);
    if (may == Endable::kYes) chosen.push_back(std::move(unit));
  }
  if (!freed.covers(occupation.missing) || (claim.need.whole && occupation.idle_executors > 0))
    return std::nullopt;
  for (auto unit = chosen.rbegin(); unit != chosen.rend(); ++unit) {
    if (freed.spare(*unit, occupation.missing)) unit->clear();
  }
  std::erase_if(chosen, [](const TaskUnit& unit) { return unit.empty(); });
  return chosen;
}

void note_progress(AgentClaim& claim, const Occupation& occupation, Time now) {
  if (claim.gained == Time()) {
    claim.least_missing = occupation.missing;
    claim.gained = now;
  }
  for (auto& [name, least] : claim.least_missing) {
    const Milli missing = amount_in(occupation.missing, name);
    if (missing < least) claim.gained = claim.stalled_since = now;
    least = std::min(least, missing);
  }
}

}  // namespace mpp
