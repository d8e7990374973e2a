#include "policy/cluster/usage.h"

#include <algorithm>

namespace mpp {
namespace {

// The key has the name of the rule or guard, not its address, so an account outlasts a reload.
std::string account_key(const Bound& bound, const Usage::Holder& holder) {
  if (bound.pool) return "pool " + bound.pool->pool;
  if (bound.quota) return "quota " + bound.quota->role;
  const Limit::Scope scope = bound.limit->scope;
  return std::string(name_of(scope)) + ' ' + std::to_string(bound.entry->name.size()) + ' ' +
         bound.entry->name + holder.name_in(scope);
}

Reserver reserver_of(const Usage::Holder& holder) { return {holder.role, holder.charges.principal}; }

Amounts shares_of(const Usage::Holder& holder) {
  Amounts all = holder.shares;
  add_amounts(all, holder.unlabelled);
  return all;
}

Amounts units_of(const Usage::Holder& holder) {
  Amounts all = shares_of(holder);
  if (holder.reachable_tasks > 0) all[kTaskCount] = Milli{1000} * holder.reachable_tasks;
  return all;
}

}  // namespace

const std::string& Usage::Holder::name_in(Limit::Scope scope) const {
  static const std::string kEverybody;
  const std::string* const names[] = {&framework, &charges.principal, &charges.user, &role, &kEverybody};
  return *names[static_cast<std::size_t>(scope)];
}

std::size_t Usage::Holder::index_of(const Account& account) const {
  return static_cast<std::size_t>(std::ranges::find(accounts, &account) - accounts.begin());
}

const Bound& Usage::Account::bound() const {
  const Holder& any = **holders.begin();
  return any.charges.bounds[any.index_of(*this)];
}

Amounts Usage::held_by(const Holder& holder) {
  Amounts all = units_of(holder);
  add_amounts(all, holder.allocated);
  return all;
}

Amounts Usage::left_beside(const Holder& holder, std::size_t bound, const Amounts& offered) const {
  const Bound& limit = holder.charges.bounds[bound];
  if (limit.pool)
    return {{limit.pool->pool, view_.complete() ? pools_.spare(limit.pool->pool, holder.role, offered) : 0}};
  Amounts room = most(limit);
  for (auto& [name, amount] : room)
    amount -= amount_in(holder.accounts[bound]->used, name) + amount_in(offered, name);
  return room;
}

const Usage::Account* Usage::account_of(const Bound& bound, const Holder& holder) const {
  return find_in(accounts_, account_key(bound, holder));
}

Amounts Usage::free(const Holder& holder, std::size_t bound) const {
  return left_beside(holder, bound, holder.accounts[bound]->offered);
}

Amounts Usage::free(const Account& account) const {
  const Holder& any = **account.holders.begin();
  return free(any, any.index_of(account));
}

void Usage::set_capacity(Amounts capacity) {
  capacity_ = std::move(capacity);
  for (auto& [key, account] : accounts_) {
    const Limit* limit = account.bound().limit;
    if (!limit || limit->percent.empty()) continue;
    account.most = limit->most_of(capacity_);
    changes_.freed.insert(key);
    changes_.drawn.insert(key);
  }
}

void Usage::forget_former_rules(const Policy& policy) {
  std::set<std::string_view> names{policy.unmatched.name};
  for (const Rule& rule : policy.rules) names.insert(rule.name);
  std::erase_if(by_rule_,
                [&](const auto& entry) { return entry.second.holders == 0 && !names.contains(entry.first); });
}

std::shared_ptr<Usage::Holder> Usage::hold(const std::string& framework, const std::string& role) {
  return {&acquire(framework, role), [this](Holder* holder) { release(*holder); }};
}

Usage::Holder& Usage::acquire(const std::string& framework, const std::string& role) {
  Holder& holder = holders_[{framework, role}];
  if (holder.references++ > 0) return holder;
  holder.framework = framework;
  holder.role = role;
  holder.charges = charges_of_(framework, role);
  count_in_accounts(holder, 1);
  return holder;
}

void Usage::release(Holder& holder) {
  if (--holder.references > 0) return;
  count_in_accounts(holder, -1);
  holders_.erase({holder.framework, holder.role});
}

void Usage::reload_bounds(const std::string& framework) {
  for (auto entry = holders_.lower_bound({framework, ""}); entry != holders_.end(); ++entry) {
    Holder& holder = entry->second;
    if (!framework.empty() && holder.framework != framework) break;
    count_in_accounts(holder, -1);
    Charges former = std::exchange(holder.charges, charges_of_(holder.framework, holder.role));
    if (former.rule.empty() && !holder.charges.rule.empty() && holder.tasks > 0)
      newly_governed_.insert(holder.framework);
    if (holder.charges.rule.empty()) {  // after a TEARDOWN, tasks that have yet to end are still its own
      holder.charges.rule = std::move(former.rule);
      holder.charges.asked_role = std::move(former.asked_role);
      holder.charges.principal = std::move(former.principal);
      holder.charges.user = std::move(former.user);
    }
    count_in_accounts(holder, 1);
    recount_units(holder);
  }
}

// Opens the holder's accounts and adds all that it holds to them, or takes it out and closes those that are
// empty.
void Usage::count_in_accounts(Holder& holder, int sign) {
  const auto& bounds = holder.charges.bounds;
  const std::string& principal = holder.charges.principal;
  RuleUse& of_rule = by_rule_[holder.charges.rule];
  of_rule.holders += sign;
  add_amounts(of_rule.allocated, holder.allocated, sign);
  add_amounts(of_rule.allocated, shares_of(holder), sign);
  if (sign > 0) holder.per_task = per_task_amounts(bounds);
  if (std::ranges::any_of(holder.charges.whole_agent, [](const Rule* rule) { return !rule->audit; })) {
    whole_agent_holders_ += sign;
    if (holder.charges.has_taken_agents) whole_agent_launchers_ += sign;
  }
  if (bounds.empty()) return;

  Reservations& own = reservations_[reserver_of(holder)];
  for (std::size_t index = 0; index < bounds.size(); ++index) {
    if (sign > 0) {
      std::string key = account_key(bounds[index], holder);
      if (bounds[index].pool) pool_accounts_.insert(key);
      Account& opened = *holder.accounts.emplace_back(&accounts_[key]);
      if (bounds[index].binds) holder.binding.push_back(index);
      opened.key = std::move(key);
      opened.holders.insert(&holder);
      const Limit* limit = bounds[index].limit;
      opened.among_principals =
          !limit || (limit->scope != Limit::Scope::kFramework && limit->scope != Limit::Scope::kPrincipal);
      const PoolUse* use = bounds[index].pool;
      opened.most = use ? Amounts{{use->pool, pools_.capacity(use->pool)}} : most(bounds[index]);
      changes_.freed.insert(opened.key);  // the limit may have risen
    }
    Account& account = *holder.accounts[index];
    count_used(account, principal, holder.allocated, sign);
    count_used(account, principal, holder.units, sign);
    count_used(account, principal, holder.on_reservations, -sign);
    count_offered_in(holder, index, holder.offered, sign);
    const int sharers = own.accounts[&account] += sign;
    if (sharers == (sign > 0 ? 1 : 0)) count_used(account, principal, own.counted, sign);
    if (sharers == 0) own.accounts.erase(&account);
  }
  add_amounts(own.busy, holder.on_reservations, sign);
  if (sign > 0) {
    own.holders.insert(&holder);
  } else {
    own.holders.erase(&holder);
    holder.binding.clear();
    for (Account* account : std::exchange(holder.accounts, {})) {
      account->holders.erase(&holder);
      if (account->holders.empty()) accounts_.erase(accounts_.find(account->key));
    }
  }
  recount_reservations(reserver_of(holder));
}

void Usage::count_task(const std::string& framework, const KnownTask& task, int sign) {
  Holder& holder = acquire(framework, task.footprint->role);
  holder.references += sign;
  holder.tasks += sign;
  count_tenant(task.agent_id, holder, sign);
  if (task.reachable) {
    holder.reachable_tasks += sign;
    count_resources(holder, *task.footprint, sign);
  }
  const Amounts shares = pools_.charge(task.pool_labels, sign);
  add_amounts(holder.shares, shares, sign);
  if (!shares.empty()) add_amounts(by_rule_[holder.charges.rule].allocated, shares, sign);
  for (const auto& [pool, amount] : shares) holder.labelled[pool] += sign;
  recount_units(holder);
  release(holder);
}

void Usage::count_footprint(const std::string& framework, const std::string& agent, const Footprint& sum,
                            int tasks, int sign) {
  Holder& holder = acquire(framework, sum.role);
  holder.references += sign;
  holder.reachable_tasks += sign * tasks;
  count_tenant(agent, holder, sign);
  count_resources(holder, sum, sign);
  if (tasks > 0) recount_units(holder);
  release(holder);
}

bool Usage::is_limited(const std::string& framework) const {
  for (auto entry = holders_.lower_bound({framework, ""});
       entry != holders_.end() && entry->first.first == framework; ++entry) {
    if (entry->second.charges.limited()) return true;
  }
  return false;
}

bool Usage::has_reservation(const Holder& holder) const {
  const Reservations* own = find_in(reservations_, reserver_of(holder));
  return own && !own->total.empty();
}

void Usage::count_resources(Holder& holder, const Footprint& footprint, int sign) {
  add_amounts(holder.allocated, footprint.amounts, sign);
  add_amounts(by_rule_[holder.charges.rule].allocated, footprint.amounts, sign);
  add_amounts(holder.on_reservations, footprint.reserved, sign);
  for (Account* account : holder.accounts) {
    count_used(*account, holder.charges.principal, footprint.amounts, sign);
    count_used(*account, holder.charges.principal, footprint.reserved, -sign);
  }
  if (footprint.reserved.empty() || holder.accounts.empty()) return;
  add_amounts(reservations_[reserver_of(holder)].busy, footprint.reserved, sign);
  recount_reservations(reserver_of(holder));
}

void Usage::accrue(Duration elapsed) {
  const double seconds = std::max(to_seconds(elapsed), 0.0);
  for (auto& [rule, use] : by_rule_) {
    for (const auto& [name, amount] : use.allocated) use.seconds[name] += from_milli(amount) * seconds;
  }
}

void Usage::count_reserved(const Reserver& reserver, const Amounts& amounts, int sign) {
  add_amounts(reservations_[reserver].total, amounts, sign);
  recount_reservations(reserver);
}

void Usage::recount_reservations(const Reserver& reserver) {
  Reservations& own = reservations_[reserver];
  Amounts counted = own.total;
  raise_amounts(counted, own.busy);  // a task can show up before the poll that shows its reservation
  if (counted != own.counted) {
    for (const auto& [account, sharers] : own.accounts) {
      count_used(*account, reserver.principal, counted, 1);
      count_used(*account, reserver.principal, own.counted, -1);
    }
    own.counted = std::move(counted);
  }
  if (own.counted != own.busy) {
    for (const Holder* holder : own.holders) changes_.idled.emplace(holder->framework, holder->role);
  }
  if (own.holders.empty() && own.total.empty()) reservations_.erase(reserver);
}

std::map<Reserver, Amounts> Usage::reserved() const {
  std::map<Reserver, Amounts> all;
  for (const auto& [reserver, own] : reservations_) {
    if (!own.total.empty()) all.emplace(reserver, own.total);
  }
  return all;
}

bool Usage::has_idle_reservation(const Holder& holder) const {
  const Reservations* own = find_in(reservations_, reserver_of(holder));
  return own && own->counted != own->busy;
}

Amounts Usage::reserved_for(const Holder& holder) const {
  const Reservations* own = find_in(reservations_, reserver_of(holder));
  return own ? own->counted : Amounts();
}

// A task that ran before its rule had a `per_task` pool has no label, and is charged all the same.
void Usage::recount_units(Holder& holder) {
  Amounts change;
  for (const Bound& bound : holder.charges.bounds) {
    if (const PoolUse* use = bound.pool)
      change[use->pool] = (holder.tasks - holder.labelled[use->pool]) * use->per_task;
  }
  add_amounts(change, holder.unlabelled, -1);
  for (const auto& [pool, amount] : change) {
    if (amount == 0) continue;
    add_amounts(holder.unlabelled, {{pool, amount}});
    add_amounts(by_rule_[holder.charges.rule].allocated, {{pool, amount}});
    pools_.charge_unlabelled(pool, amount);
  }

  Amounts units = holder.per_task.empty() ? holder.shares : units_of(holder);
  if (units == holder.units) return;
  for (Account* account : holder.accounts) {
    count_used(*account, holder.charges.principal, units, 1);
    count_used(*account, holder.charges.principal, holder.units, -1);
  }
  holder.units = std::move(units);
}

void Usage::count_offered(Holder& holder, const Amounts& amounts, int sign) {
  if (amounts.empty()) return;
  add_amounts(holder.offered, amounts, sign);
  for (std::size_t index = 0; index < holder.accounts.size(); ++index)
    count_offered_in(holder, index, amounts, sign);
}

void Usage::count_offered_in(const Holder& holder, std::size_t bound, const Amounts& amounts, int sign) {
  Account& account = *holder.accounts[bound];
  if (const PoolUse* use = holder.charges.bounds[bound].pool) {
    add_amounts(account.offered, {{holder.role, amount_in(amounts, use->pool)}}, sign);
  } else {
    add_amounts(account.offered, amounts, sign);
  }
  if (sign < 0) changes_.freed.insert(account.key);
}

void Usage::count_used(Account& account, const std::string& principal, const Amounts& amounts, int sign) {
  if (amounts.empty()) return;
  if (account.among_principals) {
    const auto own = account.by_principal.try_emplace(principal).first;
    add_amounts(own->second, amounts, sign);
    if (own->second.empty()) account.by_principal.erase(own);
  }
  add_amounts(account.used, amounts, sign);
  (sign < 0 ? changes_.freed : changes_.drawn).insert(account.key);
}

void Usage::note_pools(PoolLedger::Changes changes) {
  std::erase_if(pool_accounts_, [&](const std::string& key) { return !accounts_.contains(key); });
  if (changes.freed) changes_.freed.insert(pool_accounts_.begin(), pool_accounts_.end());
  if (changes.drawn) changes_.drawn.insert(pool_accounts_.begin(), pool_accounts_.end());
}

void Usage::count_tenant(const std::string& agent, const Holder& holder, int sign) {
  Tenants& tenants = tenants_[agent];
  const auto tenant = std::ranges::find(tenants, &holder, &Tenants::value_type::first);
  if (tenant == tenants.end()) {
    tenants.emplace_back(&holder, sign);
    if (has_whole_agent_holders()) newly_shared_.insert(agent);
  } else if ((tenant->second += sign) == 0) {
    tenants.erase(tenant);
    if (tenants.empty()) tenants_.erase(agent);
  }
}

const Usage::Tenants& Usage::tenants(std::string_view agent) const {
  static const Tenants nobody;
  const Tenants* found = find_in(tenants_, agent);
  return found ? *found : nobody;
}

}  // namespace mpp
