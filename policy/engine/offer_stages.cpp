#include "policy/engine/offer_stages.h"

#include <algorithm>

#include "policy/engine/master_offer.h"
#include "policy/engine/offers/agent_claims.h"
#include "policy/engine/offers/stages.h"

namespace mpp {
namespace {

constexpr Decision (*kAgentStages[])(const OfferCase&) = {
    offer_stage::admission,   offer_stage::constraints, offer_stage::dedicated,
    offer_stage::whole_agent, offer_stage::first_pick,
};

constexpr Decision (*kShapingStages[])(OfferCase&) = {
    offer_stage::owners, offer_stage::claimed, offer_stage::task_size, offer_stage::room,
    offer_stage::view,   offer_stage::pools,   offer_stage::amounts,   offer_stage::totals,
};

template <typename Stages, typename Case>
Decision run_offer_stages(const Stages& stages, Case& offer) {
  for (const auto stage : stages) {
    if (Decision decision = stage(offer); !decision.passes()) return decision;
  }
  return {};
}

void try_audited(const OfferCase& passed, const RoleTerms& role, const Entry& audited,
                 const std::string& bytes, const mesos::Offer& as_shown, const OnAuditedOffer& tell) {
  if (!role.admitted()) return;  // its subscription has been reported
  mesos::Offer real;
  real.ParsePartialFromString(bytes);
  OfferCase trial{passed.cluster, passed.terms, &role, passed.framework_id, agent_of(real, passed.cluster),
                  passed.now,     &audited,     &real};
  Decision decision = judge_agent(trial);
  if (decision.passes()) decision = shape_offer(trial);
  if (!decision.passes()) {
    if (row_of(decision.reason).audit_kind.empty()) return;
    return tell(audited, decision, "would be dropped, as the agent " + agent_text(decision, trial.agent));
  }
  const Amounts shown = amounts_of(real.resources());
  const auto is_hidden = [&](const mesos::Resource& resource) {
    return !resource.has_revocable() && !shown.contains(resource.name()) &&
           !passed.cluster.pools.defines(resource.name());
  };
  if (std::ranges::any_of(as_shown.resources(), is_hidden))
    tell(audited, decision, "would have resource types hidden");
}

}  // namespace

AgentFacts agent_of(const mesos::Offer& offer, const ClusterContext& cluster) {
  AgentFacts facts = facts_of(offer);
  facts.offered = nullptr;
  if (const auto* agent =
          cluster.summary.needs_view && cluster.view.known() ? cluster.view.agent(facts.id) : nullptr) {
    facts.totals = &agent->totals();
  }
  return facts;
}

Decision judge_agent(const OfferCase& offer) { return run_offer_stages(kAgentStages, offer); }

Decision judge_tenancy(const OfferCase& offer) {
  const AgentClaim* claim = claim_on(offer);
  if (claim && claim->framework != offer.framework_id) return {Reason::kClaimed};
  return offer_stage::whole_agent(offer);
}

// If the agent is being emptied, its older offers were rescinded and this one was cut to suit the claim.
Decision judge_accepted_agent(const OfferCase& offer) {
  const Decision tenancy = offer_stage::whole_agent(offer);
  if (tenancy.passes()) return {};
  return {.reason = Reason::kAgent,
          .retry = true,
          .text = tenancy.reason == Reason::kViewUnknown
                      ? "it is not known who has tasks on the agent"
                      : "the agent cannot be shared, and another framework has tasks there"};
}

Decision shape_offer(OfferCase& offer) { return run_offer_stages(kShapingStages, offer); }

Decision judge_idle_agent(OfferCase& offer, const KnownAgent& agent) {
  Decision decision = master_considers(agent, offer.terms, offer.cluster.view);
  if (decision.passes()) return judge_offer_of(offer, agent);
  offer.agent = agent.facts();
  Decision own = judge_agent(offer);  // the policy's reason says more to its writer
  return own.passes() ? decision : own;
}

Decision judge_offer_of(OfferCase& offer, const KnownAgent& agent) {
  offer.agent = agent.facts();
  Decision decision = judge_agent(offer);
  if (!decision.passes()) return decision;

  mesos::Offer own;
  mesos::Offer* const callers = std::exchange(offer.offer, offer.offer ? offer.offer : &own);
  decision = master_offer(agent, offer.terms, *offer.role, *offer.offer);
  if (decision.passes()) decision = shape_offer(offer);
  if (!(offer.offer = callers)) offer.agent.offered = nullptr;
  return decision;
}

void audit_offer(const OfferCase& passed, const std::string& real, const mesos::Offer& shown,
                 const OnAuditedOffer& tell) {
  const std::vector<RoleTerms>& trials = passed.role->trials;
  for (const RoleTerms& trial : trials) try_audited(passed, trial, *trial.audited, real, shown, tell);
  for (const Rule* claiming : passed.cluster.summary.audited) {
    if (std::ranges::find(trials, claiming, &RoleTerms::audited) != trials.end()) continue;
    try_audited(passed, *passed.role, *claiming, real, shown, tell);
  }
}

}  // namespace mpp
