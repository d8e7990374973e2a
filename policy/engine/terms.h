#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/cluster/charges.h"
#include "policy/engine/entry_in_force.h"
#include "policy/mesos/offer_wishes.h"
#include "policy/resources/lens.h"
#include "policy/rules/policy.h"

namespace mpp {

using RoleNames = std::map<std::string, std::string, std::less<>>;

// What the policy makes of one role that a framework asks for.
struct RoleTerms {
  std::string asked;
  std::string real;
  const Rule* rule = nullptr;
  std::string refusal;               // why it gets no offers in this role, for its own ears
  std::shared_ptr<const Lens> lens;  // null for a role that is left out of all that the master is told
  OfferWishes wishes;
  std::vector<EntryInForce> entries;  // the rule, and then the guards

  // What those entries come to together.
  std::vector<PoolUse> pools;
  std::vector<Bound> bounds;
  Amounts largest_offer;  // by resource; from `tasks.max`, for a driver that fills whatever it is offered
  std::optional<Duration> hold_at_most;
  Duration min_refuse{};
  bool governs_launches = false;
  bool limited = false;  // one of the bounds binds

  // The terms that it would have with one audited entry switched on, for each that makes a difference.
  // Such a trial keeps the real role in its lens, since that is the one for which the master makes offers.
  std::vector<RoleTerms> trials;
  const Entry* audited = nullptr;  // in a trial

  [[nodiscard]] bool admitted() const { return refusal.empty(); }
  // The name under which it sees the reservations of a real role. Null if it does not, or the rule reveals
  // them.
  [[nodiscard]] const std::string* own_name_for(std::string_view real_role) const;
  [[nodiscard]] bool has_entry(const Entry* entry) const;
};

// What a policy makes of one framework at one time. Terms never change: a new subscription, an
// UPDATE_FRAMEWORK, a reload or the edge of a guard's window makes new ones.
struct Terms {
  Terms() = default;
  Terms(Terms&&) = delete;

  std::shared_ptr<const Policy> policy;  // today's
  // The one whose rules give the real roles: a former one until the master has taken those of today's.
  // Null if there is none to go by, and the framework then gets no offers.
  std::shared_ptr<const Policy> rules;
  const Rule* rule =
      nullptr;          // the earliest that admits one of its roles, or else the first that rejects one
  std::string refusal;  // set if no role is admitted

  std::map<std::string, RoleTerms, std::less<>> roles;  // by asked role
  std::map<std::string, std::vector<const RoleTerms*>, std::less<>>
      by_real;         // several where roles were joined
  RoleNames shown_as;  // real roles of now and before, where the framework knows another name

  const Entry* call_limiter = nullptr;  // of the entries in force, the one with the lowest `calls_per_second`

  std::uint32_t capabilities = 0;  // a bit for each type
  std::string principal;  // which its reservations carry; the master takes a missing one from the credentials

  [[nodiscard]] bool has(mesos::FrameworkInfo::Capability::Type capability) const {
    return (capabilities >> capability & 1U) != 0;
  }
  // The rules admit it, and orders keep the offers of every role from it.
  [[nodiscard]] bool is_held() const;
  // By asked role, those that the master is told of.
  [[nodiscard]] RoleNames real_roles() const;
  // One of the asked roles that come to this real one, admitted if any is. They have the same entries.
  [[nodiscard]] const RoleTerms* for_real(std::string_view real) const;
};

// Takes the place of the audited entry in the trial that switches all of them on at once. A policy file
// cannot use its name.
[[nodiscard]] inline const Entry& all_audited() {
  static const Entry entry{.name = "(all audited)", .audit = true};
  return entry;
}

// Whether `entry` is one that the trial of `audited` switches on.
[[nodiscard]] inline bool is_tried(const Entry& entry, const Entry* audited) {
  return &entry == audited || (entry.audit && audited == &all_audited());
}

// The guard of the order that keeps all offers from this role. Null if none does, or the rules reject it too.
[[nodiscard]] inline const Guard* holding_order(const RoleTerms& role) {
  if (role.admitted()) return nullptr;
  for (const EntryInForce& in_force : role.entries) {
    const auto* guard = in_force.entry->is_guard ? static_cast<const Guard*>(in_force.entry) : nullptr;
    if (guard != nullptr && guard->withholds == role.refusal) return guard;
  }
  return nullptr;
}

}  // namespace mpp
