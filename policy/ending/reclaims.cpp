#include "policy/ending/reclaims.h"

#include <algorithm>

#include "policy/archived_messages.h"
#include "policy/engine/resolve.h"

namespace mpp {
namespace {

using ReclaimOutcome = Reclaims::Attempt::Outcome;

constexpr std::string_view kReclaimKeys = "reclaim/";
// For the master to make the offer, and for the framework to answer it.
constexpr std::chrono::seconds kOverdraftPatience{5};
// A launch that could not be paid for in this time, as after an outage, is not paid for.
constexpr std::chrono::minutes kLongestDebt{2};
constexpr std::chrono::seconds kReservationProof{30};
constexpr std::chrono::milliseconds kReclaimRound{200};

// A look at a total costs a few microseconds for each framework.
Duration rest_after_look(const Usage::Account& total) {
  return std::chrono::milliseconds(total.holders.size());
}

// With the whole of its reservations, though others may share them.
Amounts all_held_by(const Usage::Holder& holder, const Usage& usage) {
  Amounts held = Usage::held_by(holder);
  add_amounts(held, usage.reserved_for(holder));
  add_amounts(held, holder.on_reservations, -1);
  return held;
}

// How far the launch on an offer has raised the use above the ceiling. What has ended meanwhile need not be
// ended, a launch that the master refused no longer counts, and use that has come back with an agent is not
// the launch's.
Amounts debt_of(const ReclaimRecord& open, const Usage& usage, const Amounts& used, const Amounts& total) {
  const Usage::Holder* holder = find_in(usage.holders(), Usage::HolderKey(open.framework_id(), open.role()));
  Amounts launched = holder ? all_held_by(*holder, usage) : Amounts();
  add_amounts(launched, stored_amounts(open.held()), -1);
  const Amounts offered = stored_amounts(open.offered());
  Amounts debt;
  for (const auto& [name, ceiling] : stored_amounts(open.ceiling())) {
    const Milli beyond = amount_in(used, name) - std::max(ceiling, amount_in(total, name));
    const Milli due = std::min({beyond, amount_in(offered, name), amount_in(launched, name)});
    if (due > 0) debt[name] = due;
  }
  return debt;
}

}  // namespace

const Bound* reclaiming_bound(const Usage::Account& account) {
  const Bound& bound = account.bound();
  return bound.limit && bound.limit->reclaim ? &bound : nullptr;
}

Reclaims::Reclaims(const EndingSurroundings& around, OwnKills& kills, const Archived& archived)
    : around_(around), kills_(kills) {
  read_archived<ReclaimRecord>(archived, kReclaimKeys, [&](std::string_view account, ReclaimRecord record) {
    states_[std::string(account)].open = std::move(record);
  });
}

void Reclaims::on_policy(const Policy& policy) {
  const auto reclaims = [](const Entry* entry) {
    return std::ranges::any_of(entry->limits, [](const Limit& limit) { return limit.reclaim.has_value(); });
  };
  wanted_ = std::ranges::any_of(entries_of(policy), reclaims);
}

void Reclaims::tick(const Policy& policy, Time now) {
  const auto& accounts = around_.ledgers.usage.accounts();
  if (wanted_ && now >= next_search_) {
    next_search_ = now + kReclaimRound;
    for (const auto& [key, account] : accounts) {
      if (reclaiming_bound(account)) states_[key];
    }
  }
  if (!around_.ledgers.view.complete()) return;
  for (auto entry = states_.begin(); entry != states_.end();) {
    auto& [key, state] = *entry;
    const Usage::Account* account = wanted_ ? find_in(accounts, key) : nullptr;
    const Bound* bound = account ? reclaiming_bound(*account) : nullptr;
    if (!bound) {
      close(key, state);
      entry = states_.erase(entry);
      continue;
    }
    // After a reload, the total may be the former policy's until its frameworks have caught up.
    std::shared_ptr<const Terms> terms;
    for (const Usage::Holder* holder : account->holders) {
      terms = around_.frameworks.terms(holder->framework);
      if (terms) break;  // a torn-down framework has none
    }
    state.entry = bound->entry->name;
    if (terms && terms->policy.get() == &policy)
      review({*account, *bound->entry, *bound->limit->reclaim, state, policy, now});
    ++entry;
  }
}

void Reclaims::review(const Total& total) {
  State& state = total.state;
  if (state.open) return follow_offer(total);
  if (total.now < state.next_look) return;
  state.next_look = total.now + kReclaimRound + rest_after_look(total.account);
  std::erase_if(state.lost, [&](const auto& one) { return total.now - one.second >= total.reclaim.after; });
  total.entry.audit ? audit(total) : offer(total);
}

// What it may be offered; empty if an offer beyond the total is of no use to it.
Amounts Reclaims::offer_for(const Total& total, const EqualShares& shares,
                            const RoomQueue::Waiter& waiter) const {
  const Usage::Holder& holder = *waiter.holder;
  Amounts most = total.account.most;
  for (auto& [name, amount] : most)
    amount = amount_in(shares.share(), name) - amount_in(shares.held_with(holder), name);
  for (const std::size_t bound : holder.binding) {
    if (holder.accounts[bound] == &total.account) continue;
    const Amounts left = around_.ledgers.usage.left(holder, bound);
    if (!allows_an_offer(left, holder.per_task)) return {};
    for (auto& [name, amount] : most) amount = std::min(amount, left.contains(name) ? left.at(name) : amount);
  }
  return most;
}

void Reclaims::offer(const Total& total) {
  State& state = total.state;
  EqualShares shares(around_.ledgers, total.account, total.reclaim.among);
  std::set<std::string_view> waiting;
  std::vector<std::pair<Time, const RoomQueue::Waiter*>> due;  // with the time of its last attempt
  for (const RoomQueue::Waiter& waiter : shares.waiters()) {
    if (!shares.is_below(shares.held_with(*waiter.holder))) continue;
    waiting.insert(waiter.holder->framework);
    const Attempt* last = find_in(state.attempts, waiter.holder->framework);
    const bool rests = last && last->outcome != ReclaimOutcome::kNothingToEnd &&
                       total.now - last->time < total.reclaim.after;
    if (!rests && !waiter.lacks_usable_offer && total.now - waiter.since >= total.reclaim.after)
      due.emplace_back(last ? last->time : Time(), &waiter);
  }
  std::erase_if(state.attempts, [&](const auto& one) {
    return !waiting.contains(one.first) && total.now - one.second.time >= total.reclaim.after;
  });
  if (due.empty() || kills_.is_under_way({total.entry.name, EndRecord::RECLAIM})) return;
  shares.leave_out(kills_.ending_tasks());
  // Idle frameworks have had their offers, and must not delay a newcomer's.
  std::ranges::stable_sort(due, {}, [](const auto& one) { return one.first; });

  for (const auto& [tried, waiter] : due) {
    const auto is_of_use = [&, one = waiter](const Amounts& most) {
      const auto is_more = [&](const auto& declined) {
        return amount_in(most, declined.first) > declined.second;
      };
      return !most.empty() && allows_an_offer(most, one->holder->per_task) &&
             (one->more_than.empty() || std::ranges::any_of(one->more_than, is_more));
    };
    Amounts most = offer_for(total, shares, *waiter);
    Amounts need;
    for (const auto& [name, amount] : most) {
      const Milli room = std::max<Milli>(total.account.most.at(name) - amount_in(shares.used(), name), 0);
      if (amount > room) need[name] = amount - room;
    }
    if (need.empty() || !is_of_use(most)) continue;
    const Victims victims = victims_for(total, shares, shares.share(), need);
    for (const auto& [name, amount] : need) {
      Milli freed = amount_in(victims.freed, name);
      // The launch may need this resource alone, and then only those who have too much of it pay.
      if (need.size() > 1)
        freed = std::min(freed,
                         amount_in(victims_for(total, shares, shares.share(), {{name, amount}}).freed, name));
      most[name] -= std::max<Milli>(amount - freed, 0);
    }
    const std::string& framework = waiter->holder->framework;
    if (victims.chosen.empty() || !is_of_use(most)) {
      // A framework that has just lost tasks may lose more after a while.
      if (state.lost.empty()) state.attempts[framework] = {ReclaimOutcome::kNothingToEnd, total.now};
      state.next_look = std::max(state.next_look, total.now + std::chrono::seconds(1));
      return;
    }
    state.overdraft = around_.ledgers.rooms.grant_overdraft(*waiter->holder, total.account, most,
                                                            kOverdraftPatience, total.now);
    if (!state.overdraft) continue;
    // That the master had nothing to offer stands until it has.
    Attempt& attempt = state.attempts[framework];
    attempt = {attempt.outcome == ReclaimOutcome::kNoOffer ? attempt.outcome : ReclaimOutcome::kOffered,
               total.now};
    ReclaimRecord& open = state.open.emplace();
    open.set_framework_id(framework);
    open.set_granted(to_stored(total.now));
    open.mutable_offered()->insert(most.begin(), most.end());
    open.mutable_share()->insert(shares.share().begin(), shares.share().end());
    open.set_role(waiter->holder->role);
    const Amounts held = all_held_by(*waiter->holder, around_.ledgers.usage);
    open.mutable_held()->insert(held.begin(), held.end());
    for (const auto& [name, amount] : total.account.most)
      (*open.mutable_ceiling())[name] = std::max(amount, amount_in(shares.used(), name));
    return around_.archive.put(std::string(kReclaimKeys) + total.account.key, open.SerializeAsString());
  }
}

// A launch counts once the master has added its task. A RESERVE counts once it has stood for a while, since
// the master does not tell of one that it refuses.
bool Reclaims::has_used_offer(const Total& total, Time granted) const {
  const std::string& framework = total.state.open->framework_id();
  const auto is_new = [&](const TaskList::Entry* task) { return task->second.started >= granted; };
  const auto has_reserved = [&](const Usage::Holder* holder) {
    return holder->framework == framework && around_.ledgers.usage.has_idle_reservation(*holder);
  };
  return std::ranges::any_of(around_.ledgers.view.tasks().of_framework(framework), is_new) ||
         (total.now - granted > kReservationProof &&
          std::ranges::any_of(total.account.holders, has_reserved));
}

void Reclaims::follow_offer(const Total& total) {
  using Phase = Overdraft::State;
  State& state = total.state;
  const ReclaimRecord& open = *state.open;
  const Time granted = from_stored(open.granted());
  const Phase phase = state.overdraft ? state.overdraft->state : Phase::kLaunched;
  if (phase == Phase::kAwaitingOffer || phase == Phase::kShown) return;
  if (state.overdraft) {
    state.attempts[open.framework_id()] = {
        phase == Phase::kNoOffer ? ReclaimOutcome::kNoOffer : ReclaimOutcome::kUnused, total.now};
    if (phase == Phase::kLaunched) state.attempts.erase(open.framework_id());
    if (phase == Phase::kNoOffer) return close(total.account.key, state);
    state.overdraft = nullptr;
    state.next_look = {};
  }

  if (total.now < state.next_look) return;
  state.next_look = total.now + rest_after_look(total.account);
  EqualShares shares(around_.ledgers, total.account, total.reclaim.among);
  shares.leave_out(kills_.ending_tasks());
  const Amounts need = debt_of(open, around_.ledgers.usage, shares.used(), total.account.most);
  if (need.empty() || total.now - granted > kLongestDebt) return close(total.account.key, state);
  if (!has_used_offer(total, granted)) return;

  const Amounts share = stored_amounts(open.share());
  const Victims victims = victims_for(total, shares, share, need);
  if (!victims.enough) {
    // A framework that was to lose tasks has gone away since the offer. It may be back soon.
    state.next_look = total.now + std::chrono::seconds(1);
    return;
  }
  const EndCause cause{
      EndRecord::RECLAIM, total.entry.name, total.reclaim.place,
      ended_by(total.entry, "limits.reclaim takes back what a " +
                                std::string(among_text(total.reclaim.among)) +
                                " holds beyond its equal share of the total, now " + amounts_text(share))};
  for (const Victims::Victim& victim : victims.chosen) {
    kills_.end(victim.unit, cause, total.now);
    state.lost[victim.holder->framework] = total.now;
    if (victim.larger) around_.ledgers.rooms.put_first(*victim.holder, total.now + kLongestDebt);
  }
  close(total.account.key, state);
}

// Nobody waits under an audited total. So what others hold of their shares stands for what they would have
// been offered.
void Reclaims::audit(const Total& total) {
  const EqualShares shares(around_.ledgers, total.account, total.reclaim.among);
  Amounts need;
  for (const auto& [name, share] : shares.share()) {
    Milli owed = 0, largest = 0;
    for (const auto& [party, holding] : shares.parties()) {
      owed += std::min(amount_in(holding.held, name), share);
      largest = std::max(largest, std::min(amount_in(holding.held, name), share));
    }
    const Milli beyond =
        std::min(owed - largest, amount_in(total.account.used, name) - total.account.most.at(name));
    if (beyond > 0) need[name] = beyond;
  }
  State& state = total.state;
  state.exceeded_since = need.empty() ? Time::max() : std::min(state.exceeded_since, total.now);
  if (need.empty() || total.now - state.exceeded_since < total.reclaim.after) return;
  state.exceeded_since = total.now;
  const std::string detail = "would be ended, as its " + std::string(among_text(total.reclaim.among)) +
                             " holds more than an equal share of the total, now " +
                             amounts_text(shares.share());
  for (const Victims::Victim& victim : victims_for(total, shares, shares.share(), need).chosen) {
    for (const TaskList::Entry* task : victim.unit) {
      if (audited_.insert(task->first).second)
        around_.report(Finding::Kind::kAudit, task->first, total.entry, kAuditOfReclaim, detail);
    }
  }
}

Victims Reclaims::victims_for(const Total& total, const EqualShares& shares, const Amounts& share,
                              const Amounts& need) const {
  const auto may_be_ended = [&](const Usage::Holder& holder, const TaskUnit& unit) {
    const auto terms = around_.frameworks.terms(holder.framework);
    const auto is_ending = [&](const TaskList::Entry* task) { return kills_.is_ending(task->first); };
    if (!terms || terms->policy.get() != &total.policy || total.state.lost.contains(holder.framework) ||
        !kills_.can_end(unit) || has_volume(around_.ledgers, unit) || std::ranges::any_of(unit, is_ending)) {
      return false;
    }
    const FrameworkRecord& record = *around_.frameworks.record(holder.framework);
    return may_end(total.entry, *terms_in(*terms, record, holder.role, total.now), record, unit, total.now);
  };
  return choose_victims(around_.ledgers, shares, share, need, may_be_ended);
}

void Reclaims::close(const std::string& account, State& state) {
  if (state.open) around_.archive.erase(std::string(kReclaimKeys) + account);
  state.open.reset();
  state.overdraft = nullptr;
}

}  // namespace mpp
