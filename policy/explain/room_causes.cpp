#include <algorithm>
#include <set>

#include "policy/explain/limit_rows.h"
#include "policy/explain/parts.h"
#include "policy/mesos/roles.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// " In use: this framework has cpus 4.", or nothing. `part` says whether it is about use or offers.
std::string fillers_text(const Draft& draft, const std::vector<Filler>& all, Amounts Filler::*part) {
  constexpr std::size_t kNamed = 5;
  std::vector<std::string> names;
  Amounts rest;
  for (const Filler& filler : all) {
    if ((filler.*part).empty()) continue;
    const std::string name = filler.framework == draft.id ? "this framework"
                             : names.size() < kNamed      ? draft.framework_text(filler.framework)
                                                          : "";
    if (name.empty()) {
      add_amounts(rest, filler.*part);
    } else {
      names.push_back(name + " has " + amounts_text(filler.*part));
    }
  }
  if (!rest.empty()) names.push_back("other frameworks have " + amounts_text(rest));
  if (names.empty()) return "";
  return (part == &Filler::held ? " In use: " : " In unanswered offers: ") + words::join(names, "; ") + '.';
}

std::string bound_name(const Draft& draft, const Bound& bound) {
  std::string name =
      bound.quota != nullptr && draft.user != nullptr ? "the quota limit of its role" : bound.text();
  name.front() = bound.pool != nullptr ? 'P' : 'T';
  return name;
}

// Reservations count as use, and no framework's tasks account for the idle ones.
std::string idle_text(const Draft& draft, const LimitStatus& limit, const std::vector<Filler>& all) {
  Amounts idle;
  for (const auto& [name, most] : limit.account->most) {
    Milli left = amount_in(limit.account->used, name);
    for (const Filler& filler : all) left -= amount_in(filler.held, name);
    if (left > 0) idle[name] = left;
  }
  if (idle.empty()) return "";
  constexpr std::size_t kNamed = 5;
  std::set<std::string> whose;
  for (const Usage::Holder* holder : limit.account->holders) {
    if (draft.user != nullptr || !draft.governor.ledgers().usage.has_idle_reservation(*holder)) continue;
    const std::string& principal = holder->charges.principal;
    whose.insert("role " + words::quote(holder->role) +
                 (principal.empty() ? "" : " by " + words::quote(principal)));
  }
  return " In idle reservations: " + amounts_text(idle) +
         (whose.empty() ? "" : ", for " + words::some_of(whose, kNamed)) + '.';
}

// The running tasks that an audited rule would charge to a pool on which they do not draw now.
int tasks_yet_to_draw(const Governor& governor, const Rule& rule, const std::string& pool) {
  int tasks = 0;
  for (const auto& [key, holder] : governor.ledgers().usage.holders()) {
    const auto terms =
        holder.per_task.contains(pool) ? nullptr : governor.frameworks().terms(holder.framework);
    const RoleTerms* role = terms ? terms->for_real(holder.role) : nullptr;
    if (role != nullptr && std::ranges::count(role->trials, &rule, &RoleTerms::rule) > 0)
      tasks += holder.tasks;
  }
  return tasks;
}

// Empty if the pool has enough free, once `due` is taken from it.
std::string empty_pool_text(const Draft& draft, const PoolUse& use, const std::string& real, Milli due = 0) {
  const Governor& governor = draft.governor;
  const std::string name = "Pool " + words::quote(use.pool);
  if (!governor.view().complete())
    return name + " grants nothing until the master has reported every agent's tasks.";
  const Milli free =
      std::max<Milli>(amounts_of(governor.ledgers().pools.available(use.pool, real))[use.pool] - due, 0);
  if (free >= std::max<Milli>(use.per_task, 1)) return "";
  return name +
         (use.per_task > 0 ? " has " + milli_text(free) + " free for it, and each task takes " +
                                 milli_text(use.per_task) + "."
                           : " has nothing free for it.") +
         fillers_text(draft, pool_fillers(governor, use.pool), &Filler::held);
}

void add_empty_pools(Draft& draft, const Session& session, const RoleTerms& role) {
  for (const PoolUse& use : role.pools) {
    const bool decisive =
        use.per_task > 0 && session.offers().held().empty() && draft.out.other_roles().empty();
    if (std::string text = empty_pool_text(draft, use, role.real); !text.empty())
      draft.blame_if(decisive, "pool_empty", std::move(text));
  }
}

std::string_view cause_kind(const Bound& bound) {
  return bound.pool != nullptr ? "pool_empty" : bound.quota != nullptr ? "quota_limit" : "limit";
}

std::string shortage_text(const Draft& draft, const RoomShortage& shortage) {
  const LimitStatus& limit = shortage.limit;
  const std::vector<Filler> all = fillers(draft.governor, limit);
  const std::string name = bound_name(draft, *limit.bound);
  if (shortage.by_offers) {
    return name + " has room, but other frameworks hold offers for it, and this one waits for its turn." +
           fillers_text(draft, all, &Filler::offered);
  }
  return name + " is reached: " + use_text(limit.account->used, limit.account->most) + '.' +
         fillers_text(draft, all, &Filler::held) + idle_text(draft, limit, all);
}

// What a limit leaves of the resources in which it cut the role's last offer, where that is still no more.
Amounts still_cut_to(const OfferGate::Role& role, const LimitStatus& limit) {
  Amounts left = role.room.free_under(limit.index);
  for (auto& [name, amount] : left)
    amount = std::max<Milli>(amount + amount_in(role.room.offered(), name), 0);
  std::erase_if(left, [&](const auto& one) {
    const Milli* cut = find_in(role.last_cut, one.first);
    return cut == nullptr || one.second > *cut;
  });
  return left;
}

std::string cut_text(const Draft& draft, const LimitStatus& cutting, const Amounts& left, const Room& room) {
  const std::vector<Filler> all = fillers(draft.governor, cutting);
  std::string text = bound_name(draft, *cutting.bound) + " cuts its offers to what is left after " +
                     use_text(cutting.account->used, cutting.account->most) + ": " + amounts_text(left) +
                     '.' + fillers_text(draft, all, &Filler::held) +
                     fillers_text(draft, all, &Filler::offered);
  if (left.contains("disk"))
    text += " Each of an agent's disks comes first in turn; a MOUNT disk that is larger is never shown.";
  if (room.waits_for_more_than().empty()) return text;
  text += " It has declined that much, and is revived when there is more.";
  const Limit* limit = cutting.bound->limit;
  const auto is_another = [&](const Filler& one) { return one.framework != draft.id && !one.held.empty(); };
  if (limit != nullptr && limit->scope == Limit::Scope::kTotal && !limit->reclaim &&
      std::ranges::any_of(all, is_another)) {
    text +=
        " Smaller tasks of other frameworks can take each piece as it comes free, so that a large task never "
        "fits. The policy key limits.reclaim makes room for it.";
  }
  return text;
}

// Limits on pools without `per_task`. An offer goes out even with none of such a pool, so nobody waits.
void add_pool_limits(Draft& draft, const Session& session, const RoleTerms& role) {
  const OfferGate::Role* own = session.offers().gate().role(role.real);
  if (own == nullptr) return;
  for (const LimitStatus& limit : limits_of(own->room.holder())) {
    const Amounts left = own->room.left_under(limit.index);
    const auto is_spent = [&](const PoolUse& use) {
      return use.per_task == 0 && left.contains(use.pool) && left.at(use.pool) <= 0;
    };
    if (!limit.bound->binds || std::ranges::none_of(role.pools, is_spent)) continue;
    draft.mention("limit", bound_name(draft, *limit.bound) + " leaves its offers none of a pool: use is " +
                               use_text(limit.account->used, limit.account->most) + '.' +
                               fillers_text(draft, fillers(draft.governor, limit), &Filler::held));
  }
}

// The account of this role's quota, if the framework has tasks or terms that count against it.
std::optional<LimitStatus> quota_status(const Governor& governor, const Session& session,
                                        const std::string& role) {
  for (const auto& [real, joined] : session.terms()->by_real) {
    const Usage::Holder* holder =
        find_in(governor.ledgers().usage.holders(), Usage::HolderKey(session.id(), real));
    if (holder == nullptr) continue;
    for (const LimitStatus& limit : limits_of(*holder)) {
      if (limit.bound->quota != nullptr && limit.bound->quota->role == role) return limit;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string lack_of_room(const Draft& draft, const RoleTerms& role) {
  const Governor& governor = draft.governor;
  for (const PoolUse& use : role.pools) {
    if (use.per_task == 0) continue;
    const Milli due = use.per_task * tasks_yet_to_draw(governor, *role.rule, use.pool);
    if (std::string text = empty_pool_text(draft, use, role.real, due); !text.empty()) return text;
  }
  const Usage& usage = governor.ledgers().usage;
  const Usage::Holder* present = find_in(usage.holders(), Usage::HolderKey(draft.id, role.lens->real));
  if (present == nullptr) return "";
  const Usage::Holder moved{.framework = draft.id, .role = role.real, .charges = present->charges};
  for (const Bound& bound : role.bounds) {
    const Usage::Account* account = usage.account_of(bound, moved);
    Amounts left = usage.most(bound);
    for (auto& [name, amount] : left) amount -= account != nullptr ? amount_in(account->used, name) : 0;
    if (allows_an_offer(left, per_task_amounts(role.bounds))) continue;
    return account != nullptr ? shortage_text(draft, {limit_status(*account), false})
                              : bound_name(draft, bound) + " allows no task.";
  }
  return "";
}

void add_room_causes(Draft& draft, const Session& session) {
  std::set<std::string_view> rules;
  for (const auto& [asked, role] : session.terms()->roles) {
    if (!role.admitted() || !rules.insert(role.rule->name).second) continue;
    add_empty_pools(draft, session, role);
    add_pool_limits(draft, session, role);
  }

  const std::vector<RoomShortage> shortages = room_shortages(draft.governor, session);
  std::set<std::string_view> blocked;
  for (const RoomShortage& shortage : shortages) blocked.insert(shortage.limit.holder->role);
  const bool everywhere = std::ranges::all_of(session.terms()->by_real, [&](const auto& role) {
    return blocked.contains(role.first) || !session.suppression().wants(role.first);
  });

  constexpr std::size_t kMostLimits = 8;  // each is a pass over the frameworks that share it
  std::set<const Usage::Account*> told;
  const auto is_new = [&](const LimitStatus& limit) {
    return told.size() < kMostLimits && told.insert(limit.account).second;
  };
  bool cannot_replace = false;
  for (const RoomShortage& shortage : shortages) {
    const Bound& bound = *shortage.limit.bound;
    if ((bound.pool != nullptr && !shortage.by_offers) || !is_new(shortage.limit)) continue;
    draft.blame_if(everywhere, cause_kind(bound), shortage_text(draft, shortage));
    cannot_replace = cannot_replace || (!shortage.by_offers && shortage.limit.holder->tasks > 0);
  }
  for (const auto& [role, limit] : binding_limits(session)) {
    const Amounts left = limit.bound->pool == nullptr ? still_cut_to(*role, limit) : Amounts();
    if (left.empty() || !is_new(limit)) continue;
    draft.mention(cause_kind(*limit.bound), cut_text(draft, limit, left, role->room));
    cannot_replace = cannot_replace || (limit.holder->tasks > 0 && keeps_declining(session));
  }
  if (!cannot_replace || is_like_spark(session.record())) return;
  draft.mention(
      "replacement",
      "A scheduler of services often starts a replacement before it stops a task. For "
      "such a framework, leave room under the limit for one more task, or its deployments wait for ever.");
}

void add_quota_causes(Draft& draft, const Session& session) {
  const Governor& governor = draft.governor;
  const auto& roles = session.record().real_roles();
  const std::vector<RoomShortage> shortages = room_shortages(governor, session);
  for (const auto& entry : draft.upkeep.quotas) {
    const std::string& role = entry.first;
    const QuotaStatus& quota = entry.second;
    const auto is_covered = [&](const auto& names) {
      return names.second == role || is_ancestor(role, names.second);
    };
    const auto is_told = [&](const RoomShortage& shortage) {
      return shortage.limit.bound->quota != nullptr && shortage.limit.bound->quota->role == role;
    };
    if (std::ranges::none_of(roles, is_covered) || std::ranges::any_of(shortages, is_told)) continue;
    for (const auto& [resource, limit] : quota.limit) {
      if (amount_in(quota.consumed, resource) < limit) continue;
      std::string text = draft.user != nullptr ? "Its role" : "Role " + words::quote(role);
      text += " has reached its quota limit of " + milli_text(limit) + " " + resource + ".";
      if (const auto status = quota_status(governor, session, role))
        text += fillers_text(draft, fillers(governor, *status), &Filler::held);
      const bool every_task_needs_it = resource == "cpus" || resource == "mem";
      draft.blame_if(every_task_needs_it && std::ranges::all_of(roles, is_covered), "quota_limit",
                     std::move(text));
    }
  }
}

}  // namespace mpp
