#include "policy/explain/limit_rows.h"

#include <set>

#include "policy/mesos/roles.h"

namespace mpp {
namespace {

constexpr std::size_t kListedFillers = 5;

// The amounts of just the resources that `most` names, with zero for those that are absent.
Amounts bounded_part(const Amounts& amounts, const Amounts& most) {
  Amounts part;
  for (const auto& [name, bound] : most) part[name] = amount_in(amounts, name);
  return part;
}

// What each of these frameworks holds of the resources that `most` names, the largest user first.
std::vector<Filler> sum_fillers(const std::vector<const Usage::Holder*>& holders, const Amounts& most) {
  std::map<std::string_view, Filler> by_id;
  for (const Usage::Holder* holder : holders) {
    const Amounts held = bounded_part(Usage::held_by(*holder), most);
    const Amounts offered = bounded_part(holder->offered, most);
    if (fullness(held, most) == 0 && fullness(offered, most) == 0) continue;
    Filler& filler = by_id.try_emplace(holder->framework, Filler{holder->framework}).first->second;
    filler.tasks += holder->tasks;
    add_amounts(filler.held, held);
    add_amounts(filler.offered, offered);
  }
  std::vector<Filler> all;
  all.reserve(by_id.size());
  for (auto& [id, filler] : by_id) all.push_back(std::move(filler));
  std::ranges::stable_sort(all, std::greater(), [&](const Filler& one) { return fullness(one.held, most); });
  return all;
}

std::string subject_of(const Governor& governor, const LimitStatus& limit) {
  if (limit.bound->quota != nullptr) return limit.bound->quota->role;
  const Usage::Holder& holder = *limit.holder;
  const std::string* const subjects[] = {&framework_info(governor, holder.framework).name(),
                                         &holder.charges.principal, &holder.charges.user, &holder.role};
  return clipped(*subjects[static_cast<std::size_t>(limit.bound->limit->scope)]);
}

void add_fillers(const Governor& governor, std::vector<Filler> all, report::Usage::Limit& out) {
  std::erase_if(all, [](const Filler& filler) { return filler.held.empty(); });
  out.set_frameworks(static_cast<int>(all.size()));
  for (std::size_t index = 0; index < std::min(all.size(), kListedFillers); ++index) {
    report::Usage::Holder& row = *out.add_holders();
    name_framework(governor, all[index].framework, row);
    row.set_tasks(all[index].tasks);
    write_amounts(all[index].held, *row.mutable_allocated());
  }
}

report::Usage::Limit pool_row(const Governor& governor, const PoolStatus& pool) {
  report::Usage::Limit row;
  row.set_kind("pool");
  row.set_subject(pool.name);
  for (const Pool& defined : governor.policy()->pools) {
    if (defined.name == pool.name) row.set_line(defined.place.line);
  }
  write_amounts({{pool.name, pool.capacity}}, *row.mutable_limit());
  write_amounts({{pool.name, pool.used}}, *row.mutable_used());
  std::vector<Filler> all = pool_fillers(governor, pool.name);
  Amounts offered{{pool.name, 0}};
  for (const Filler& filler : all) offered[pool.name] += amount_in(filler.offered, pool.name);
  write_amounts(offered, *row.mutable_offered());
  add_fillers(governor, std::move(all), row);
  return row;
}

}  // namespace

std::vector<Filler> pool_fillers(const Governor& governor, const std::string& pool) {
  std::vector<const Usage::Holder*> holders;
  for (const auto& [key, holder] : governor.ledgers().usage.holders()) {
    if (holder.shares.contains(pool) || holder.unlabelled.contains(pool) || holder.offered.contains(pool))
      holders.push_back(&holder);
  }
  return sum_fillers(holders, {{pool, governor.ledgers().pools.capacity(pool)}});
}

std::vector<Filler> fillers(const Governor& governor, const LimitStatus& limit) {
  if (limit.bound->pool != nullptr) return pool_fillers(governor, limit.bound->pool->pool);
  return sum_fillers({limit.account->holders.begin(), limit.account->holders.end()}, limit.account->most);
}

report::Usage::Limit limit_row(const Governor& governor, const LimitStatus& limit) {
  const Bound& bound = *limit.bound;
  report::Usage::Limit row;
  row.set_kind(bound.quota != nullptr ? "quota" : std::string(name_of(bound.limit->scope)));
  row.set_line(bound.quota != nullptr ? bound.quota->place.line : bound.limit->place.line);
  if (bound.entry != nullptr) row.set_rule(bound.entry->name);
  if (bound.audited()) row.set_audit(true);
  if (bound.quota != nullptr || bound.limit->scope != Limit::Scope::kTotal)
    row.set_subject(subject_of(governor, limit));
  write_amounts(limit.account->most, *row.mutable_limit());
  write_amounts(bounded_part(limit.account->used, limit.account->most), *row.mutable_used());
  write_amounts(bounded_part(limit.account->offered, limit.account->most), *row.mutable_offered());
  return row;
}

report::Usage::Limit quota_row(const Governor& governor, const std::string& role, const Amounts& amounts) {
  std::vector<const Usage::Holder*> holders;
  for (const auto& [key, holder] : governor.ledgers().usage.holders()) {
    if (holder.role == role || is_ancestor(role, holder.role)) holders.push_back(&holder);
  }
  report::Usage::Limit row;
  row.set_kind("quota");
  row.set_subject(role);
  add_fillers(governor, sum_fillers(holders, amounts), row);
  return row;
}

void add_limit_rows(const Governor& governor, std::size_t most_rows, report::Usage& out) {
  struct Candidate {
    double fullness;
    std::string_view key;
    const Usage::Account* account;
    const PoolStatus* pool;
  };
  std::vector<Candidate> rows;
  const std::vector<PoolStatus> pools = governor.ledgers().pools.status();
  for (const PoolStatus& pool : pools)
    rows.push_back(
        {fullness({{pool.name, pool.used}}, {{pool.name, pool.capacity}}), pool.name, nullptr, &pool});
  for (const auto& [key, account] : governor.ledgers().usage.accounts()) {
    if (limit_status(account).bound->pool == nullptr)
      rows.push_back({fullness(account.used, account.most), key, &account, nullptr});
  }
  out.set_limits_left_out(
      keep_first(rows, most_rows, [](const Candidate& row) { return std::pair(-row.fullness, row.key); }));

  std::map<std::string_view, std::set<const Session*>> waiting_in_pool, waiting_in_account;  // by their keys
  for (const auto& [id, session] : governor.sessions()) {
    for (const RoomShortage& shortage : room_shortages(governor, *session)) {
      const PoolUse* use = shortage.limit.bound->pool;
      (use ? waiting_in_pool[use->pool] : waiting_in_account[shortage.limit.account->key]).insert(session);
    }
  }
  for (const Candidate& candidate : rows) {
    report::Usage::Limit& row = *out.add_limits();
    if (candidate.pool != nullptr) {
      row = pool_row(governor, *candidate.pool);
      row.set_waiting(static_cast<int>(waiting_in_pool[candidate.key].size()));
    } else {
      const LimitStatus limit = limit_status(*candidate.account);
      row = limit_row(governor, limit);
      add_fillers(governor, fillers(governor, limit), row);
      row.set_waiting(static_cast<int>(waiting_in_account[candidate.key].size()));
    }
  }
}

}  // namespace mpp
