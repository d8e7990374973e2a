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

// Sums what counts against each limit: tasks, executors, frameworks' dynamic reservations and outstanding
// offers. A Holder is one framework in one role at the master, and an Account is one sum with a ceiling.
// Under `per_principal: {cpus: 10}` and `total: {cpus: 50}`, each of alice's frameworks is a holder that
// counts in two accounts: one for all her frameworks, and one for everybody under that rule.
class Usage {
 public:
  struct Holder;
  struct Account {
    std::string key;
    Amounts most;                   // the ceiling, with percentages worked out
    Amounts used;                   // resources; also tasks (kTaskCount) and pools, where a bound names them
    bool among_principals = false;  // several principals may count in it, as in a `total`
    ByName<Amounts> by_principal;   // each principal's part of `used`, if so
    Amounts offered;                // in outstanding offers; a pool's account has real roles as keys
    std::set<const Holder*> holders;  // never empty

    // The limit, quota or pool that sets the ceiling.
    [[nodiscard]] const Bound& bound() const;
  };

  struct Holder {
    std::string framework;
    std::string role;
    Charges charges;
    std::vector<Account*> accounts;    // one for each of the bounds in `charges`
    std::vector<std::size_t> binding;  // the indexes of the bounds that are enforced
    Amounts allocated;                 // to its reachable tasks and its executors
    Amounts on_reservations;           // the part of `allocated` that it has itself reserved
    Amounts offered;
    int tasks = 0;  // unreachable ones too
    int reachable_tasks = 0;
    Amounts per_task;  // see per_task_amounts
    Amounts units;     // its shares of pools, and its number of tasks if a bound needs that
    std::map<std::string, int, std::less<>> labelled;  // by pool: how many tasks have a label for their share
    Amounts shares;                                    // by pool: the sum of those labels
    Amounts unlabelled;  // by pool: `per_task` times the number of its other tasks
    int references = 0;  // tasks, executors and handles from `hold`

    // Its framework id, principal, user or role, as the scope says. Empty for `total`.
    [[nodiscard]] const std::string& name_in(Limit::Scope scope) const;
    // The account's index in `accounts`, which is also that of its bound in `charges`.
    [[nodiscard]] std::size_t index_of(const Account& account) const;
  };
  // All that the frameworks under one rule hold, and have held.
  struct RuleUse {
    Amounts allocated;  // shares of pools too
    int holders = 0;
    std::map<std::string, double, std::less<>> seconds;  // by resource: the amount times how long it was held
  };
  using HolderKey = std::pair<std::string, std::string>;  // framework id, real role
  // Who runs something on one agent, each with its number of tasks and executors there.
  using Tenants = std::vector<std::pair<const Holder*, int>>;
  using ChargesOf = std::function<Charges(const std::string& framework, const std::string& role)>;

  Usage(const ClusterView& view, PoolLedger& pools, ChargesOf charges_of)
      : view_(view), pools_(pools), charges_of_(std::move(charges_of)) {}
  Usage(Usage&&) = delete;

  // A holder lasts while it has tasks, executors or such a handle, which must not outlive the Usage.
  [[nodiscard]] std::shared_ptr<Holder> hold(const std::string& framework, const std::string& role);
  // Looks the framework's bounds up again, as after a reload. With no id, those of all frameworks.
  void reload_bounds(const std::string& framework = "");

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

  // The proxy has known the tasks of all agents at least once. Until then, a framework under a limit gets no
  // offers. From then on, limits go by the last figures while no master leads.
  void note_known() { known_ = true; }
  [[nodiscard]] bool known() const { return known_; }
  [[nodiscard]] bool is_limited(const std::string& framework) const;
  // Whether the holder's role and principal have a dynamic reservation.
  [[nodiscard]] bool has_reservation(const Holder& holder) const;
  // The frameworks that bypassed the proxy at the last call, and have come under a rule.
  [[nodiscard]] std::set<std::string> take_newly_governed() { return std::exchange(newly_governed_, {}); }

  [[nodiscard]] const Amounts& capacity() const { return capacity_; }
  [[nodiscard]] Amounts most(const Bound& bound) const { return bound.most(capacity_); }
  // The ceiling of one of the holder's bounds, less what is in use. It may be below zero.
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
  // The resources of the holder's tasks and executors, its shares of pools, and its number of tasks.
  [[nodiscard]] static Amounts held_by(const Holder& holder);

  [[nodiscard]] const ByName<RuleUse>& by_rule() const { return by_rule_; }
  [[nodiscard]] const std::map<HolderKey, Holder>& holders() const { return holders_; }
  [[nodiscard]] const ByName<Account>& accounts() const { return accounts_; }
  [[nodiscard]] const Tenants& tenants(std::string_view agent) const;
  [[nodiscard]] bool has_idle_reservation(const Holder& holder) const;
  // What the holder's role and principal have reserved, in use or not.
  [[nodiscard]] Amounts reserved_for(const Holder& holder) const;
  // What each role and principal has reserved, in use or not.
  [[nodiscard]] std::map<Reserver, Amounts> reserved() const;
  // Whether some framework is under `whole_agent`, and whether one of those has launched a task.
  [[nodiscard]] bool has_whole_agent_holders() const { return whole_agent_holders_ > 0; }
  [[nodiscard]] bool agents_may_be_held_whole() const { return whole_agent_launchers_ > 0; }

  // What has changed since the last call.
  struct Changes {
    std::set<std::string> freed;  // the keys of accounts that have more room
    std::set<std::string> drawn;  // the keys of accounts whose use has risen
    std::set<HolderKey> idled;    // holders that have a reservation which no task uses
  };
  [[nodiscard]] Changes take_changes() { return std::exchange(changes_, {}); }
  // The agents on which another framework has got a task or an executor since the last call, if a rule has
  // `whole_agent`.
  [[nodiscard]] std::unordered_set<std::string> take_newly_shared_agents() {
    return std::exchange(newly_shared_, {});
  }
  // Marks the accounts of all pools as changed.
  void note_pools(PoolLedger::Changes changes);

 private:
  // The dynamic reservations of one role and principal. They count once in each account.
  struct Reservations {
    Amounts total;                     // as the agents list them
    Amounts busy;                      // the part that tasks and executors use
    Amounts counted;                   // the larger of the two
    std::map<Account*, int> accounts;  // each with how many of `holders` count in it
    std::set<const Holder*> holders;
  };

  Holder& acquire(const std::string& framework, const std::string& role);
  void release(Holder& holder);
  [[nodiscard]] Amounts left_beside(const Holder& holder, std::size_t bound, const Amounts& offered) const;
  void count_in_accounts(Holder& holder, int sign);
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
