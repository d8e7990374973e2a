#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "policy/cluster/charges.h"
#include "policy/cluster/cluster_view.h"
#include "policy/text/by_name.h"

namespace mpp {

// Who holds what: on which agents each framework has tasks and executors, and what those, its reservations
// and its outstanding offers come to under each limit.
class Usage {
 public:
  struct Holder;
  // All that one bound covers, such as the frameworks of one principal.
  struct Account {
    std::string key;
    Amounts most;                     // with percentages worked out
    Amounts used;                     // resources, and where a bound names them also kTaskCount and pools
    bool among_principals = false;    // it covers several principals
    ByName<Amounts> by_principal;     // then: each one's part of `used`
    Amounts offered;                  // for a pool, by real role
    std::set<const Holder*> holders;  // never empty

    // The bound for which it is kept.
    [[nodiscard]] const Bound& bound() const;
  };

  // One framework in one real role.
  struct Holder {
    std::string framework;
    std::string role;
    Charges charges;
    std::vector<Account*> accounts;    // one for each of the bounds in `charges`
    std::vector<std::size_t> binding;  // the indexes of those bounds that bind
    Amounts allocated;                 // to its reachable tasks and its executors
    Amounts on_reservations;           // the part of that which lies on its own reservations
    Amounts offered;
    int tasks = 0;  // unreachable ones too
    int reachable_tasks = 0;
    Amounts per_task;  // see per_task_amounts
    Amounts units;     // its tasks and its shares of pools, if a bound needs them
    std::map<std::string, int, std::less<>> labelled;  // by pool: the tasks whose labels record a share
    Amounts shares;                                    // by pool: what those labels record
    Amounts unlabelled;                                // by pool: what the others are charged
    int references = 0;

    // Its framework id, principal, user or role, as the scope says. Empty for `total`.
    [[nodiscard]] const std::string& name_in(Limit::Scope scope) const;
    // In `accounts`, and so in the bounds.
    [[nodiscard]] std::size_t index_of(const Account& account) const;
  };
  // All that the frameworks under one rule hold, and have held.
  struct RuleUse {
    Amounts allocated;  // shares of pools too
    int holders = 0;
    std::map<std::string, double, std::less<>> seconds;  // by resource: the amount times how long it was held
  };
  using HolderKey = std::pair<std::string, std::string>;  // framework id, real role
  using Tenants = std::vector<std::pair<const Holder*, int>>;
  using ChargesOf = std::function<Charges(const std::string& framework, const std::string& role)>;

  Usage(const ClusterView& view, PoolLedger& pools, ChargesOf charges_of)
      : view_(view), pools_(pools), charges_of_(std::move(charges_of)) {}
  Usage(Usage&&) = delete;

  // A holder lasts while it has tasks, executors or such a handle, which must not outlive the Usage.
  [[nodiscard]] std::shared_ptr<Holder> hold(const std::string& framework, const std::string& role);
  // Asks again what the holders of this framework, or else of all, count against.
  void recharge(const std::string& framework = "");

  // Each counts in (1) or out (-1).
  void count_task(const std::string& framework, const KnownTask& task, int sign);
  // For an executor, with no `tasks`, and for tasks that the master does not list, such as those on an agent
  // that has yet to reregister.
  void count_footprint(const std::string& framework, const std::string& agent, const Footprint& sum,
                       int tasks, int sign);
  void count_reserved(const Reserver& reserver, const Amounts& amounts, int sign);
  void count_offered(Holder& holder, const Amounts& amounts, int sign);

  // Adds this much time to the `seconds` of each rule.
  void accrue(Duration elapsed);
  // Forgets the `seconds` of the rules that this policy lacks, once they have no holders.
  void forget_former_rules(const Policy& policy);
  // The cluster's size, for limits such as `cpus: 25%`.
  void set_capacity(Amounts capacity);

  // The proxy has once known every agent's tasks. From then on, limits go by the last figures while the
  // master is away.
  void note_known() { known_ = true; }
  [[nodiscard]] bool known() const { return known_; }
  [[nodiscard]] bool is_limited(const std::string& framework) const;
  // Its role and principal have a dynamic reservation.
  [[nodiscard]] bool has_reservation(const Holder& holder) const;
  // The frameworks that bypassed the proxy at the last call, and have come under a rule.
  [[nodiscard]] std::set<std::string> take_newly_governed() { return std::exchange(newly_governed_, {}); }

  [[nodiscard]] const Amounts& capacity() const { return capacity_; }
  [[nodiscard]] Amounts most(const Bound& bound) const { return bound.most(capacity_); }
  // By resource, what use leaves under one of the holder's bounds. It may be below zero.
  // A pool leaves nothing while some agent's tasks are unknown.
  [[nodiscard]] Amounts left(const Holder& holder, std::size_t bound) const {
    return left_beside(holder, bound, {});
  }
  // The account in which `bound` would count for this holder. Null while nobody counts in it.
  [[nodiscard]] const Account* account_of(const Bound& bound, const Holder& holder) const;
  // What `left` gives, less all outstanding offers and all room that is kept for a turn.
  [[nodiscard]] Amounts free(const Holder& holder, std::size_t bound) const;
  // The same for any holder of an account that is no pool's.
  [[nodiscard]] Amounts free(const Account& account) const;
  // Its tasks' and executors' resources, its shares of pools and its number of kTaskCount.
  [[nodiscard]] static Amounts held_by(const Holder& holder);

  [[nodiscard]] const ByName<RuleUse>& by_rule() const { return by_rule_; }
  [[nodiscard]] const std::map<HolderKey, Holder>& holders() const { return holders_; }
  [[nodiscard]] const ByName<Account>& accounts() const { return accounts_; }
  [[nodiscard]] const Tenants& tenants(std::string_view agent) const;
  [[nodiscard]] bool has_idle_reservation(const Holder& holder) const;
  // What counts for the reservations of its role and principal, in use or not.
  [[nodiscard]] Amounts reserved_for(const Holder& holder) const;
  // What each role and principal has reserved, in use or not.
  [[nodiscard]] std::map<Reserver, Amounts> reserved() const;
  // Whether some framework is under `whole_agent`, and whether one of those has launched a task.
  [[nodiscard]] bool has_whole_agent_holders() const { return whole_agent_holders_ > 0; }
  [[nodiscard]] bool agents_may_be_held_whole() const { return whole_agent_launchers_ > 0; }

  // What has changed since the last call.
  struct Changes {
    std::set<std::string> freed;  // the keys of accounts that have more room
    std::set<std::string> drawn;  // and of those whose use has risen
    std::set<HolderKey> idled;    // one of their reservations is no longer in use
  };
  [[nodiscard]] Changes take_changes() { return std::exchange(changes_, {}); }
  // The agents on which another framework has got a task or an executor since the last call, if a rule has
  // `whole_agent`.
  [[nodiscard]] std::unordered_set<std::string> take_newly_shared_agents() {
    return std::exchange(newly_shared_, {});
  }
  // Notes a change that the pool ledger has seen.
  void note_pools(PoolLedger::Changes changes);

 private:
  // The dynamic reservations of one role and principal. They count once in each account.
  struct Reservations {
    Amounts total;
    Amounts busy;
    Amounts counted;
    std::map<Account*, int> accounts;
    std::set<const Holder*> holders;
  };

  Holder& acquire(const std::string& framework, const std::string& role);
  void release(Holder& holder);
  [[nodiscard]] Amounts left_beside(const Holder& holder, std::size_t bound, const Amounts& offered) const;
  void link(Holder& holder, int sign);
  void count_resources(Holder& holder, const Footprint& footprint, int sign);
  void count_tenant(const std::string& agent, const Holder& holder, int sign);
  void count_used(Account& account, const std::string& principal, const Amounts& amounts, int sign);
  void count_offered_in(const Holder& holder, std::size_t bound, const Amounts& amounts, int sign);
  void recount_reservations(const Reserver& reserver);
  void recount_units(Holder& holder);

  const ClusterView& view_;
  PoolLedger& pools_;
  ChargesOf charges_of_;
  std::map<HolderKey, Holder> holders_;
  ByName<Account> accounts_;
  ByName<RuleUse> by_rule_;
  ByName<Tenants> tenants_;
  std::map<Reserver, Reservations> reservations_;
  std::set<std::string> pool_accounts_;
  Amounts capacity_;
  bool known_ = false;
  std::set<std::string> newly_governed_;
  int whole_agent_holders_ = 0;
  int whole_agent_launchers_ = 0;
  Changes changes_;
  std::unordered_set<std::string> newly_shared_;
};

}  // namespace mpp
