#include "policy/protocol/suppression.h"

#include <algorithm>

#include "policy/mesos/roles.h"

namespace mpp {

Time Suppression::RealRole::earliest_revive() const {
  if (lacks_room) return Time::max();
  if (revive_due) return {};
  return revive_asked ? std::max(paused_until, next_asked_revive) : paused_until;
}

bool Suppression::wants(std::string_view real) const {
  const auto* joined = find_in(framework_.terms->by_real, real);
  return joined && std::ranges::any_of(*joined, [&](const RoleTerms* role) { return wants(*role); });
}

bool Suppression::lacks_room(std::string_view real) const {
  const RealRole* role = find_in(roles_, real);
  return role && role->lacks_room;
}

bool Suppression::suppressed_by_declines(std::string_view real) const {
  if (framework_.master.can(MasterAbilities::Feature::kSuppressedRoles)) return false;
  const RealRole* role = find_in(roles_, real);
  return role && (role->at_master || !wants(real));
}

bool Suppression::may_suppress(const std::string& real) const {
  return !framework_.master.has(MasterAbilities::Defect::kSuppressedRoleChange) ||
         framework_.terms->roles.contains(real);
}

bool Suppression::revive_waits() const {
  return std::ranges::any_of(roles_, [](const auto& entry) { return entry.second.revive_asked; });
}

std::vector<std::string> Suppression::follow(const Terms* old) {
  const Terms& terms = *framework_.terms;
  const auto& recorded = framework_.record.asked().suppressed_roles();
  const auto before = std::exchange(suppressed_, {recorded.begin(), recorded.end()});
  std::erase_if(roles_, [&](const auto& entry) { return !terms.by_real.contains(entry.first); });
  for (const auto& [real, joined] : terms.by_real) {
    RealRole& role = roles_[real];
    if (!wants(real)) role.revive_asked = false;
  }
  std::vector<std::string> woken;
  for (const auto& [asked, role] : terms.roles) {
    if (!old || !wants(role) || (old->roles.contains(asked) && !before.contains(asked))) continue;
    woken.push_back(asked);
    // The master revives a real role that stops being suppressed, but cannot see that one of several asked
    // roles under it does.
    if (terms.by_real.at(role.real).size() > 1) roles_[role.real].revive_asked = true;
  }
  store_waiting_revive();
  return woken;
}

// A REVIVE that waits ends with this session, and a later SUBSCRIBE may lift no filters.
void Suppression::store_waiting_revive() {
  if (framework_.record.revive_owed() || !revive_waits()) return;
  framework_.record.set_revive_owed(true);
  framework_.store();
}

void Suppression::amend(RoleList& roles, const Terms& terms, bool by_framework, Time now) {
  if (!framework_.master.can(MasterAbilities::Feature::kSuppressedRoles)) {  // a SUPPRESS follows
    roles.Clear();
    return in_flight_.clear();
  }
  in_flight_ = {roles.begin(), roles.end()};
  for (auto& [real, role] : roles_) {
    if (!terms.by_real.contains(real) || in_flight_.contains(real)) continue;
    role.revive_asked = role.revive_asked || (by_framework && role.at_master);
    if (role.lacks_room || (role.at_master && now < role.earliest_revive()))
      *roles.Add() = *in_flight_.insert(real).first;
  }
}

void Suppression::confirm(Time now) {
  RoleList revived;
  for (const auto& [real, joined] : framework_.terms->by_real) {
    if (std::exchange(roles_[real].at_master, in_flight_.contains(real)) && !in_flight_.contains(real))
      *revived.Add() = real;
  }
  note_revived(revived, now);
}

void Suppression::note_revived(const RoleList& real_roles, Time now) {
  bool asked = false;
  for (const std::string& real : real_roles) {
    RealRole& role = roles_[real];
    asked = asked || role.revive_asked;
    role.at_master = role.revive_due = role.revive_asked = false;
  }
  // All roles start their wait together, so that their REVIVEs are joined. One that waits already keeps its
  // time.
  for (auto entry = roles_.begin(); asked && entry != roles_.end(); ++entry) {
    const RoleTerms* terms = entry->second.revive_asked ? nullptr : framework_.terms->for_real(entry->first);
    if (terms) entry->second.next_asked_revive = now + terms->min_refuse;
  }
}

Handling Suppression::on_call(mesos::Call& call, std::vector<std::string>& woken, Time now) {
  const Terms& terms = *framework_.terms;
  const bool revive = call.type() == mesos::Call::REVIVE;
  const auto& named = revive ? call.revive().roles() : call.suppress().roles();
  const auto is_own = [&](const std::string& role) { return terms.roles.contains(role); };
  if (!std::ranges::all_of(named, is_own)) return {Answer()};  // a master drops the whole call
  const std::vector<std::string> asked =
      named.empty() ? roles_of(framework_.info()) : std::vector(named.begin(), named.end());

  bool changed = false;
  std::set<std::string> real_roles;
  for (const std::string& name : asked) {
    changed = (revive ? suppressed_.erase(name) > 0 : suppressed_.insert(name).second) || changed;
    if (const RoleTerms& role = terms.roles.find(name)->second; role.admitted()) real_roles.insert(role.real);
  }
  if (changed) {
    framework_.record.mutable_asked()->mutable_suppressed_roles()->Assign(suppressed_.begin(),
                                                                          suppressed_.end());
    framework_.store();
  }
  if (revive) woken = asked;

  std::erase_if(real_roles, [&](const std::string& real) {
    RealRole& role = roles_[real];
    if (!revive && wants(real)) return true;
    role.revive_asked = revive;
    if (!revive) role.at_master = true;
    return revive ? now < role.earliest_revive() : !may_suppress(real);
  });
  if (revive) note_revived({real_roles.begin(), real_roles.end()}, now);
  store_waiting_revive();
  // A driver that has seen offers does not revive again, so the next proxy must not take it for suppressed.
  Handling passed{.durable = revive && changed && !framework_.protocol().client_resubscribes};
  if (named.empty() && real_roles.size() == terms.by_real.size() && terms.refusal.empty()) return passed;
  if (real_roles.empty()) return {Answer()};  // an empty list would mean all
  auto& sent = revive ? *call.mutable_revive()->mutable_roles() : *call.mutable_suppress()->mutable_roles();
  sent.Assign(real_roles.begin(), real_roles.end());
  return passed;
}

bool Suppression::next_call(mesos::Call& call, Time now) {
  for (auto& [real, role] : roles_) {
    if (role.at_master || (!role.lacks_room && wants(real))) continue;
    role.at_master = true;
    if (!may_suppress(real)) continue;
    call.set_type(mesos::Call::SUPPRESS);
    call.mutable_suppress()->add_roles(real);
  }
  if (call.has_suppress()) return true;

  bool filters_remain = false;
  for (auto& [real, role] : roles_) {
    if (!role.needs_revive()) continue;
    if (!wants(real)) {  // it loses its filters when the framework wakes it
      role.revive_due = false;
    } else if (now < role.earliest_revive()) {
      filters_remain = filters_remain || role.revive_due;
    } else {
      call.set_type(mesos::Call::REVIVE);
      call.mutable_revive()->add_roles(real);
    }
  }
  note_revived(call.revive().roles(), now);
  if (FrameworkRecord& record = framework_.record; !filters_remain &&
                                                   std::exchange(lifting_filters_, false) &&
                                                   (record.filtered() || record.revive_owed())) {
    record.clear_filtered();
    if (!revive_waits()) record.clear_revive_owed();
    framework_.store();
  }
  return call.has_revive();
}

Time Suppression::due() const {
  Time earliest = Time::max();
  for (const auto& [real, role] : roles_) {
    const bool awake = !role.lacks_room && wants(real);
    if (!awake && !role.at_master) return {};
    if (awake && role.needs_revive()) earliest = std::min(earliest, role.earliest_revive());
  }
  return earliest;
}

void Suppression::set_lacks_room(const std::string& real, bool lacks_room) {
  RealRole* role = find_in(roles_, real);
  if (role && std::exchange(role->lacks_room, lacks_room) && !lacks_room) role->revive_due = true;
}

void Suppression::revive_all() {
  for (auto& [real, role] : roles_) role.revive_due = true;
  lifting_filters_ = true;
}

void Suppression::pause_revives(const std::string& real, Time until, Time now) {
  RealRole* role = find_in(roles_, real);
  // A REVIVE that waits already keeps its time, or it could wait for ever.
  if (role && !(role->revive_asked && now < role->paused_until))
    role->paused_until = std::max(role->paused_until, until);
}

void Suppression::note_long_filter() {
  lifting_filters_ = false;
  if (framework_.record.filtered()) return;
  framework_.record.set_filtered(true);
  framework_.store();
}

}  // namespace mpp
