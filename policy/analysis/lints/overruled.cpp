// Keys that promise more than a guard on all frameworks allows, and guards that an exception lifts for all.

#include <algorithm>

#include "policy/analysis/lints/lints.h"
#include "policy/cluster/charges.h"
#include "policy/rules/images.h"
#include "policy/text/by_name.h"

namespace mpp {
namespace {

using OverruledKeys = std::set<std::string>;

void add_higher_amounts(const std::string& key, const Amounts& own, const Amounts& strict,
                        OverruledKeys& keys) {
  for (const auto& [name, amount] : own) {
    if (const Milli* most = find_in(strict, name); most && *most < amount) keys.insert(key + '.' + name);
  }
}

void add_overruled_container_keys(const ContainerRule& own, const ContainerRule& strict,
                                  OverruledKeys& keys) {
  const auto allows_more = [](const auto& allowed, const auto& strictly_allowed) {
    return std::ranges::any_of(
        allowed, [&](const std::string& one) { return !some_glob_matches(strictly_allowed, one); });
  };
  if (strict.forbid_privileged() && allows_more(own.allowed_parameters(), strict.allowed_parameters()))
    keys.emplace("container.allowed_parameters");
  if (strict.forbid_privileged() && allows_more(own.allowed_capabilities(), strict.allowed_capabilities()))
    keys.emplace("container.allowed_capabilities");
  if (strict.forbid_root() && own.user() == "root") keys.emplace("container.user");
  if (strict.has_allowed_host_paths() && strict.allowed_host_paths().writable().empty() &&
      !own.allowed_host_paths().writable().empty())
    keys.emplace("container.allowed_host_paths");
  if (own.has_image() && own.mirrors().empty() && strict.mirrors().empty() &&
      (!image_allowed(strict, own.image()) || denying_glob(strict, own.image()) != nullptr))
    keys.emplace("container.image");
}

OverruledKeys overruled_keys(const Entry& entry, const Guard& guard) {
  OverruledKeys keys;
  add_higher_amounts("tasks.max", entry.tasks.max, guard.tasks.max, keys);
  for (const Limit& limit : entry.limits) {
    for (const Limit& strict : guard.limits) {
      if (!scope_includes(strict.scope, limit.scope)) continue;
      for (const auto part : {&Limit::most, &Limit::percent}) {
        add_higher_amounts("limits." + std::string(name_of(limit.scope)), limit.*part, strict.*part, keys);
        // `reclaim` shows an offer beyond its total, which a guard with no higher limit forbids.
        const auto leaves_nothing = [&](const auto& own) {
          return (strict.*part).contains(own.first) && (strict.*part).at(own.first) <= own.second;
        };
        if (limit.reclaim && !strict.reclaim && std::ranges::any_of(limit.*part, leaves_nothing))
          keys.emplace("limits.reclaim");
      }
    }
  }
  const auto exceeds = [](const auto& one, const auto& other) { return one && other && *one > *other; };
  if (exceeds(entry.tasks.max_run_time, guard.tasks.max_run_time)) keys.emplace("tasks.max_run_time");
  if (exceeds(entry.offers.hold_at_most, guard.offers.hold_at_most)) keys.emplace("offers.hold_at_most");
  if (exceeds(entry.calls_per_second, guard.calls_per_second)) keys.emplace("calls_per_second");
  if (exceeds(guard.offers.min_refuse, entry.offers.min_refuse)) keys.emplace("offers.min_refuse");
  if (entry.container && guard.container)
    add_overruled_container_keys(*entry.container, *guard.container, keys);
  if (!entry.constraints.empty() && !guard.constraints.empty()) {
    std::vector<Constraint> both = guard.constraints;
    both.insert(both.end(), entry.constraints.begin(), entry.constraints.end());
    if (!find_contradictions(both).empty() && find_contradictions(entry.constraints).empty() &&
        find_contradictions(guard.constraints).empty())
      keys.emplace("constraints");
  }
  return keys;
}

bool lifts_for_all(const Exception& exception, const Guard& guard) {
  const auto is_excepted = [&](const Pattern& rule) {
    return std::ranges::any_of(exception.match.rule, [&](const Pattern& wide) { return wide.covers(rule); });
  };
  const bool covers_rules = exception.match.rule.empty() ||
                            (guard.match.rule.empty() ? is_excepted(Pattern::glob("*"))
                                                      : std::ranges::all_of(guard.match.rule, is_excepted));
  return exception.task.empty() && !exception.schedule.temporary() && covers_rules &&
         match_covers(exception.match, guard.match);
}

}  // namespace

void lint_overruled_keys(LintRun& run) {
  constexpr std::size_t kMostGuards = 64;  // keeps the work linear in the number of entries
  std::vector<const Guard*> on_everybody;
  for (const Guard& guard : run.policy.guards) {
    if (on_everybody.size() < kMostGuards && is_unconditional(guard) && guard.except.empty())
      on_everybody.push_back(&guard);
    for (const Exception& exception : guard.except) {
      if (lifts_for_all(exception, guard))
        run.warn(guard, "applies to nobody, as its exception on " + to_text(exception.place) +
                            " covers all that it matches");
    }
  }
  for (const Entry* entry : entries_of(run.policy)) {
    for (const Guard* guard : on_everybody) {
      if (entry == guard || !applies_under(*guard, *entry)) continue;
      const OverruledKeys keys = overruled_keys(*entry, *guard);
      if (keys.empty()) continue;
      run.warn(*entry,
               "is always overruled in " + words::join(keys) + " by guard " + words::quote(guard->name) +
                   " on " + to_text(guard->place) +
                   ", as the stricter entry wins; move the guard's key to a guard of its own, with an "
                   "'except' for these frameworks, since an exception lifts all of its guard");
    }
  }
}

}  // namespace mpp
