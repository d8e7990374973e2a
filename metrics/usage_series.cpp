#include <algorithm>
#include <set>

#include "metrics/series.h"
#include "policy/explain/limit_status.h"

namespace mpp {
namespace {

using Names = std::set<std::string_view>;

// Agents name their own resources, so only these become labels.
Names shown_resources(const Policy& policy) {
  Names names{"cpus", "mem", "disk", "gpus"};
  for (const Entry* entry : entries_of(policy)) {
    for (const Limit& limit : entry->limits) {
      for (const auto& [name, most] : limit.most) names.insert(name);
      for (const auto& [name, part] : limit.percent) names.insert(name);
    }
  }
  names.erase(kTaskCount);
  for (const Pool& pool : policy.pools) names.insert(pool.name);
  for (const Quota& quota : policy.quotas) {
    for (const auto& [name, most] : quota.limit) names.insert(name);
  }
  return names;
}

// Those that can govern a framework.
Names governing_rules(const Policy& policy) {
  Names names{policy.unmatched.name};
  for (const Rule& rule : policy.rules) {
    if (!rule.audit) names.insert(rule.name);
  }
  return names;
}

}  // namespace

void expose_allocated(Exposition& out, const Policy& policy, const Governor* governor) {
  const ByName<Usage::RuleUse> nothing;
  const auto& by_rule = governor != nullptr ? governor->ledgers().usage.by_rule() : nothing;
  Names rules = governing_rules(policy);
  for (const auto& [rule, use] : by_rule) {
    if (!rule.empty() && !use.allocated.empty()) rules.insert(rule);
  }
  const Names resources = shown_resources(policy);
  const auto add_all = [&](auto value_of) {
    const Usage::RuleUse unused;
    for (const std::string_view rule : rules) {
      const Usage::RuleUse* use = find_in(by_rule, rule);
      for (const std::string_view resource : resources)
        out.add({{"rule", rule}, {"resource", resource}}, value_of(use != nullptr ? *use : unused, resource));
    }
  };
  out.gauge("allocated", "What the tasks and executors under the rule hold, in Mesos's units.");
  if (governor != nullptr && governor->view().known()) {
    add_all([](const Usage::RuleUse& use, std::string_view name) {
      return from_milli(amount_in(use.allocated, name));
    });
  }
  out.counter("allocated_seconds_total", "That amount times how long it was held, such as CPU seconds.");
  add_all([](const Usage::RuleUse& use, std::string_view name) {
    const double* seconds = find_in(use.seconds, name);
    return seconds != nullptr ? *seconds : 0;
  });
}

void expose_limits(Exposition& out, const Policy& policy, const Governor* governor) {
  // By the entry's name and the scope, or by "" and a quota's role: a framework may be under an earlier
  // policy.
  using LimitKey = std::pair<std::string_view, std::string_view>;
  std::map<LimitKey, Amounts> most, used;  // the latter in the fullest account
  const Amounts capacity = governor != nullptr ? governor->ledgers().usage.capacity() : Amounts();
  for (const Entry* entry : entries_of(policy)) {
    for (const Limit& limit : entry->limits)
      most.emplace(LimitKey(entry->name, name_of(limit.scope)), limit.most_of(capacity));
  }
  for (const Quota& quota : policy.quotas) most.emplace(LimitKey("", quota.role), quota.limit);
  const bool known = governor != nullptr && governor->view().known();
  if (known) {
    for (const auto& [key, account] : governor->ledgers().usage.accounts()) {
      const Bound& bound = *limit_status(account).bound;
      if (bound.quota != nullptr) raise_amounts(used[{"", bound.quota->role}], account.used);
      if (bound.limit != nullptr)
        raise_amounts(used[{bound.entry->name, name_of(bound.limit->scope)}], account.used);
    }
  }
  const auto add_all = [&](bool quotas, std::map<LimitKey, Amounts>& values) {
    for (const auto& [key, bounded] : most) {
      if (key.first.empty() != quotas) continue;
      for (const auto& [resource, amount] : bounded) {
        const double value = from_milli(amount_in(values[key], resource));
        quotas ? out.add({{"role", key.second}, {"resource", resource}}, value)
               : out.add({{"rule", key.first}, {"scope", key.second}, {"resource", resource}}, value);
      }
    }
  };
  out.gauge("limit_amount", "A limit of the rule or guard.");
  add_all(false, most);
  out.gauge("limit_used",
            "The most of that limit that any one framework, principal, user or role uses, or all.");
  if (known) add_all(false, used);
  out.gauge("quota_limit_amount", "The limit of the policy's quota for the role.");
  add_all(true, most);
  out.gauge("quota_limit_used", "How much of it the role and those below it use.");
  if (known) add_all(true, used);
}

void expose_waiting(Exposition& out, const Policy& policy, const Governor* governor, Time now) {
  std::map<std::string_view, int> limited;
  std::map<std::string_view, Duration> oldest;
  for (const std::string_view rule : governing_rules(policy)) oldest[rule] = {};
  for (const Entry* entry : entries_of(policy)) limited[entry->name] = 0;
  limited[policy.unmatched.name] = 0;

  const Governor::Sessions none;
  for (const auto& [id, session] : governor != nullptr ? governor->sessions() : none) {
    Names in_the_way;
    for (const RoomShortage& shortage : room_shortages(*governor, *session)) {
      const Entry* entry = shortage.limit.bound->entry;
      in_the_way.insert(entry != nullptr ? entry->name : shortage.limit.holder->charges.rule);
    }
    for (const std::string_view name : in_the_way) ++limited[name];

    const Lens* lens = nullptr;  // most frameworks have one role
    Duration* age = nullptr;
    for (const auto& [offer_id, offer] : session->offers().held()) {
      if (offer.spent) continue;
      if (std::exchange(lens, offer.lens.get()) != offer.lens.get() || age == nullptr) {
        const RoleTerms* role = find_in(session->terms()->roles, lens->shown);
        age = &oldest[(role != nullptr ? role->rule : session->terms()->rule)->name];
      }
      *age = std::max(*age, now - offer.since);
    }
  }
  out.gauge("limited_frameworks",
            "Frameworks that want offers, and wait for room under a limit or in a pool.");
  for (const auto& [rule, frameworks] : limited) out.add({{"rule", rule}}, frameworks);
  out.gauge("oldest_offer_seconds", "The age of the oldest offer that a framework has yet to answer.");
  for (const auto& [rule, age] : oldest) out.add({{"rule", rule}}, to_seconds(age));
}

}  // namespace mpp
