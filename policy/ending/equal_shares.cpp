#include "policy/ending/equal_shares.h"

#include <algorithm>
#include <list>
#include <set>

#include "policy/cluster/share_label.h"

namespace mpp {
namespace {

// One offer is of one agent, so it is paid for by few tasks. These bound the work for a large total.
constexpr std::size_t kMostLosers = 16;
constexpr std::size_t kMostUnitsEach = 256;

const Usage::Holder& holder_of(const Ledgers& ledgers, const TaskList::Entry& task) {
  return ledgers.usage.holders().at({task.first.first, task.second.footprint->role});
}

// Weighs what a limit counts of a task or an executor, and would no longer count after its end.
Freed freed_under_limits(const Ledgers& ledgers) {
  return {ledgers, [&ledgers](const Footprint& footprint, const TaskList::Entry* task) {
            Amounts counted;
            if (task) {
              const Usage::Holder& holder = holder_of(ledgers, *task);
              counted = shares_in(task->second.pool_labels, holder.charges.bounds);
              if (holder.per_task.contains(kTaskCount)) counted[kTaskCount] = 1000;
            }
            add_amounts(counted, footprint.amounts);
            add_amounts(counted, footprint.reserved, -1);
            return counted;
          }};
}

// What each holder has. An idle reservation is divided among those that have its role and principal.
std::map<const Usage::Holder*, Amounts> holdings_in(const Usage::Account& account, const Usage& usage) {
  std::map<const Usage::Holder*, Amounts> held;
  std::map<Reserver, std::vector<const Usage::Holder*>> sharers;
  for (const Usage::Holder* holder : account.holders) {
    held.emplace(holder, Usage::held_by(*holder));
    if (usage.has_reservation(*holder)) sharers[{holder->role, holder->charges.principal}].push_back(holder);
  }
  for (auto& [reserver, holders] : sharers) {
    Amounts idle = usage.reserved_for(*holders.front());
    for (const Usage::Holder* holder : holders) add_amounts(idle, holder->on_reservations, -1);
    std::ranges::sort(holders, {}, &Usage::Holder::framework);
    for (; !holders.empty(); holders.pop_back()) {
      for (auto& [name, rest] : idle) {
        const Milli part = rest / std::ssize(holders);
        held[holders.back()][name] += part;
        rest -= part;
      }
    }
  }
  return held;
}

// A party that is above its share, while tasks of its are chosen.
struct Loser {
  const EqualShares::Party* party;
  Freed freed;
  std::list<Victims::Victim> units = {};  // those not chosen, the youngest first
};

class VictimChoice {
 public:
  VictimChoice(const Ledgers& ledgers, const Amounts& share, const Amounts& need)
      : ledgers_(ledgers), share_(share), need_(need), freed_(freed_under_limits(ledgers)) {}

  Victims choose(const EqualShares& shares, const MayEnd& may_be_ended) {
    for (const auto& [name, party] : shares.parties()) {
      if (Loser loser{&party, freed_under_limits(ledgers_)}; excess(loser, lacking()) > 1)
        losers_.push_back(std::move(loser));
    }
    sort_losers();
    std::size_t listed = 0;
    for (Loser& loser : losers_) {
      if (listed < kMostLosers) list_units(loser, may_be_ended);
      listed += !loser.units.empty();
    }
    std::erase_if(losers_, [](const Loser& loser) { return loser.units.empty(); });
    while (!freed_.covers(need_) && (take_one(false) || take_one(true))) sort_losers();

    Victims victims{.enough = freed_.covers(need_)};
    // A larger one may have made those before it needless.
    for (auto victim = chosen_.rbegin(); victim != chosen_.rend(); ++victim) {
      if (!victims.enough || !freed_.spare(victim->unit, need_)) victims.chosen.push_back(std::move(*victim));
    }
    victims.freed = freed_.amounts();
    return victims;
  }

 private:
  // The resources of which too little is free yet.
  [[nodiscard]] std::vector<std::string_view> lacking() const {
    std::vector<std::string_view> names;
    for (const auto& [name, amount] : need_) {
      if (amount_in(freed_.amounts(), name) < amount) names.push_back(name);
    }
    return names;
  }

  // How many shares it would still hold of one of these resources, at most.
  [[nodiscard]] double excess(const Loser& loser, const std::vector<std::string_view>& names) const {
    double most = 0;
    for (const std::string_view name : names) {
      const Milli held = amount_in(loser.party->held, name) - amount_in(loser.freed.amounts(), name);
      most = std::max(most, from_milli(held) / from_milli(std::max<Milli>(amount_in(share_, name), 1)));
    }
    return most;
  }

  void sort_losers() {
    const std::vector<std::string_view> names = lacking();
    losers_.sort(
        [&](const Loser& left, const Loser& right) { return excess(left, names) > excess(right, names); });
  }

  [[nodiscard]] bool frees_some_of_need(const TaskUnit& unit) const {
    Freed freed = freed_under_limits(ledgers_);
    freed.count(unit, 1);
    return std::ranges::any_of(need_,
                               [&](const auto& one) { return amount_in(freed.amounts(), one.first) > 0; });
  }

  void list_units(Loser& loser, const MayEnd& may_be_ended) const {
    std::vector<const TaskList::Entry*> tasks;
    for (const Usage::Holder* holder : loser.party->holders) {
      for (const TaskList::Entry* task : ledgers_.view.tasks().of_framework(holder->framework)) {
        if (task->second.footprint->role == holder->role) tasks.push_back(task);
      }
    }
    const auto age = [](const TaskList::Entry* task) { return std::tie(task->second.started, task->first); };
    std::ranges::make_heap(tasks, {}, age);
    std::set<const TaskList::Entry*> listed;
    for (; !tasks.empty() && loser.units.size() < kMostUnitsEach; tasks.pop_back()) {
      std::ranges::pop_heap(tasks, {}, age);
      const TaskList::Entry* task = tasks.back();
      if (listed.contains(task)) continue;
      TaskUnit unit = unit_of(ledgers_, *task);
      listed.insert(unit.begin(), unit.end());
      // What is needed may be its executor's, which goes only with the last task.
      if (!task->second.executor_id.empty() && !frees_some_of_need(unit)) {
        for (const TaskList::Entry* other : ledgers_.view.tasks().on_agent(task->second.agent_id)) {
          if (shares_executor(*task, *other) && !listed.contains(other) &&
              !frees_some_of_need(unit_of(ledgers_, *other)))
            unit.push_back(other);
        }
        listed.insert(unit.begin(), unit.end());
      }
      const Usage::Holder& holder = holder_of(ledgers_, *task);
      if (may_be_ended(holder, unit)) loser.units.push_back({&holder, std::move(unit)});
    }
  }

  // False if no party that is still above its share has a unit that would help.
  bool take_one(bool larger) {
    const std::vector<std::string_view> names = lacking();
    for (Loser& loser : losers_) {
      if (excess(loser, names) <= 1) continue;
      for (auto victim = loser.units.begin(); victim != loser.units.end(); ++victim) {
        const Amounts before = loser.freed.amounts();
        loser.freed.count(victim->unit, 1);
        const bool helps = std::ranges::any_of(names, [&](std::string_view name) {
          return amount_in(loser.freed.amounts(), name) > amount_in(before, name);
        });
        if (!helps || (!larger && excess(loser, names) < 1)) {
          loser.freed.count(victim->unit, -1);
          continue;
        }
        freed_.count(victim->unit, 1);
        victim->larger = larger;
        chosen_.splice(chosen_.end(), loser.units, victim);
        return true;
      }
    }
    return false;
  }

  const Ledgers& ledgers_;
  const Amounts& share_;
  const Amounts& need_;
  Freed freed_;
  std::list<Loser> losers_;  // the one furthest above its share is first
  std::list<Victims::Victim> chosen_;
};

}  // namespace

EqualShares::EqualShares(const Ledgers& ledgers, const Usage::Account& account, Limit::Scope among)
    : ledgers_(ledgers),
      account_(account),
      among_(among),
      used_(account.used),
      waiters_(ledgers.rooms.waiters(account)) {
  for (auto& [holder, held] : holdings_in(account, ledgers.usage)) {
    std::erase_if(
        held, [&](const auto& one) { return one.second <= 0 || amount_in(account.most, one.first) <= 0; });
    if (held.empty()) continue;
    Party& party = parties_[party_name(*holder)];
    add_amounts(party.held, held);
    party.holders.push_back(holder);
  }
  for (const RoomQueue::Waiter& waiter : waiters_) parties_[party_name(*waiter.holder)];
  for (const auto& [name, most] : account.most) {
    if (most > 0) share_[name] = most / std::max<Milli>(std::ssize(parties_), 1);
  }
}

void EqualShares::leave_out(const TaskUnit& ending) {
  std::map<std::string_view, Freed> by_party;
  for (const TaskList::Entry* task : ending) {
    const Usage::Holder& holder = holder_of(ledgers_, *task);
    if (account_.holders.contains(&holder))
      by_party.try_emplace(party_name(holder), freed_under_limits(ledgers_)).first->second.count({task}, 1);
  }
  for (const auto& [name, freed] : by_party) {
    add_amounts(used_, freed.amounts(), -1);
    if (Party* party = find_in(parties_, std::string(name))) {
      for (auto& [resource, held] : party->held) held -= amount_in(freed.amounts(), resource);
    }
  }
}

const Amounts& EqualShares::held_with(const Usage::Holder& holder) const {
  static const Amounts kNothing;
  const Party* party = find_in(parties_, party_name(holder));
  return party ? party->held : kNothing;
}

bool EqualShares::is_below(const Amounts& held) const {
  return std::ranges::all_of(share_,
                             [&](const auto& one) { return amount_in(held, one.first) < one.second; });
}

bool EqualShares::is_above(const Amounts& held) const {
  return std::ranges::any_of(share_,
                             [&](const auto& one) { return amount_in(held, one.first) > one.second; });
}

Victims choose_victims(const Ledgers& ledgers, const EqualShares& shares, const Amounts& share,
                       const Amounts& need, const MayEnd& may_be_ended) {
  return VictimChoice(ledgers, share, need).choose(shares, may_be_ended);
}

}  // namespace mpp
