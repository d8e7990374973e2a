#include "policy/ending/framework_claims.h"

#include <algorithm>

#include "policy/engine/master_offer.h"
#include "policy/engine/offer_stages.h"

namespace mpp {
namespace {

constexpr int kAgentsPerClaimTick = 200;
constexpr std::chrono::milliseconds kClaimSearchGap{500};
constexpr std::chrono::milliseconds kClaimRestPerAgent{1};
// If the master has not offered an emptied agent by then, something else is in the way, such as a quota.
constexpr std::chrono::seconds kLongestReadyClaim{30};

bool may_claim(const RoleTerms& role) {
  const auto tests_offers = [](const EntryInForce& in_force) {
    return mentions(in_force.entry->constraints, Condition::Subject::kOffer);
  };
  return role.admitted() && role.rule->offers.first_pick &&
         (role.rule->offers.whole_agent || std::ranges::any_of(role.entries, tests_offers));
}

// The least amount for which a condition on `offer.NAME` holds, given that it holds for `idle`.
Milli least_for(const Condition& condition, Milli idle) {
  const Milli unit = condition.name == "gpus" ? 1000 : 1;
  if (condition.negated || condition.test == Condition::Test::kExists) return unit;
  if (condition.test == Condition::Test::kAtLeast) return to_milli(*condition.values.front().number);
  if (condition.test == Condition::Test::kGreater) return to_milli(*condition.values.front().number) + unit;
  return idle;
}

// What an offer of this agent must have for the role's constraints. `agent` has the offer of it when idle.
Amounts amounts_asked_by(const RoleTerms& role, const AgentFacts& agent, const Amounts& idle) {
  const Resources nothing;
  AgentFacts full = agent;
  full.offered = &nothing;
  Amounts least;
  for (const EntryInForce& in_force : role.entries) {
    for (const Constraint& constraint : in_force.entry->constraints) {
      if (holds(constraint, full)) continue;
      const auto met =
          std::ranges::find_if(constraint.any, [&](const Condition& one) { return holds(one, agent); });
      // A pool is none of the agent's resources.
      if (const Milli* has = met == constraint.any.end() ? nullptr : find_in(idle, met->name))
        raise_amounts(least, {{met->name, least_for(*met, *has)}});
    }
  }
  return least;
}

}  // namespace

// The claim that the framework would have on this agent, if it would be offered the agent when idle.
std::optional<AgentClaim> FrameworkClaims::claim_if_fit(const Claimant& claimant, const KnownAgent& agent,
                                                        Time now) const {
  const ClusterContext idle{cluster_->policy, cluster_->summary, cluster_->view, cluster_->pools};
  const Terms& terms = *claimant.terms();
  for (const auto& [asked, role] : terms.roles) {
    if (!may_claim(role) || !claimant.wants(role)) continue;
    mesos::Offer shown;
    OfferCase offer{idle, terms, &role, claimant.framework_id(), {}, now, nullptr, &shown};
    if (!judge_idle_agent(offer, agent).passes()) continue;
    mesos::Offer real;
    (void)master_offer(agent, terms, role, real);
    const Amounts all = amounts_of(real.resources());
    AgentNeed need{.whole = role.rule->offers.whole_agent,
                   .wanted = amounts_asked_by(role, offer.agent, all)};
    for (const auto& [name, amount] : all) {
      if (need.whole && (name == "cpus" || name == "mem")) need.wanted[name] = amount;
      if (const Milli* wanted = find_in(need.wanted, name)) need.may_stay[name] = amount - *wanted;
    }
    return AgentClaim{role.rule->name, claimant.framework_id(), role.real, std::move(need), now};
  }
  return std::nullopt;
}

void FrameworkClaims::on_operation(const std::string& framework) {
  if (Waiter* waiter = find_in(waiters_, framework)) waiter->used = true;
}

Time FrameworkClaims::rests_until(std::string_view framework) const {
  const Waiter* waiter = find_in(waiters_, framework);
  return waiter ? waiter->rests_until : Time();
}

void FrameworkClaims::tick(const ClusterContext& cluster, Time now) {
  cluster_ = &cluster;
  const auto& claimants = around_.first_picks.claimants();
  for (auto entry = waiters_.begin(); entry != waiters_.end();) {
    const bool stays = claimants.contains(entry->second.claimant);
    if (!stays) release(entry->second);
    entry = stays ? std::next(entry) : waiters_.erase(entry);
  }
  int budget = kAgentsPerClaimTick;
  for (const auto& [number, claimant] : claimants) {
    const auto& roles = claimant->terms()->roles;
    if (!waiters_.contains(claimant->framework_id()) &&
        std::ranges::none_of(roles, [](const auto& role) { return may_claim(role.second); })) {
      continue;
    }
    Waiter& waiter = waiters_[claimant->framework_id()];
    waiter.framework = claimant->framework_id();
    waiter.claimant = number;
    if (std::exchange(waiter.terms, claimant->terms()) != claimant->terms()) waiter.search.reset();
    if (std::exchange(waiter.revives, claimant->revives()) != claimant->revives()) waiter.rests_until = {};
    if (!waiter.agent.empty()) follow(waiter, *claimant, now);
    if (cluster.view.complete()) search(waiter, *claimant, budget, now);
  }
}

void FrameworkClaims::follow(Waiter& waiter, const Claimant& claimant, Time now) {
  if (!waiter.shown && claimant.last_showing(waiter.agent) > waiter.showings) {
    waiter.shown = true;
    if (own_claim(waiter)) claims_.erase(waiter.agent);
  }
  if (waiter.shown) {
    if (claimant.holds(waiter.agent)) return;
    const bool revived = claimant.last_showing(waiter.agent) == 0;
    if (!waiter.used && !revived) waiter.rests_until = now + kClaimPatience;
    return release(waiter);
  }
  waiter.used = false;

  AgentClaim* own = own_claim(waiter);  // a reservation may have taken the agent
  const KnownAgent* agent = cluster_->view.agent(waiter.agent);
  auto latest = own && agent && cluster_->view.known() ? claim_if_fit(claimant, *agent, now) : std::nullopt;
  if (!latest) return release(waiter);
  own->entry = latest->entry;
  own->role = latest->role;
  own->need = std::move(latest->need);
  const Occupation occupation = occupation_of(around_.ledgers, waiter.agent, *own);
  note_progress(*own, occupation, now);
  if (!occupation.empty()) {
    own->ready_since = Time::max();
  } else if (!own->ready()) {
    own->ready_since = now;
    claims_.newly_claimed.insert(waiter.agent);
  } else if (now - own->ready_since > kLongestReadyClaim) {
    waiter.rests_until = now + kClaimPatience;
    release(waiter);
  }
}

void FrameworkClaims::search(Waiter& waiter, const Claimant& claimant, int& budget, Time now) {
  const AgentClaim* own = own_claim(waiter);
  const bool stalled = own && is_stalled(*own, now);
  const bool waits = waiter.agent.empty() && now >= waiter.rests_until && !claimant.holds_any() &&
                     std::ranges::any_of(waiter.terms->roles, [&](const auto& role) {
                       return may_claim(role.second) && claimant.wants(role.second);
                     });
  const bool empties = own && !own->ready();  // which is needed only while no other agent fits
  if (!stalled && !waits && !empties) return waiter.search.reset();
  if (now < waiter.next_search) return;

  Search& found = waiter.search ? *waiter.search : waiter.search.emplace(Search{});
  const auto& places = cluster_->view.agent_list().places();
  for (; found.place < places.size(); ++found.place) {
    if (--budget < 0) return;
    const KnownAgent* agent = places[found.place].agent;
    if (!agent || claims_.contains(agent->id())) continue;
    auto claim = claim_if_fit(claimant, *agent, now);
    if (!claim) continue;
    const auto is_own = [&](const auto& tenant) { return tenant.first->framework == waiter.framework; };
    if (claim->need.whole && std::ranges::any_of(around_.ledgers.usage.tenants(agent->id()), is_own))
      continue;
    if (occupation_of(around_.ledgers, agent->id(), *claim).empty()) {
      // It is offered this one without a claim, or has declined it.
      release(waiter);
      found.best.clear();
      break;
    }
    claim->need.whole = true;
    const Amounts used = occupation_of(around_.ledgers, agent->id(), *claim).missing;
    const Rank rank(waiter.tried.left(agent->id()), amount_in(used, "cpus"), amount_in(used, "mem"));
    if (found.best.empty() || rank < found.rank)
      std::tie(found.best, found.rank) = std::pair(agent->id(), rank);
  }

  const KnownAgent* best = claims_.contains(found.best) ? nullptr : cluster_->view.agent(found.best);
  waiter.next_search = now + kClaimSearchGap + kClaimRestPerAgent * static_cast<int>(found.place);
  waiter.search.reset();
  auto claim = best ? claim_if_fit(claimant, *best, now) : std::nullopt;
  if (!claim || (!stalled && !waits)) return;
  if (stalled) {
    claim->stalled_since = own->stalled_since;
    waiter.tried.add(waiter.agent, now);
  }
  release(waiter);
  waiter.agent = best->id();
  waiter.showings = claimant.showings();
  claims_[best->id()] = std::move(*claim);
  claims_.newly_claimed.insert(best->id());
}

AgentClaim* FrameworkClaims::own_claim(const Waiter& waiter) {
  AgentClaim* claim = find_in(claims_, waiter.agent);
  return claim && claim->framework == waiter.framework ? claim : nullptr;
}

void FrameworkClaims::release(Waiter& waiter) {
  if (own_claim(waiter)) claims_.erase(waiter.agent);
  waiter.agent.clear();
  waiter.shown = waiter.used = false;
}

}  // namespace mpp
