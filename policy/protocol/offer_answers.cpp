#include "policy/protocol/offer_answers.h"

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "policy/cluster/share_label.h"
#include "policy/engine/dependence.h"
#include "policy/engine/launch_stages.h"
#include "policy/mesos/repeated.h"
#include "policy/protocol/own_events.h"

namespace mpp {
namespace {

// After a RESERVE of hidden reservations has failed, offers leave those out for this long.
constexpr std::chrono::minutes kSecondChanceToReserve{10};

// The master reads a negative or missing filter as its default.
double asked_filter(const mesos::Filters& filters) {
  return filters.refuse_seconds() >= 0 ? filters.refuse_seconds() : mesos::Filters().refuse_seconds();
}

bool does_nothing(const mesos::Offer::Operation& operation) {
  return operation.type() == mesos::Offer::Operation::LAUNCH && operation.launch().task_infos().empty();
}

// Empty where no limit needs it.
Amounts amounts_launched(const AcceptEffects& effects) {
  Amounts sum;
  for (const auto& [id, task] : effects.tasks) {
    if (!task.footprint) continue;
    add_amounts(sum, task.footprint->amounts);
    add_amounts(sum, shares_in(task.pool_labels));
    sum[kTaskCount] += 1000;
  }
  for (const KnownExecutor& executor : effects.executors) add_amounts(sum, executor.footprint.amounts);
  return sum;
}

}  // namespace

Handling OfferAnswers::on_decline(mesos::Call::Decline& decline, Held& held, Time now) {
  const double asked = asked_filter(decline.filters());
  const bool any = keep_if(*decline.mutable_offer_ids(), [&](const mesos::OfferID& id) {
    HeldOffer* offer = offers_.usable(id.value());
    if (!offer) return false;
    const double seconds = offers_.note_answer(*offer, asked, nullptr, now);
    seconds == asked ? held.offers.push_back(id.value()) : offers_.decline_separately(id.value(), seconds);
    return seconds == asked;
  });
  return any ? Handling{} : Handling{Answer()};
}

Decision OfferAnswers::find_offers(const mesos::Call::Accept& accept, std::vector<HeldOffer*>& found,
                                   Time now) {
  const auto invalid = [](std::string why) {
    return Decision{.reason = Reason::kOffer, .retry = true, .text = std::move(why)};
  };
  if (accept.offer_ids().empty()) return invalid("No offers specified");
  std::unordered_set<const HeldOffer*> seen;
  for (const mesos::OfferID& id : accept.offer_ids()) {
    HeldOffer* offer = offers_.usable(id.value());
    if (!offer) return invalid("Offer " + id.value() + " is no longer valid");
    found.push_back(offer);
    const HeldOffer& first = *found.front();
    if (accept.offer_ids_size() > 1 && !seen.insert(offer).second)
      return invalid("Duplicate offer " + id.value() + " in offer list");
    if (offer->agent_id != first.agent_id)
      return invalid("Aggregated offers must belong to one single agent");
    if (offer->lens->shown != first.lens->shown)
      return invalid("Aggregated offers must be allocated to the same role");
  }
  const Terms& terms = *framework_.terms;
  const RoleTerms& role = terms.roles.at(found.front()->lens->shown);
  return judge_accepted_agent(
      {*cluster_.context, terms, &role, framework_.id(), {.id = found.front()->agent_id}, now});
}

Handling OfferAnswers::on_accept(mesos::Call::Accept& accept, Held& held, Time now) {
  std::vector<HeldOffer*> offers;
  const Decision unusable = find_offers(accept, offers, now);
  const RoleTerms* role = offers.empty() ? nullptr : &framework_.terms->roles.at(offers.front()->lens->shown);
  if (!unusable.passes()) return refuse(accept, unusable, role, now);

  AcceptPlan plan;
  if (std::ranges::all_of(accept.operations(), does_nothing)) {
    accept.clear_operations();
  } else {
    plan = plan_accept(accept, offers, framework_, cluster_.ledgers, offers_.gate().spare(role->real),
                       cluster_.context->summary.needs_tasks, now);
    cluster_.ledgers.view.owners().note_accept(accept, offers.front()->bytes, role->asked,
                                               framework_.terms->principal, now);
  }
  for (const mesos::Event& refusal : plan.refusals) host_.deliver(refusal);

  AcceptEffects& effects = plan.effects;
  const bool declined =
      accept.operations().empty() && effects.reserved_in_pools.empty() && effects.unreserved_in_pools.empty();
  const double asked = asked_filter(accept.filters());
  // A framework whose task was refused needs the agent again, so its long filter is cut to the default.
  const double wanted = plan.retry_due ? std::min(asked, mesos::Filters().refuse_seconds()) : asked;
  double seconds = std::numeric_limits<double>::infinity();
  const Amounts launched = amounts_launched(effects);
  for (HeldOffer* offer : offers)
    seconds = std::min(seconds, offers_.note_answer(*offer, wanted, declined ? nullptr : &launched, now));
  if (seconds != asked) accept.mutable_filters()->set_refuse_seconds(seconds);
  for (const mesos::OfferID& id : accept.offer_ids()) held.offers.push_back(id.value());

  Handling handling;
  if (!declined) {
    cluster_.ledgers.reservations.expect(effects.agent, {role->real, framework_.terms->principal},
                                         effects.reserved, 1, now);
    handling.durable = count_effects(effects, *role, launched, now);
    held.effects = std::make_unique<AcceptEffects>(std::move(effects));
  }
  if (plan.reserved_hidden_part) withhold_hidden_reservations(false, now);
  return handling;
}

// As a master does, it frees the good offers among them, with no filter of the framework's.
Handling OfferAnswers::refuse(const mesos::Call::Accept& accept, const Decision& why, const RoleTerms* role,
                              Time now) {
  for (const mesos::OfferID& id : accept.offer_ids()) {
    if (HeldOffer* offer = offers_.usable(id.value()))
      offers_.decline_separately(id.value(), offers_.note_answer(*offer, 0, nullptr, now));
  }
  for (const mesos::Event& refusal : refuse_accept(accept, why, framework_, role, now))
    host_.deliver(refusal);
  return {Answer()};
}

// True if it has stored something that must outlast a crash.
bool OfferAnswers::count_effects(AcceptEffects& effects, const RoleTerms& role, const Amounts& launched,
                                 Time now) {
  Ledgers& ledgers = cluster_.ledgers;
  const std::string& id = framework_.id();
  bool durable = !effects.executors.empty() || !effects.reserved_in_pools.empty();
  for (KnownExecutor& executor : std::exchange(effects.executors, {}))
    ledgers.executors.launched(std::move(executor));
  for (const mesos::Resource& part : effects.reserved_in_pools) ledgers.pools.reserve(part, id);
  for (const std::string& operation : effects.operations) redactor_.note_operation(operation, role);
  for (const auto& [task_id, task] : effects.tasks) {
    ledgers.executors.note_launch({id, task_id}, effects.agent, task.executor_id, now);
    redactor_.note_task(task_id, role);
    reconciliation_.note_launch(task_id, effects.agent);
    if (!task.footprint) continue;
    durable = durable || !task.pool_labels.empty();
    ledgers.tasks.launched({id, task_id}, task, !ledgers.view.known() && !role.limited);
    if (role.trials.empty()) continue;
    audit_limits(
        ledgers.usage, id, task, [&, &subject = task_id](const Entry& audited, const Decision& excess) {
          framework_.report(Finding::Kind::kAudit, &role, {kAuditOfLimits, subject, excess.text, &audited});
        });
  }
  if (!effects.tasks.empty() && takes_whole_agents(role) && !framework_.record.takes_agents()) {
    framework_.record.set_takes_agents(true);
    framework_.store();
    durable = true;
  }
  // If the proxy and the master both fail now, only the stored use tells the next proxy what the agent holds.
  durable = durable || !effects.reserved.empty() ||
            (role.limited && !ledgers.last_known.covers({id, role.real}, launched));
  if (durable) ledgers.last_known.store(effects.agent);
  return durable;
}

void OfferAnswers::keep(const Held& held, Time now) {
  offers_.on_master_answer(held.offers, true, now);
  if (!held.effects) return;
  const AcceptEffects& effects = *held.effects;
  Ledgers& ledgers = cluster_.ledgers;
  for (const auto& [task_id, task] : effects.tasks) {
    if (task.footprint) ledgers.tasks.settled({framework_.id(), task_id}, now);
  }
  for (const mesos::Resource& part : effects.unreserved_in_pools)
    ledgers.pools.unreserve(part, framework_.id());
  for (const mesos::Event& result : effects.results) host_.deliver(result);
  if (effects.reserves && !effects.lens->refinement) withhold_hidden_reservations(true, now);
}

void OfferAnswers::undo(const Held& held, const std::string& text, Time now) {
  if (const AcceptEffects* effects = held.effects.get()) {
    Ledgers& ledgers = cluster_.ledgers;
    for (const mesos::Resource& part : effects->reserved_in_pools)
      ledgers.pools.unreserve(part, framework_.id());
    ledgers.reservations.expect(effects->agent, {effects->lens->real, framework_.terms->principal},
                                effects->reserved, -1, now);
    for (const auto& [task_id, task] : effects->tasks) {
      ledgers.tasks.settled({framework_.id(), task_id}, now);
      on_launch_refused(task_id, now);
      if (!reconciliation_.forget(task_id)) continue;  // only a driver sees no answer
      host_.deliver(task_failure_event(framework_, task_id, effects->agent, true,
                                       mesos::TaskStatus::REASON_TASK_INVALID,
                                       "The master refused the call: " + text, now));
    }
  }
  offers_.on_master_answer(held.offers, false, now);
}

void OfferAnswers::on_launch_refused(const std::string& task, Time now) {
  const TaskKey key(framework_.id(), task);
  cluster_.ledgers.tasks.refused(key);
  cluster_.ledgers.executors.launch_refused(key, now);
}

// Offers show the real role's hidden reservations as unreserved. A framework without RESERVATION_REFINEMENT
// cannot reserve those, so they are left out once it sends RESERVE.
void OfferAnswers::withhold_hidden_reservations(bool permanently, Time now) {
  FrameworkRecord& record = framework_.record;
  if (record.reserves()) return;
  record.set_reserves(permanently);
  permanently ? record.clear_reserves_until()
              : record.set_reserves_until(epoch_seconds(now + kSecondChanceToReserve));
  framework_.store();
  negotiation_.reconsider();
}

Time OfferAnswers::due() const {
  const FrameworkRecord& record = framework_.record;
  return record.has_reserves_until() ? Time(from_seconds(record.reserves_until())) : Time::max();
}

void OfferAnswers::review(Time now) {
  if (now < due()) return;
  framework_.record.clear_reserves_until();
  negotiation_.reconsider();
}

}  // namespace mpp
