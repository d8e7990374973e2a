#include "policy/protocol/negotiation.h"

#include <re2/re2.h>

#include <algorithm>

#include "policy/engine/dependence.h"
#include "policy/engine/resolve.h"
#include "policy/mesos/roles.h"
#include "policy/mesos/validation.h"
#include "policy/protocol/identity.h"
#include "policy/protocol/real_calls.h"

namespace mpp {
namespace {

using MasterFeature = MasterAbilities::Feature;

// Reads from a master's refusal of an UPDATE_FRAMEWORK how its FrameworkInfo differs from `known`. The text
// names one field at a time, and never a principal.
std::optional<mesos::FrameworkInfo> kept_by_master(const std::string& text, mesos::FrameworkInfo known,
                                                   const mesos::FrameworkInfo& sent) {
  static const RE2 form(
      R"((?s)[^']*Updating 'FrameworkInfo\.(user|checkpoint)' is unsupported; attempted to update from '(.*))",
      RE2::Latin1);
  std::string field, values;
  if (!RE2::FullMatch(text, form, &field, &values)) return std::nullopt;
  if (field == "checkpoint") {
    if (known.checkpoint() != sent.checkpoint()) return std::nullopt;
    known.set_checkpoint(!sent.checkpoint());
    return known;
  }
  const std::string tail = "' to '" + sent.user() + '\'';
  if (!values.ends_with(tail)) return std::nullopt;
  values.resize(values.size() - tail.size());
  if (values == known.user()) return std::nullopt;
  known.set_user(values);
  return known;
}

// Whether the framework asks for a role that it had before, and each such role keeps its real role.
bool keeps_recorded_roles(const Terms& terms, const FrameworkRecord& record) {
  bool any = false;
  for (const auto& [asked, real] : terms.real_roles()) {
    const std::string* recorded = find_in(record.real_roles(), asked);
    if (recorded && *recorded != real) return false;
    any = any || recorded;
  }
  return any;
}

}  // namespace

std::optional<std::string> Negotiation::open(const mesos::Call::Subscribe& subscribe, const Peer& peer,
                                             Time now) {
  const std::string& id = subscribe.framework_info().id().value();
  const FrameworkRecord* known = framework_.registry.record(id);
  const auto* listed = view().framework(id);
  FrameworkRecord& record = framework_.record;
  if (known) record = *known;
  record.clear_left_at();
  *record.mutable_peer() = peer;
  *record.mutable_asked() = subscribe;
  record.mutable_asked()->mutable_unknown_fields()->Clear();
  std::optional<std::string> wrong_owner =
      claim_identity(record, known, listed ? &listed->framework_info() : nullptr);

  revision_ = in_force_.revision();
  const bool same_user = known && known->asked().framework_info().user() == framework_.info().user();
  TermsChoice choice = choose_terms(same_user ? framework_.registry.terms(id)->rules : nullptr,
                                    in_force_.policy(), record, now);
  // A SUBSCRIBE whose roles the master refuses is fatal, and an UPDATE_FRAMEWORK is not.
  if (choice.proposed &&
      (!choice.proposed->refusal.empty() || !keeps_recorded_roles(*choice.in_force, record))) {
    choice = {choice.proposed};
  }
  framework_.terms = std::move(choice.in_force);
  wanted_terms_ = std::move(choice.proposed);

  const std::optional<std::string> invalid = subscription_error(subscribe);
  if (const auto& error = invalid ? invalid : wrong_owner) {
    framework_.report(Finding::Kind::kRejection, nullptr,
                      {.reason = name_of(invalid ? Reason::kInvalid : Reason::kIdentity), .detail = *error});
    return error;
  }
  if (wanted_terms_ || framework_.terms->refusal.empty()) return std::nullopt;
  framework_.announce();
  return framework_.terms->refusal;
}

void Negotiation::resume(const FrameworkRecord& record, Time now) {
  framework_.record = record;
  framework_.record.clear_left_at();
  on_grace_ = resumed_ = true;
  revision_ = in_force_.revision();
  const auto known = framework_.registry.terms(framework_.id());
  TermsChoice choice =
      choose_terms(known ? known->rules : nullptr, in_force_.policy(), framework_.record, now);
  framework_.terms = std::move(choice.in_force);
  wanted_terms_ = std::move(choice.proposed);
}

mesos::Call::Subscribe Negotiation::subscription(const MasterAbilities& master, bool leaving, Time now) {
  framework_.master = master;
  // Without UPDATE_FRAMEWORK, the scheduler's own SUBSCRIBE is the one chance to change its roles.
  const bool is_own = !framework_.registered && !resumed_;
  if (wanted_terms_ && !master.can(MasterFeature::kUpdateFramework) && is_own)
    subscribe_under(wanted_terms_, now);
  const Terms& terms = *framework_.terms;
  mesos::Call::Subscribe real = real_subscription(framework_.record.asked(), terms, {});
  pushdown_ = {};
  if (leaving) update_ = std::make_unique<Update>(Update{Update::Author::kDeparture});
  if (!leaving) raise_timeout(*real.mutable_framework_info());
  const bool roles_abort = master.has(MasterAbilities::Defect::kSuppressedRoleChange);
  const bool metrics_abort = master.has(MasterAbilities::Defect::kPrincipalMetrics) && is_own &&
                             !framework_.protocol().client_resubscribes &&
                             framework_.record.peer().has_principal();
  if (framework_.id().empty() || !(roles_abort || metrics_abort)) {
    detour_ = {};
  } else {
    detour_.divert(real, roles_at_master(), roles_of(framework_.info()), metrics_abort);
  }
  if (leaving) return real;
  // New roles and the pushdown follow in an UPDATE_FRAMEWORK, which the master can refuse without harm.
  // Until then it is to make no offers.
  master_takes_pushdown_ = in_force_.options().pushdown && master.can(MasterFeature::kOfferConstraints);
  if ((wanted_terms_ && master.can(MasterFeature::kUpdateFramework)) || !wanted_pushdown(terms).empty()) {
    real.clear_suppressed_roles();
    for (const auto& [name, joined] : terms.by_real) real.add_suppressed_roles(name);
  }
  return real;
}

// The roles in the view and in the record. The framework may since have subscribed directly in others.
std::set<std::string> Negotiation::roles_at_master() const {
  const auto* listed = view().known() ? view().framework(framework_.id()) : nullptr;
  const std::vector<std::string> there =
      listed ? roles_of(listed->framework_info()) : std::vector<std::string>();
  std::set<std::string> roles(there.begin(), there.end());
  for (const auto& [asked, real] : framework_.record.real_roles()) roles.insert(real);
  return roles;
}

bool Negotiation::subscribe_again(bool subscribed, Time now) {
  if (detour_.on_answer(subscribed)) return true;
  if (subscribed || update_) return false;
  auto todays = resolve(in_force_.policy(), framework_.record, now);
  if (!todays->refusal.empty() || todays->real_roles() == framework_.terms->real_roles()) return false;
  subscribe_under(std::move(todays), now);
  return true;
}

// For terms whose roles the next SUBSCRIBE brings.
void Negotiation::subscribe_under(std::shared_ptr<const Terms> terms, Time now) {
  wanted_terms_.reset();
  refusal_.clear();
  reconsider();  // which stores the terms, once the master has taken them
  const std::shared_ptr<const Terms> old = std::exchange(framework_.terms, std::move(terms));
  on_terms_(*old, now);
}

void Negotiation::raise_timeout(mesos::FrameworkInfo& info) {
  const double grace = to_seconds(in_force_.options().failover_grace);
  if (info.failover_timeout() >= grace) return;
  info.set_failover_timeout(grace);
  on_grace_ = true;
}

bool Negotiation::on_subscribed(const mesos::Event::Subscribed& subscribed) {
  // The master may have kept another user for this id. Without the view only its answer to an update
  // tells, and that goes out ahead of the framework's first call.
  if (!framework_.registered && !framework_.id().empty() &&
      !(view().known() && view().framework(framework_.id())) && depends_on_user(*in_force_.policy())) {
    update_due_ = true;
  }
  ask_for_user();
  if (framework_.id().empty() && depends_on_id(*in_force_.policy())) reconsider();
  // This may be a newer master, or one with other ACLs.
  if (!std::exchange(refusal_, {}).empty()) reconsider();
  *framework_.record.mutable_asked()->mutable_framework_info()->mutable_id() = subscribed.framework_id();
  if (const MasterAbilities told(subscribed.master_info().version()); told.known()) framework_.master = told;
  master_takes_pushdown_ = in_force_.options().pushdown && master().can(MasterFeature::kOfferConstraints);
  return std::exchange(update_, nullptr) != nullptr;
}

void Negotiation::stream_lost(bool catch_up, Time now) {
  // A driver does not learn that the stream was lost, and assumes that its UPDATE_FRAMEWORK took effect.
  const std::unique_ptr<Update> proposal = std::move(update_);
  if (catch_up && proposal && proposal->author == Update::Author::kFramework) take_asked(*proposal, now);
  update_due_ = false;
}

bool Negotiation::reconsidering() const {
  return revision_ == 0 || (framework_.record.user_unconfirmed() && view().known() &&
                            view().framework(framework_.id()) != nullptr);
}

// A master refuses an update that has another user than its own.
void Negotiation::ask_for_user() {
  update_due_ = update_due_ || (framework_.record.user_unconfirmed() && depends_on_user(*in_force_.policy()));
}

void Negotiation::confirm_user() {
  if (!framework_.record.user_unconfirmed()) return;
  framework_.record.clear_user_unconfirmed();
  reconsider();  // which stores it
}

void Negotiation::learn(const mesos::FrameworkInfo& at_master) {
  mesos::FrameworkInfo& own = *framework_.record.mutable_asked()->mutable_framework_info();
  // Terms that were resolved for another user or principal must not be kept as the former ones.
  wrong_identity_ = wrong_identity_ || own.user() != at_master.user() ||
                    (at_master.has_principal() && !own.has_principal() &&
                     at_master.principal() != framework_.record.peer().principal());
  own.set_user(at_master.user());
  if (own.checkpoint() != at_master.checkpoint()) own.set_checkpoint(at_master.checkpoint());
  // The master has filled it in from the credentials.
  if (at_master.has_principal()) own.set_principal(at_master.principal());
  framework_.store();
  reconsider();
}

void Negotiation::refresh(Time now) {
  if (update_) return;
  if (const auto* listed = view().known() ? view().framework(framework_.id()) : nullptr) {
    const mesos::FrameworkInfo& kept = listed->framework_info();
    const mesos::FrameworkInfo& own = framework_.info();
    if (kept.user() != own.user() || kept.checkpoint() != own.checkpoint() ||
        (kept.has_principal() && !own.has_principal())) {
      learn(kept);
    }
    confirm_user();
  }
  if (revision_ != in_force_.revision()) {
    revision_ = in_force_.revision();
    const bool new_policy = framework_.terms->policy != in_force_.policy();
    TermsChoice choice =
        choose_terms(std::exchange(wrong_identity_, false) ? nullptr : framework_.terms->rules,
                     in_force_.policy(), framework_.record, now);
    if (new_policy || !choice.proposed) refusal_.clear();
    if (new_policy) pushdown_refused_ = false;
    wanted_terms_ = refusal_.empty() ? std::move(choice.proposed) : nullptr;
    adopt(std::move(choice.in_force), now);
    ask_for_user();
  }
  if (wanted_terms_ && !master().can(MasterFeature::kUpdateFramework)) {
    refuse_roles(master().lacks(MasterFeature::kUpdateFramework) +
                 ", so the roles change when the scheduler next subscribes");
  }
  update_due_ = update_due_ || wanted_terms_ || wanted_pushdown(*framework_.terms) != pushdown_;
}

void Negotiation::adopt(std::shared_ptr<const Terms> terms, Time now) {
  const std::shared_ptr<const Terms> old = std::exchange(framework_.terms, std::move(terms));
  framework_.store();
  on_terms_(*old, now);
  if (!wanted_terms_) framework_.announce();
}

Pushdown Negotiation::wanted_pushdown(const Terms& terms) const {
  return master_takes_pushdown_ && !pushdown_refused_ ? in_force_.pushdown(terms) : Pushdown();
}

void Negotiation::propose(mesos::Call& call, Update proposal) {
  mesos::Call::Subscribe real = real_subscription(proposal.asked, *proposal.terms, proposal.pushdown);
  if (proposal.author != Update::Author::kDeparture) raise_timeout(*real.mutable_framework_info());
  call.set_type(mesos::Call::UPDATE_FRAMEWORK);
  mesos::Call::UpdateFramework& update = *call.mutable_update_framework();
  *update.mutable_framework_info() = real.framework_info();
  *update.mutable_suppressed_roles() = real.suppressed_roles();
  update.clear_offer_constraints();
  if (real.has_offer_constraints()) *update.mutable_offer_constraints() = real.offer_constraints();
  update_ = std::make_unique<Update>(std::move(proposal));
}

bool Negotiation::next_update(mesos::Call& call, bool leaving) {
  if (!std::exchange(update_due_, false) || !master().can(MasterFeature::kUpdateFramework)) return false;
  if (leaving) {
    propose(call, {Update::Author::kDeparture, framework_.record.asked(), framework_.terms});
  } else {
    const std::shared_ptr<const Terms>& terms = wanted_terms_ ? wanted_terms_ : framework_.terms;
    propose(call, {Update::Author::kProxy, framework_.record.asked(), terms, wanted_pushdown(*terms)});
  }
  return true;
}

std::optional<Answer> Negotiation::on_update_framework(mesos::Call& call, Time now) {
  refresh(now);
  FrameworkRecord next = framework_.record;
  mesos::Call::Subscribe& asked = *next.mutable_asked();
  const mesos::Call::UpdateFramework& update = call.update_framework();
  *asked.mutable_framework_info() = update.framework_info();
  *asked.mutable_suppressed_roles() = update.suppressed_roles();
  *asked.mutable_offer_constraints() = update.offer_constraints();
  if (auto error = subscription_error(asked))
    return Answer{400, "FrameworkInfo update is not valid: " + *error};
  const mesos::FrameworkInfo& info = framework_.info();
  if (info.has_principal() && !update.framework_info().has_principal() &&
      info.principal() == next.peer().principal()) {
    asked.mutable_framework_info()->set_principal(info.principal());
  }

  // Only rules and a pushdown that the master has taken before go along, so that a refusal, which ends a
  // driver, is never the proxy's doing.
  const Terms& before = *framework_.terms;
  auto terms = resolve_former(before.rules, in_force_.policy(), next, now);
  // One that a reload has rejected may go on in the roles that it has.
  if (!terms->refusal.empty() && (before.refusal.empty() || terms->by_real.empty())) {
    framework_.report(Finding::Kind::kRefusal, nullptr,
                      {.reason = name_of(Reason::kUpdate), .detail = terms->refusal});
    return Answer{403, terms->refusal};
  }
  Pushdown pushdown = pushdown_;
  std::erase_if(pushdown, [&](const auto& entry) {
    const RoleTerms* was = before.for_real(entry.first);
    const RoleTerms* is = terms->for_real(entry.first);
    return !was || !is || was->entries != is->entries;
  });
  propose(call, {Update::Author::kFramework, std::move(asked), std::move(terms), std::move(pushdown)});
  return std::nullopt;
}

void Negotiation::take_asked(Update& proposal, Time now) {
  const bool other_roles = proposal.terms->real_roles() != framework_.terms->real_roles();
  *framework_.record.mutable_asked() = std::move(proposal.asked);
  wanted_terms_.reset();
  adopt(proposal.terms, now);
  if (framework_.terms->rules == in_force_.policy()) return;
  if (other_roles) refusal_.clear();  // it may have left the role that the master refused
  reconsider();
}

Negotiation::Outcome Negotiation::on_answer(bool taken, const std::string& text, Time now) {
  const std::unique_ptr<Update> proposal = std::move(update_);
  if (!taken) {
    on_refusal(*proposal, text);
    return Outcome::kRefused;
  }
  if (proposal->author == Update::Author::kDeparture) return Outcome::kTimeoutRestored;
  pushdown_ = proposal->pushdown;
  confirm_user();
  if (proposal->author == Update::Author::kFramework) take_asked(*proposal, now);
  if (proposal->terms == wanted_terms_) adopt(std::exchange(wanted_terms_, nullptr), now);
  return Outcome::kTaken;
}

void Negotiation::on_refusal(const Update& proposal, const std::string& text) {
  const bool own = proposal.author != Update::Author::kFramework;
  const mesos::FrameworkInfo& info = framework_.info();
  if (const auto kept = kept_by_master(text, info, proposal.asked.framework_info())) {
    learn(*kept);
    update_due_ = update_due_ || own;
  } else if (own && text.find("Changing framework's principal") != std::string::npos &&
             !info.has_principal() && framework_.record.peer().has_principal()) {
    // A master that authenticates has filled it in, and wants it repeated.
    mesos::FrameworkInfo filled = info;
    filled.set_principal(framework_.record.peer().principal());
    learn(filled);
    update_due_ = true;
  } else if (own && !pushdown_refused_ && !proposal.pushdown.empty()) {
    pushdown_refused_ = true;
  } else if (proposal.author == Update::Author::kProxy && wanted_terms_) {
    refuse_roles(text.empty() ? "The master gave no reason" : text);
  } else if (proposal.author == Update::Author::kProxy) {
    master_takes_pushdown_ = false;  // it takes no update at all, so none is tried in vain
    pushdown_ = {};
  }
}

void Negotiation::refuse_roles(const std::string& reason) {
  wanted_terms_.reset();
  refusal_ = reason;
  pushdown_refused_ = false;
  ask_for_user();
  framework_.report(
      Finding::Kind::kRefusal, nullptr,
      {.reason = name_of(Reason::kUpdate), .detail = "the master has not taken the new roles: " + refusal_});
}

bool Negotiation::up_to_date() const {
  return framework_.terms->rules == in_force_.policy() && !wanted_terms_;
}

}  // namespace mpp
