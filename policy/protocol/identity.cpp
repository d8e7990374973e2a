#include "policy/protocol/identity.h"

#include <algorithm>

#include "policy/engine/launches/checks.h"

namespace mpp {

std::optional<std::string> claim_identity(FrameworkRecord& record, const FrameworkRecord* known,
                                          const mesos::FrameworkInfo* listed) {
  mesos::FrameworkInfo& info = *record.mutable_asked()->mutable_framework_info();
  if (listed) record.clear_user_unconfirmed();
  if (!known && !listed) {
    if (!info.id().value().empty()) record.set_user_unconfirmed(true);
    return std::nullopt;
  }
  const Peer& peer = record.peer();
  const std::string bound = "Framework " + info.id().value() + " is bound to another ";
  if (known) {
    const auto still_named = [&](const std::string& name) {
      return std::ranges::count(peer.certificate(), name) > 0;
    };
    if (known->peer().listener() != peer.listener()) return bound + "listener of the proxy";
    if (!std::ranges::all_of(known->peer().certificate(), still_named)) return bound + "client certificate";
  }

  // A new master has forgotten the owner, and masters up to 1.8 never compare principals.
  const std::string* owner =
      known ? Applicant{known->asked().framework_info(), known->peer()}.principal() : nullptr;
  if (!owner && listed && listed->has_principal()) owner = &listed->principal();
  const std::string* principal = Applicant{info, peer}.principal();
  if (owner && !principal && peer.opaque_credentials()) {
    info.set_principal(*owner);  // the master compares it with the credentials
  } else if (owner ? !principal || *principal != *owner
                   : known && info.has_principal() && !known->peer().opaque_credentials()) {
    return bound + "principal";
  }

  const mesos::FrameworkInfo& first = listed ? *listed : known->asked().framework_info();
  info.set_user(first.user());
  if (info.checkpoint() != first.checkpoint()) info.set_checkpoint(first.checkpoint());
  return std::nullopt;
}

bool depends_on_id(const Policy& policy) {
  const auto by_id = [](const auto& part) { return !part.match.id.empty(); };
  return std::ranges::any_of(policy.rules, by_id) ||
         std::ranges::any_of(policy.guards, [&](const Guard& guard) {
           return by_id(guard) || std::ranges::any_of(guard.except, by_id);
         });
}

bool depends_on_user(const Policy& policy) {
  const auto by_user = [](const Entry* entry) {
    const auto per_user = [](const Limit& limit) { return limit.scope == Limit::Scope::kUser; };
    return !entry->audit && (!entry->match.user.empty() || governs_launches(*entry) ||
                             std::ranges::any_of(entry->limits, per_user));
  };
  const auto names_user = [](const std::string& target) {
    return target.find("{user}") != std::string::npos;
  };
  const auto maps_by_user = [&](const Rule& rule) {
    return !rule.audit && (names_user(rule.role.all) ||
                           std::ranges::any_of(rule.role.by_role,
                                               [&](const auto& entry) { return names_user(entry.second); }));
  };
  const auto excepts_by_user = [](const Guard& guard) {
    return !guard.audit &&
           std::ranges::any_of(guard.except, [](const Exception& one) { return !one.match.user.empty(); });
  };
  return std::ranges::any_of(entries_of(policy), by_user) ||
         std::ranges::any_of(policy.rules, maps_by_user) ||
         std::ranges::any_of(policy.guards, excepts_by_user);
}

bool rule_rests_on_unconfirmed_user(const FrameworkRecord& record, const Policy& policy,
                                    const RoleTerms& role) {
  if (!record.user_unconfirmed()) return false;
  const Applicant applicant{record.asked().framework_info(), record.peer(), &role.asked};
  for (const Rule& rule : policy.rules) {
    if (rule.audit) continue;
    Match any_user = rule.match;
    any_user.user.clear();
    if (matches(any_user, applicant) != Matched::kNo) return !rule.match.user.empty();
  }
  return false;
}

std::optional<mesos::FrameworkInfo> with_unknown_user(const FrameworkRecord& record, const RoleTerms& role) {
  if (!record.user_unconfirmed()) return std::nullopt;
  const auto forbids_root = [](const EntryInForce& one) {
    return one.entry->container && one.entry->container->forbid_root();
  };
  // A conversion to Docker names the framework's user in the launch, which makes it the true one.
  const auto& rule = role.rule->container;
  if (rule && rule->has_containerizer() && rule->containerizer() == mesos::ContainerInfo::DOCKER &&
      std::ranges::none_of(role.entries, forbids_root)) {
    return std::nullopt;
  }
  mesos::FrameworkInfo info = record.asked().framework_info();
  info.set_user("");
  return info;
}

}  // namespace mpp
