#include "policy/protocol/framework_registry.h"

#include <algorithm>

#include "policy/archived_messages.h"
#include "policy/engine/resolve.h"

namespace mpp {
namespace {

constexpr std::string_view kFrameworkKeys = "framework/";
constexpr std::string_view kFormerPolicyKeys = "former_policy/";

}  // namespace

TermsChoice choose_terms(const std::shared_ptr<const Policy>& former,
                         const std::shared_ptr<const Policy>& policy, const FrameworkRecord& record,
                         Time now) {
  auto wanted = resolve(policy, record, now);
  const RoleNames roles = wanted->real_roles();
  if (former == policy || roles == RoleNames(record.real_roles().begin(), record.real_roles().end()))
    return {wanted};
  auto held = resolve_former(former, policy, record, now);
  if (held->real_roles() == roles) return {wanted};
  return {held, wanted};
}

void FrameworkRegistry::restore(const Archived& archived, const std::shared_ptr<const Policy>& policy,
                                const PolicyLoader& load) {
  std::map<std::string, std::shared_ptr<const Policy>> policies;
  for (auto entry = archived.lower_bound(kFormerPolicyKeys);
       entry != archived.end() && entry->first.starts_with(kFormerPolicyKeys); ++entry) {
    const std::string& hash = *stored_policies_.insert(entry->first.substr(kFormerPolicyKeys.size())).first;
    if (load) policies[hash] = load(entry->second);
  }
  hash_in_force_ = policy->hash;
  if (!policy->hash.empty()) policies[policy->hash] = policy;
  read_archived<FrameworkRecord>(archived, kFrameworkKeys, [&](std::string_view id, FrameworkRecord record) {
    records_.emplace(id, std::move(record));
  });
  for (const auto& [id, record] : records_) {
    set_terms(id, choose_terms(policies[record.policy_hash()], policy, record, Time()).in_force);
  }
}

std::shared_ptr<const Terms> FrameworkRegistry::terms(std::string_view id) const {
  const InForce* found = find_in(in_force_, id);
  return found ? found->terms : nullptr;
}

void FrameworkRegistry::put(FrameworkRecord& record, std::shared_ptr<const Terms> terms) {
  for (const auto& [asked, real] : record.real_roles()) {
    if (terms->by_real.contains(real)) continue;
    if (real != asked) (*record.mutable_former_roles())[real] = asked;
    former_.note_leaving(record, asked, real);
  }
  const RoleNames real_roles = terms->real_roles();
  *record.mutable_real_roles() = {real_roles.begin(), real_roles.end()};
  record.set_policy_hash(terms->rules ? terms->rules->hash : "");
  if (terms->rules) keep_if_former(*terms->rules);  // a reload may have come while it subscribed

  const std::string& id = record.asked().framework_info().id().value();
  FrameworkRecord& kept = records_[id];
  const bool bounds_change = terms != this->terms(id) || kept.takes_agents() != record.takes_agents();
  kept = record;
  archive_.put(std::string(kFrameworkKeys) + id, record.SerializeAsString());
  if (bounds_change) set_terms(id, std::move(terms));
}

void FrameworkRegistry::set_terms(const std::string& id, std::shared_ptr<const Terms> terms) {
  InForce& in_force = in_force_[id];
  in_force.terms = std::move(terms);
  usage_.reload_bounds(id);
  decltype(in_force.holders) holders;
  for (const auto& [real, joined] : in_force.terms->by_real) holders.push_back(usage_.hold(id, real));
  in_force.holders = std::move(holders);
}

void FrameworkRegistry::erase(const std::string& id) {
  const FrameworkRecord* leaving = record(id);
  if (!leaving) return;
  for (const auto& [asked, real] : leaving->real_roles()) former_.note_leaving(*leaving, asked, real);
  archive_.erase(std::string(kFrameworkKeys) + id);
  in_force_.erase(id);
  const auto removed = records_.extract(id);  // which lives on meanwhile, as `id` may be its own
  usage_.reload_bounds(id);
}

void FrameworkRegistry::replace(const Policy& former, const Policy& next) {
  hash_in_force_ = next.hash;
  const auto is_under_it = [&](const auto& entry) { return entry.second.policy_hash() == former.hash; };
  if (std::ranges::any_of(records_, is_under_it)) keep_if_former(former);
}

void FrameworkRegistry::keep_if_former(const Policy& policy) {
  if (!policy.hash.empty() && policy.hash != hash_in_force_ && stored_policies_.insert(policy.hash).second)
    archive_.put(std::string(kFormerPolicyKeys) + policy.hash, policy.text);
}

void FrameworkRegistry::drop_unused_policies() {
  if (stored_policies_.empty()) return;
  std::set<std::string_view> used;
  for (const auto& [id, record] : records_) used.insert(record.policy_hash());
  std::erase_if(stored_policies_, [&](const std::string& hash) {
    if (!used.contains(hash)) archive_.erase(std::string(kFormerPolicyKeys) + hash);
    return !used.contains(hash);
  });
}

}  // namespace mpp
