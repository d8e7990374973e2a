#include "policy/engine/resolve.h"

#include <algorithm>
#include <set>
#include <utility>

#include "policy/engine/launches/checks.h"
#include "policy/engine/terms.h"
#include "policy/mesos/roles.h"
#include "policy/text/by_name.h"

namespace mpp {
namespace {

using CapabilityOf = mesos::FrameworkInfo::Capability;

// Where the rules put one asked role.
struct RolePlacement {
  const Rule* rule = nullptr;
  std::string real = {};  // empty if the master is not told of the role
  std::string refusal = {};
  std::vector<const Rule*> audited = {};
};

RolePlacement place_under(const Rule& rule, const Applicant& applicant, bool undecidable = false) {
  const std::string by = rule.name == kUnmatched ? "the policy" : "rule '" + rule.name + "'";
  const MappedRole mapped = applicant.role ? map_role(rule.role, applicant) : MappedRole();
  std::string refusal;
  if (undecidable) {
    refusal = "Refused by " + by + ", which depends on the principal: set it in FrameworkInfo";
  } else if (rule.reject) {
    refusal = "Rejected by " + by + ": " + *rule.reject;
  } else if (!mapped.error.empty()) {
    refusal = "Refused by " + by + ": " + mapped.error;
  } else {
    return {&rule, mapped.real};
  }
  return {.rule = &rule, .refusal = rule.message.empty() ? refusal : refusal + ". " + rule.message};
}

RolePlacement place_role(const Policy& policy, const Applicant& applicant) {
  RuleChoice choice = choose_rule(policy, applicant);
  RolePlacement placement = place_under(*choice.rule, applicant, choice.undecidable);
  placement.audited = std::move(choice.audited);
  return placement;
}

bool is_earlier_rule(const Rule* rule, const Rule* other, const Policy& policy) {
  return rule != &policy.unmatched && (other == &policy.unmatched || std::less()(rule, other));
}

// Mesos caps only the top-level role that has the quota, though it counts the use of those below it.
void add_quota_bounds(const Policy& policy, const std::string& real, std::vector<Bound>& bounds) {
  for (const Quota& quota : policy.quotas) {
    if (quota.limit.empty() || (quota.role != real && !is_ancestor(quota.role, real))) continue;
    bounds.push_back({.quota = &quota, .binds = real.find('/') != std::string::npos});
  }
}

class TermsMaker {
 public:
  TermsMaker(const Policy& policy, const FrameworkRecord& record, Time now, const Rule* forced = nullptr)
      : policy_(policy),
        record_(record),
        info_(record.asked().framework_info()),
        now_(now),
        forced_(forced) {}

  // `rules` are those that give the real roles.
  [[nodiscard]] std::shared_ptr<const Terms> make(std::shared_ptr<const Policy> rules,
                                                  std::shared_ptr<const Policy> policy) const {
    auto made = std::make_shared<Terms>();
    Terms& terms = *made;
    terms.rules = std::move(rules);
    terms.policy = std::move(policy);
    for (const auto& capability : info_.capabilities()) terms.capabilities |= 1U << capability.type();
    if (const std::string* principal = applicant(nullptr).principal()) terms.principal = *principal;
    const auto placements = place_all(terms);
    RoleNames real_roles;
    for (const auto& [asked, placement] : placements) {
      if (!placement.real.empty()) real_roles[asked] = placement.real;
    }
    for (const auto& [asked, placement] : placements) {
      const RoleTerms& role =
          terms.roles.emplace(asked, with_trials(asked, placement, real_roles)).first->second;
      if (!role.lens) continue;
      terms.by_real[role.real].push_back(&role);
      terms.shown_as.emplace(role.real, asked);
    }
    for (const auto& [asked, real] : record_.real_roles()) terms.shown_as.emplace(real, asked);
    for (const auto& [real, asked] : record_.former_roles()) terms.shown_as.emplace(real, asked);
    find_call_limiter(terms);
    std::erase_if(terms.shown_as, [&](const auto& names) {
      const std::string* same_name = find_in(real_roles, names.first);
      return names.first == names.second || (same_name && *same_name == names.first);
    });
    return made;
  }

  [[nodiscard]] RoleTerms with_trials(const std::string& asked, const RolePlacement& placement,
                                      const RoleNames& real_roles) const {
    RoleTerms role = role_terms(asked, placement, real_roles, nullptr);
    for (const Rule* rule : placement.audited) {
      role.trials.push_back(role_terms(asked, place_under(*rule, applicant(&asked)), real_roles, rule));
    }
    for (const Guard& guard : policy_.guards) {
      if (guard.audit && role.lens && in_force(guard, placement)) {
        role.trials.push_back(role_terms(asked, placement, real_roles, &guard));
      }
    }
    if (!role.trials.empty()) add_trial_of_all(role, placement, real_roles);
    std::set<const Entry*> counted;
    for (const RoleTerms& trial : role.trials) {
      for (const EntryInForce& tried : trial.entries) {
        if (!tried.entry->audit || !counted.insert(tried.entry).second) continue;
        for (const Limit& limit : tried.entry->limits)
          role.bounds.push_back({.entry = tried.entry, .limit = &limit, .binds = false});
      }
    }
    return role;
  }

  [[nodiscard]] Applicant applicant(const std::string* role, const std::string* rule = nullptr) const {
    return {info_, record_.peer(), role, rule};
  }

 private:
  // Where more than one audited entry concerns a role, the trial of them all together comes first.
  void add_trial_of_all(RoleTerms& role, const RolePlacement& placement, const RoleNames& real_roles) const {
    const RolePlacement first = placement.audited.empty()
                                    ? placement
                                    : place_under(*placement.audited.front(), applicant(&role.asked));
    RoleTerms together = role_terms(role.asked, first, real_roles, &all_audited());
    if (role.trials.size() > 1 || together.entries != role.trials.front().entries)
      role.trials.insert(role.trials.begin(), std::move(together));
  }

  // A framework that has no role at the master can still send calls.
  void find_call_limiter(Terms& terms) const {
    const auto consider = [&](const Entry& entry) {
      if (entry.calls_per_second &&
          (!terms.call_limiter || entry.calls_per_second < terms.call_limiter->calls_per_second))
        terms.call_limiter = &entry;
    };
    for (const auto& [asked, role] : terms.roles) {
      for (const EntryInForce& one : role.entries) consider(*one.entry);
    }
    if (!terms.by_real.empty()) return;
    consider(*terms.rule);
    for (const Guard& guard : policy_.guards) {
      if (!guard.audit && in_force(guard, {terms.rule})) consider(guard);
    }
  }

  // Also finds the framework's own rule and refusal.
  std::map<std::string, RolePlacement> place_all(Terms& terms) const {
    const auto place = [&](const std::string* asked) {
      RolePlacement placement =
          forced_ ? place_under(*forced_, applicant(asked)) : place_role(policy_, applicant(asked));
      if (terms.rules.get() == &policy_) return placement;
      // All of today's rule applies but its role.
      const RolePlacement former = terms.rules ? place_role(*terms.rules, applicant(asked)) : RolePlacement();
      placement.real = former.real;
      if (!terms.rules || (placement.refusal.empty() && !former.refusal.empty()))
        placement.refusal = "The master has yet to take the roles of rule '" + placement.rule->name + "'";
      return placement;
    };
    std::map<std::string, RolePlacement> placements;
    std::map<std::string, const Rule*> governing;  // by real role
    for (const std::string& asked : roles_of(info_)) {
      const RolePlacement& placement = placements[asked] = place(&asked);
      if (!terms.rule || (placement.refusal.empty() &&
                          (!terms.refusal.empty() || is_earlier_rule(placement.rule, terms.rule, policy_)))) {
        terms.rule = placement.rule;
        terms.refusal = placement.refusal;
      }
      if (!placement.refusal.empty()) continue;
      const Rule*& rule = governing.try_emplace(placement.real, placement.rule).first->second;
      if (is_earlier_rule(placement.rule, rule, policy_)) rule = placement.rule;
    }
    if (placements.empty()) {
      RolePlacement placement = place(nullptr);
      terms.rule = placement.rule;
      terms.refusal = std::move(placement.refusal);
    }
    for (auto& [asked, placement] : placements) {
      const std::string* recorded = find_in(record_.real_roles(), asked);
      if (placement.refusal.empty()) {
        placement.rule = governing.at(placement.real);
      } else if (!terms.refusal.empty() && recorded) {
        placement.real = *recorded;
      }
    }
    return placements;
  }

  [[nodiscard]] bool holds_now(const Schedule& schedule) const {
    return now_ == kAlways ? !schedule.temporary() : schedule.includes(now_);
  }

  // A user that the master has not confirmed may be any.
  [[nodiscard]] Matched guard_matches(const Match& match, const Applicant& who) const {
    if (!record_.user_unconfirmed() || match.user.empty()) return matches(match, who);
    Match any_user = match;
    any_user.user.clear();
    return matches(any_user, who) == Matched::kNo ? Matched::kNo : Matched::kInDoubt;
  }

  // A principal or a user that is in doubt matches a guard, and never an exception.
  [[nodiscard]] std::optional<EntryInForce> in_force(const Guard& guard,
                                                     const RolePlacement& placement) const {
    const Applicant who = applicant(&placement.real, &placement.rule->name);
    if (!holds_now(guard.schedule) || guard_matches(guard.match, who) == Matched::kNo) return std::nullopt;
    EntryInForce entry{&guard};
    for (const Exception& exception : guard.except) {
      if (!holds_now(exception.schedule) || guard_matches(exception.match, who) != Matched::kYes) continue;
      if (exception.task.empty()) return std::nullopt;
      entry.exceptions.push_back(&exception);
    }
    return entry;
  }

  [[nodiscard]] RoleTerms role_terms(const std::string& asked, const RolePlacement& placement,
                                     const RoleNames& real_roles, const Entry* audited) const {
    RoleTerms role{.asked = asked,
                   .real = placement.real,
                   .rule = placement.rule,
                   .refusal = placement.refusal,
                   .wishes = OfferWishes(record_.asked(), asked),
                   .entries = {{placement.rule}},
                   .audited = audited};
    if (real_roles.contains(asked))
      role.lens = std::make_shared<const Lens>(lens_for(asked, real_roles, *role.rule));
    if (role.real.empty()) return role;
    for (const Guard& guard : policy_.guards) {
      if (guard.audit && !is_tried(guard, audited)) continue;
      auto entry = in_force(guard, placement);
      if (!entry) continue;
      role.entries.push_back(std::move(*entry));
      if (role.refusal.empty()) role.refusal = guard.withholds;
    }
    for (const EntryInForce& entry : role.entries) add_keys(entry, role);
    for (const PoolUse& use : role.rule->pools) {
      role.pools.push_back(use);
      if (use.per_task > 0) role.bounds.push_back({.entry = role.rule, .pool = &use});
    }
    add_quota_bounds(policy_, role.real, role.bounds);
    role.limited = std::ranges::any_of(role.bounds, &Bound::binds);
    return role;
  }

  void add_keys(const EntryInForce& in_force, RoleTerms& role) const {
    const Entry& entry = *in_force.entry;
    for (const Limit& limit : entry.limits) role.bounds.push_back({.entry = &entry, .limit = &limit});
    // Spark is such a driver, and takes all the CPUs of an offer for one task.
    if (record_.peer().has_driver_pid() && !has_capability(info_, CapabilityOf::MULTI_ROLE)) {
      lower_bounds(role.largest_offer, entry.tasks.max);
    }
    if (const auto& hold = entry.offers.hold_at_most)
      role.hold_at_most = std::min(*hold, role.hold_at_most.value_or(*hold));
    role.min_refuse = std::max(role.min_refuse, entry.offers.min_refuse.value_or(Duration()));
    role.governs_launches = role.governs_launches || governs_launches(entry);
  }

  [[nodiscard]] Lens lens_for(const std::string& asked, const RoleNames& real_roles, const Rule& rule) const {
    Lens lens{.real = real_roles.at(asked), .shown = asked, .types = rule.offers.resources};
    lens.refinement = has_capability(info_, CapabilityOf::RESERVATION_REFINEMENT);
    // One that cannot be shown a refinement must only see as unreserved what it can truly reserve.
    lens.borrows = lens.refinement || !(record_.reserves() || record_.has_reserves_until());
    for (const std::string& role : rule.reveal) {
      if (is_ancestor(role, lens.real)) lens.visible[role] = role;
    }
    // An ancestor that the framework has asked for too is its own role.
    for (std::size_t slash = asked.find('/'); slash != std::string::npos;
         slash = asked.find('/', slash + 1)) {
      const auto own = real_roles.find(std::string_view(asked).substr(0, slash));
      if (own != real_roles.end() && is_ancestor(own->second, lens.real))
        lens.visible[own->second] = own->first;
    }
    if (asked != kDefaultRole) lens.visible[lens.real] = asked;
    if (!lens.types.empty()) {
      for (const PoolUse& use : rule.pools) lens.types.push_back(use.pool);
    }
    return lens;
  }

  const Policy& policy_;
  const FrameworkRecord& record_;
  const mesos::FrameworkInfo& info_;
  Time now_;
  const Rule* forced_;
};

}  // namespace

std::shared_ptr<const Terms> resolve(const std::shared_ptr<const Policy>& policy,
                                     const FrameworkRecord& record, Time now) {
  return TermsMaker(*policy, record, now).make(policy, policy);
}

std::shared_ptr<const Terms> resolve_former(std::shared_ptr<const Policy> former,
                                            const std::shared_ptr<const Policy>& policy,
                                            const FrameworkRecord& record, Time now) {
  return TermsMaker(*policy, record, now).make(std::move(former), policy);
}

std::shared_ptr<const Terms> resolve_under(const std::shared_ptr<const Policy>& policy, const Rule& rule,
                                           const FrameworkRecord& record, Time now) {
  return TermsMaker(*policy, record, now, &rule).make(policy, policy);
}

std::shared_ptr<const RoleTerms> terms_in(const Terms& terms, const FrameworkRecord& record,
                                          const std::string& real, Time now) {
  if (const RoleTerms* present = terms.for_real(real)) return {std::shared_ptr<void>(), present};
  const TermsMaker maker(*terms.policy, record, now);
  const std::string* former = find_in(record.former_roles(), real);
  const std::string& asked = former ? *former : real;
  RolePlacement placement = place_role(*terms.policy, maker.applicant(&asked));
  placement.real = real;
  return std::make_shared<const RoleTerms>(maker.with_trials(asked, placement, {{asked, real}}));
}

Charges charges_of(const std::shared_ptr<const Terms>& terms, const FrameworkRecord& record,
                   const std::string& real, Time now) {
  const auto role = terms_in(*terms, record, real, now);
  Charges charges{.bounds = role->bounds,
                  .rule = role->rule->name,
                  .asked_role = role->asked,
                  .principal = terms->principal,
                  .user = record.asked().framework_info().user(),
                  .has_taken_agents = record.takes_agents(),
                  .policies = terms};
  if (role->rule->offers.whole_agent) charges.whole_agent.push_back(role->rule);
  for (const RoleTerms& trial : role->trials) {
    if (trial.rule == trial.audited && trial.rule->offers.whole_agent)
      charges.whole_agent.push_back(trial.rule);
  }
  return charges;
}

Charges ungoverned_charges(const std::shared_ptr<const Policy>& policy, const std::string& real) {
  Charges charges{.policies = policy};
  add_quota_bounds(*policy, real, charges.bounds);
  return charges;
}

}  // namespace mpp
