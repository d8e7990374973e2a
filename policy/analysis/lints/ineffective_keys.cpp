// Keys that have no effect beside the others, or not the one that they promise.

#include <algorithm>
#include <map>
#include <span>

#include "policy/analysis/lints/lints.h"
#include "policy/cluster/charges.h"
#include "policy/rules/images.h"
#include "policy/text/by_name.h"

namespace mpp {
namespace {

using Sentences = std::vector<std::string>;

bool may_allow_below(const std::string& glob, const std::string& mirror) {
  const std::string start = glob.substr(0, glob.find_first_of("*?"));
  return start.starts_with(mirror + '/') || (start != glob && (mirror + '/').starts_with(start));
}

void add_container_faults(const ContainerRule& container, bool privileged_forbidden_to_all, Sentences& out) {
  const bool converts = container.has_containerizer();
  const bool to_mesos = converts && container.containerizer() == mesos::ContainerInfo::MESOS;
  if (!converts && container.has_user() && !container.forbid_root())
    out.emplace_back(
        "has a 'user' that applies only beside 'containerizer' or 'forbid: [root]'; add one of them");
  if (!converts && container.has_bridge_network())
    out.emplace_back(
        "has a 'bridge_network' that applies only when a container is converted; add 'containerizer'");
  if (!to_mesos && (container.assume_entrypoint() || !container.ignore_parameters().empty())) {
    out.push_back(std::string("has '") +
                  (container.assume_entrypoint() ? "assume_entrypoint" : "ignore_parameters") +
                  "', which applies only beside 'containerizer: mesos'");
  }
  if (!container.forbid_privileged() && !container.allowed_parameters().empty())
    out.emplace_back(
        "has 'allowed_parameters', which only widens a 'forbid: [privileged]' beside it; without that, every "
        "parameter passes");
  if (!container.forbid_privileged() && !container.allowed_capabilities().empty())
    out.emplace_back(
        "has 'allowed_capabilities', which only widens a 'forbid: [privileged]' beside it; without that, "
        "every capability passes");
  if (container.allowed_capabilities().empty() &&
      some_glob_matches(container.allowed_parameters(), "cap-add"))
    out.emplace_back(
        "lets 'cap-add' by, and with it SYS_ADMIN; name those that tasks need under 'allowed_capabilities'");
  if (!container.forbid_privileged() && !privileged_forbidden_to_all && container.has_allowed_host_paths())
    out.emplace_back(
        "has 'allowed_host_paths' without 'forbid: [privileged]', and a privileged container can mount any "
        "path");
  const auto& globs = container.allowed_images();
  for (const std::string& glob : globs) {
    if (glob != kNoImage && some_glob_matches(container.denied_images(), glob))
      out.push_back("allows " + words::quote(glob) + " in vain, as 'denied_images' wins; narrow that");
  }
  for (const auto& mirror : container.mirrors()) {
    const auto allows = [&](const std::string& glob) { return may_allow_below(glob, mirror.second); };
    if (globs.empty() || std::ranges::any_of(globs, allows)) continue;
    out.push_back("refuses the images that it mirrors, as 'allowed_images' sees the new names; add " +
                  words::quote(mirror.second + "/*"));
  }
}

void add_unreachable_amounts(const Limit& limit, const Limit& wider, Sentences& out) {
  if (!scope_includes(wider.scope, limit.scope)) return;
  for (const auto& [part, unit] : {std::pair{&Limit::most, ""}, {&Limit::percent, "%"}}) {
    for (const auto& [name, most] : limit.*part) {
      const Milli* all = find_in(wider.*part, name);
      if (all == nullptr || most <= *all) continue;
      out.push_back("has a limit of " + milli_text(most) + unit + ' ' + name +
                    " that nobody reaches, as its " + words::quote(name_of(wider.scope)) + " is " +
                    milli_text(*all) + unit);
    }
  }
}

void add_unmet_labels(const TaskRule& tasks, Sentences& out) {
  for (const auto& [key, patterns] : tasks.require_labels) {
    const auto set = std::ranges::find(tasks.set_labels, key, &Settings::value_type::first);
    if (set == tasks.set_labels.end() || set->second.find('{') != std::string::npos ||
        any_matches(patterns, set->second))
      continue;
    out.push_back("refuses every task, as it sets the label " + words::quote(key) +
                  " to a value that its 'require_labels' does not allow");
  }
}

void add_useless_reclaim(const Entry& entry, const Limit& total, Sentences& out) {
  const auto names_one = [](const Patterns& names) { return names.size() == 1 && names[0].is_one_name(); };
  const auto has_one_role = [&] {
    if (entry.is_guard) return names_one(entry.match.role);
    const std::string& role = static_cast<const Rule&>(entry).role.all;
    return !role.empty() && role.find('{') == std::string::npos;
  };
  const Limit::Scope among = total.reclaim->among;
  if ((among == Limit::Scope::kPrincipal && names_one(entry.match.principal)) ||
      (among == Limit::Scope::kUser && names_one(entry.match.user)) ||
      (among == Limit::Scope::kRole && has_one_role())) {
    out.emplace_back("reclaims nothing, as all its frameworks count as one; choose another 'among'");
  }
  for (const auto& [name, percent] : total.percent) {
    if (percent < to_milli(100)) continue;
    out.push_back("cannot reclaim " + name + ", as a newcomer starts on what lies outside the 'total'; " +
                  "set that below 100%");
  }
}

void add_unaudited_keys(const Entry& entry, Sentences& out) {
  std::vector<std::string> names;
  for (const Key& key : keys_of(entry)) {
    if ((key.traits & Key::kUnaudited) && std::ranges::count(names, key.name) == 0) names.push_back(key.name);
  }
  if (!names.empty())
    out.push_back("is audited, and audit reports nothing for its " + words::join(names, ", ", words::quote));
}

bool forbids_privileged_to_all(const Guard& guard) {
  return guard.container && guard.container->forbid_privileged() && is_unconditional(guard) &&
         guard.match.rule.empty();
}

// A limit on a pool that none of the entry's frameworks use, or that is too small for one of their tasks.
void lint_pool_limit(LintRun& run, const Entry& entry, const std::string& pool, Milli most) {
  bool used = false;
  for (const Rule& rule :
       entry.is_guard ? std::span(run.policy.rules) : std::span(static_cast<const Rule*>(&entry), 1)) {
    const auto use = std::ranges::find(rule.pools, pool, &PoolUse::pool);
    if (use == rule.pools.end() || !applies_under(entry, rule)) continue;
    used = true;
    if (most == 0 || use->per_task <= most) continue;
    run.warn(entry, "allows no task of rule " + words::quote(rule.name) + ": each takes " +
                        milli_text(use->per_task) + " of pool " + words::quote(pool) + ", and the limit is " +
                        milli_text(most));
  }
  if (!used) {
    run.warn(entry, "has a limit on pool " + words::quote(pool) +
                        ", which its frameworks do not use; name the pool under their rule's 'pools'");
  }
}

void lint_pools(LintRun& run) {
  std::map<std::string_view, const Pool*> pools;
  for (const Pool& pool : run.policy.pools) pools[pool.name] = &pool;
  auto unused = pools;
  for (const Rule& rule : run.policy.rules) {
    for (const PoolUse& use : rule.pools) {
      unused.erase(use.pool);
      const Milli capacity = pools.at(use.pool)->capacity.amount;
      if (use.per_task <= capacity) continue;
      run.warn(rule, "gets no offers: each task takes " + milli_text(use.per_task) + " of pool " +
                         words::quote(use.pool) + ", which has " + milli_text(capacity));
    }
  }
  for (const Entry* entry : entries_of(run.policy)) {
    for (const Limit& limit : entry->limits) {
      for (const auto& [name, most] : limit.most) {
        if (pools.contains(name) && !unused.contains(name)) lint_pool_limit(run, *entry, name, most);
      }
    }
  }
  for (const auto& [name, pool] : unused)
    run.warn(pool->place, "pool " + words::quote(name) + " limits nobody; name it under a rule's 'pools'");
}

}  // namespace

void lint_ineffective_keys(LintRun& run) {
  const Policy& policy = run.policy;
  const bool forbidden = std::ranges::any_of(policy.guards, forbids_privileged_to_all);
  for (const Rule& rule : policy.rules) {
    if (rule.reject && !restrictions_of(rule).empty())
      run.warn(rule, "rejects its frameworks, so its other keys have no effect");
  }
  for (const Entry* entry : entries_of(policy)) {
    Sentences out;
    if (entry->container) add_container_faults(*entry->container, forbidden, out);
    for (const Limit& limit : entry->limits) {
      for (const Limit& wider : entry->limits) add_unreachable_amounts(limit, wider, out);
    }
    add_unmet_labels(entry->tasks, out);
    for (const Limit& limit : entry->limits) {
      if (limit.reclaim) add_useless_reclaim(*entry, limit, out);
    }
    if (entry->audit) add_unaudited_keys(*entry, out);
    for (const std::string& text : out) run.warn(*entry, text);
  }
  lint_pools(run);
  for (const Quota& quota : policy.quotas) {
    if (quota.guarantee.empty() || quota.role.find('/') == std::string::npos) continue;
    run.warn(quota.place, "the 'guarantee' of " + words::quote(quota.role) +
                              " has no effect, as Mesos takes no quota for a nested role; give it to " +
                              words::quote(quota.role.substr(0, quota.role.find('/'))) +
                              ", or make a reservation");
  }
}

}  // namespace mpp
