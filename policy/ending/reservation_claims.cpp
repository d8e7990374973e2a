#include "policy/ending/reservation_claims.h"

#include <algorithm>
#include <set>

#include "policy/archived_messages.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

constexpr std::string_view kClaimKeys = "claim/";
constexpr int kClaimsPerTick = 32;
constexpr std::chrono::milliseconds kClaimRound{250};

}  // namespace

AgentClaim claim_for(const ReservationRule& entry, const ClaimSite& site, Time since) {
  return {entry.name, "", entry.role, {entry.each.empty(), site.wanted, site.may_stay}, since};
}

ReservationClaims::ReservationClaims(const EndingSurroundings& around, AgentClaims& claims, OwnKills& kills,
                                     const Archived& archived)
    : around_(around), claims_(claims), kills_(kills) {
  read_archived<ClaimRecord>(archived, kClaimKeys, [&](std::string_view agent, const ClaimRecord& record) {
    held_[std::string(agent)] = {record.reservation(), from_stored(record.since())};
  });
}

std::map<std::string, std::string> ReservationClaims::claimed() const {
  std::map<std::string, std::string> all;
  for (const auto& [agent, held] : held_) all.emplace_hint(all.end(), agent, held.reservation);
  return all;
}

void ReservationClaims::on_plan(const Policy& policy, const ReservationPlan& plan, Time now) {
  if (now >= next_edge_) follow_entries(policy, now);
  std::set<std::string_view> kept;
  for (const ReservationShortfall& shortfall : plan.shortfalls) {
    for (const ClaimSite& site : shortfall.claimed) kept.insert(site.agent);
  }
  for (const auto& [agent, reservation] : claimed()) {
    if (!kept.contains(agent)) release(agent);
  }

  ByName<TriedAgents> still_tried;
  for (const ReservationShortfall& shortfall : plan.shortfalls) {
    const ReservationRule& entry = *reservation_named(policy, shortfall.name);
    if (!entry.schedule.includes(now)) continue;
    std::vector<std::string> stalled;
    for (const ClaimSite& site : shortfall.claimed) {
      Held* held = find_in(held_, site.agent);
      if (!held) continue;
      held->confirmed = (held->confirmed || site.settled) && !shortfall.refused;
      const auto [kept_claim, added] = claims_.try_emplace(site.agent);
      AgentClaim& own = kept_claim->second;
      AgentClaim latest = claim_for(entry, site, held->since);
      const bool fresh = added || !own.framework.empty();  // a reservation takes the agent from a framework
      if (fresh) claims_.newly_claimed.insert(site.agent);
      if (fresh || own.need.may_stay != site.may_stay || own.role != entry.role) {
        latest.stalled_since = fresh ? now : own.stalled_since;
        own = std::move(latest);
      } else {
        own.need = std::move(latest.need);
        if (entry.evict_after ? held->untouched && !can_evict(site.agent, own) : is_stalled(own, now))
          stalled.push_back(site.agent);
      }
    }
    for (std::size_t count = 0; count < shortfall.unclaimed + stalled.size(); ++count) {
      const ClaimSite* site = choose(entry, shortfall);
      const bool moves = count >= shortfall.unclaimed;
      if (!site || (moves && is_blocked(entry, *site))) break;
      claim(entry, *site, now);
      if (!moves) continue;
      const std::string& left = stalled[count - shortfall.unclaimed];
      claims_.at(site->agent).stalled_since = claims_.at(left).stalled_since;
      tried_[entry.name].add(left, now);
      release(left);
    }
    still_tried.insert(tried_.extract(entry.name));
  }
  tried_ = std::move(still_tried);
}

bool ReservationClaims::is_blocked(const ReservationRule& entry, const ClaimSite& site) const {
  return entry.evict_after && !can_evict(site.agent, claim_for(entry, site, {}));
}

// The plan lists first the agents that have least in use.
const ClaimSite* ReservationClaims::choose(const ReservationRule& entry,
                                           const ReservationShortfall& shortfall) {
  constexpr int kMostWeighed = 64;
  const TriedAgents& tried = tried_[entry.name];
  const ClaimSite* best = nullptr;
  std::tuple<bool, Time, bool> best_rank;
  int weighed = 0;
  for (const ClaimSite& site : shortfall.candidates) {
    if (held_.contains(site.agent)) continue;
    const std::tuple rank(is_blocked(entry, site), tried.left(site.agent), claims_.contains(site.agent));
    if (!best || rank < best_rank) std::tie(best, best_rank) = std::pair(&site, rank);
    if (rank == std::tuple(false, Time(), false) || (entry.evict_after && ++weighed == kMostWeighed)) break;
  }
  return best;
}

void ReservationClaims::claim(const ReservationRule& entry, const ClaimSite& site, Time now) {
  held_[site.agent] = {.reservation = entry.name, .since = now, .untouched = true};
  claims_[site.agent] = claim_for(entry, site, now);
  claims_.newly_claimed.insert(site.agent);
  changed_ = now;
  ClaimRecord record;
  record.set_reservation(entry.name);
  record.set_since(to_stored(now));
  around_.archive.put(std::string(kClaimKeys) + site.agent, record.SerializeAsString());
}

void ReservationClaims::release(const std::string& agent) {
  around_.archive.erase(std::string(kClaimKeys) + agent);
  if (const AgentClaim* own = find_in(claims_, agent); own && own->framework.empty()) claims_.erase(agent);
  held_.erase(agent);
}

void ReservationClaims::follow_entries(const Policy& policy, Time now) {
  next_edge_ = Time::max();
  for (const ReservationRule& entry : policy.reservations)
    next_edge_ = std::min(next_edge_, entry.schedule.next_edge(now));
  for (const auto& [agent, name] : claimed()) {
    const ReservationRule* entry = reservation_named(policy, name);
    held_.at(agent).confirmed = false;  // the entry may ask for something else now
    if (!entry || !entry->schedule.includes(now)) release(agent);
  }
  if (!policy.reservations.empty()) changed_ = now;
}

void ReservationClaims::on_gone(const KnownTask& task) { freed_ = freed_ || held_.contains(task.agent_id); }

void ReservationClaims::tick(const Policy& policy, Time now) {
  if (std::exchange(freed_, false)) changed_ = now;
  if (now >= next_edge_) follow_entries(policy, now);
  if (held_.empty() || now < next_round_ || !around_.ledgers.view.complete()) return;
  auto held = held_.lower_bound(next_);
  for (int budget = kClaimsPerTick; budget > 0 && held != held_.end(); --budget, ++held) {
    const std::string& agent = held->first;
    AgentClaim* own = find_in(claims_, agent);
    if (!own || !own->framework.empty()) continue;
    note_progress(*own, occupation_of(around_.ledgers, agent, *own), now);
    if (held->second.confirmed && now >= eviction_time(*own, policy))
      evict(agent, *own, *reservation_named(policy, own->entry), now);
  }
  next_ = held == held_.end() ? "" : held->first;
  if (held == held_.end()) next_round_ = now + kClaimRound;
}

Time ReservationClaims::eviction_time(const AgentClaim& claim, const Policy& policy) {
  const ReservationRule* entry = claim.framework.empty() ? reservation_named(policy, claim.entry) : nullptr;
  return entry && entry->evict_after ? claim.since + *entry->evict_after : Time::max();
}

std::optional<std::vector<TaskUnit>> ReservationClaims::victims(std::string_view agent,
                                                                const AgentClaim& claim) const {
  const auto is_ending = [&](const TaskList::Entry* task) { return kills_.is_ending(task->first); };
  return units_to_evict(around_.ledgers, agent, claim, [&](const TaskUnit& unit) {
    if (std::ranges::all_of(unit, is_ending)) return Endable::kAlready;
    return kills_.can_end(unit) && !has_volume(around_.ledgers, unit) ? Endable::kYes : Endable::kNo;
  });
}

void ReservationClaims::evict(const std::string& agent, const AgentClaim& claim, const ReservationRule& entry,
                              Time now) {
  const auto units = victims(agent, claim);
  if (!units || (!units->empty() && kills_.awaits_executor_on(agent))) return;
  held_.at(agent).untouched = false;
  const auto& order = entry.place.order;
  const EndCause cause{EndRecord::EVICT_AFTER, entry.name, entry.place,
                       order
                           ? "Ended by order " + words::quote(order->name) +
                                 ", which reserves resources of this agent: " + order->reason
                           : "Ended by reservation " + words::quote(entry.name) +
                                 ", which needs resources of this agent and has waited for its evict_after"};
  for (const TaskUnit& unit : *units) kills_.end(unit, cause, now);
}

}  // namespace mpp
