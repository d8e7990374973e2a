#include "policy/ending/run_times.h"

#include <algorithm>

#include "policy/engine/resolve.h"
#include "policy/text/durations.h"

namespace mpp {
namespace {

constexpr int kRunTimesPerTick = 2000;
// What it costs to find a framework's limits, or to end a task, in looks at a task.
constexpr int kDearRunTimeStep = 8;
constexpr std::chrono::milliseconds kRunTimeRound{250};
// A task's start is the time of the tick before its launch.
constexpr std::chrono::milliseconds kStartError{100};

}  // namespace

const RunTimeLimits::InRole& RunTimeLimits::in_role(const std::string& real) {
  const auto [entry, fresh] = roles_.try_emplace(real);
  InRole& found = entry->second;
  if (!fresh) return found;
  found.terms = terms_in(terms_, framework_, real, now_);
  const RoleTerms* role = found.terms.get();
  for (const EntryInForce& in_force : role->entries) {
    if (in_force.entry->tasks.max_run_time) found.limits.emplace_back(in_force.entry, role);
  }
  for (const RoleTerms& trial : role->trials) {
    if (trial.audited->tasks.max_run_time) found.limits.emplace_back(trial.audited, &trial);
  }
  std::ranges::stable_sort(found.limits, {}, [](const auto& one) { return *one.first->tasks.max_run_time; });
  return found;
}

std::vector<RunTimeLimits::Passed> RunTimeLimits::passed(const TaskList::Entry& task, Time by) {
  std::vector<Passed> found;
  if (task.second.started == Time()) return found;
  TaskUnit unit;
  for (const auto& [entry, role] : in_role(task.second.footprint->role).limits) {
    const Duration longest = *entry->tasks.max_run_time;
    if (by - task.second.started < longest) break;
    if (unit.empty()) unit = unit_of(ledgers_, task);
    if (by - start_of(unit) >= longest && may_end(*entry, *role, framework_, unit, now_))
      found.push_back({entry, start_of(unit) + longest});
  }
  return found;
}

void RunTimes::on_policy(const Policy& policy) {
  wanted_ = std::ranges::any_of(entries_of(policy),
                                [](const Entry* entry) { return entry->tasks.max_run_time.has_value(); });
  next_ = {};
  counting_.clear();
  if (wanted_) return;
  overdue_.clear();
  audited_.clear();
}

void RunTimes::tick(const Policy& policy, Time now) {
  if (!wanted_ || now < next_round_ || !around_.ledgers.view.complete()) return;
  const auto& tasks = around_.ledgers.view.tasks().all();
  auto task = tasks.lower_bound(next_);
  for (int budget = kRunTimesPerTick; budget > 0 && task != tasks.end(); budget -= kDearRunTimeStep) {
    const std::string& framework = task->first.first;
    const auto terms = around_.frameworks.terms(framework);
    // One that has yet to catch up with a reload is not judged by the former policy.
    if (!terms || terms->policy.get() != &policy) {
      task = tasks.lower_bound({framework + '\0', ""});
      continue;
    }
    RunTimeLimits limits(around_.ledgers, *around_.frameworks.record(framework), *terms, now);
    for (; budget > 0 && task != tasks.end() && task->first.first == framework; --budget, ++task) {
      const std::size_t marks = kills_.marks().size();
      judge(*task, limits, now);
      if (kills_.marks().size() != marks) budget -= kDearRunTimeStep;
    }
  }
  next_ = task == tasks.end() ? TaskKey() : task->first;
  if (task != tasks.end()) return;
  overdue_ = std::exchange(counting_, {});
  next_round_ = now + kRunTimeRound;
}

void RunTimes::judge(const TaskList::Entry& task, RunTimeLimits& limits, Time now) {
  for (const auto& [entry, at] : limits.passed(task, now - kStartError)) {
    if (kills_.is_ending(task.first)) return;
    const auto why = [longest = *entry->tasks.max_run_time] {
      return "has run for longer than tasks.max_run_time, " + duration_text(longest);
    };
    if (entry->audit) {
      if (!audited_[task.first].insert(entry->name).second) continue;
      around_.report(Finding::Kind::kAudit, task.first, *entry, kAuditOfRunTime,
                     "would be ended, as it " + why());
    } else if (const TaskUnit unit = unit_of(around_.ledgers, task); kills_.can_end(unit)) {
      return kills_.end(
          unit, {EndRecord::MAX_RUN_TIME, entry->name, entry->place, ended_by(*entry, "the task " + why())},
          now);
    } else {
      // An unreachable task may be long dead, and nobody can do anything about it.
      if (!task.second.reachable) return;
      Overdue& overdue = counting_[entry->name];
      overdue = {overdue.tasks + 1, std::min(overdue.since, at)};
      return;
    }
  }
}

}  // namespace mpp
