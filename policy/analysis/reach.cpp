#include "policy/analysis/reach.h"

#include <algorithm>

#include "policy/engine/offer_stages.h"
#include "policy/engine/resolve.h"
#include "policy/mesos/roles.h"

namespace mpp {
namespace {

// A text that one of the patterns matches, `wanted` if it can be.
std::string sample_matching(const Patterns& patterns, std::string_view wanted) {
  if (patterns.empty() || any_matches(patterns, wanted)) return std::string(wanted);
  std::string text = patterns.front().is_regex() ? "any" : patterns.front().text();
  if (!patterns.front().matches("**")) std::ranges::replace(text, '?', 'x');
  if (text != "\\*") std::ranges::replace(text, '*', 'x');
  std::erase(text, '\\');
  return text;
}

// A framework that matches the rule, and comes as close to the real role `owner` as the rule lets it.
FrameworkRecord made_up_framework(const Rule& rule, std::string_view owner) {
  using Capability = mesos::FrameworkInfo::Capability;
  const std::string_view name = owner == kDefaultRole ? "any" : owner.substr(owner.rfind('/') + 1);
  FrameworkRecord record;
  mesos::FrameworkInfo& info = *record.mutable_asked()->mutable_framework_info();
  info.set_name(sample_matching(rule.match.name, name));
  info.set_user(sample_matching(rule.match.user, name));
  info.set_principal(sample_matching(rule.match.principal, name));
  for (int type = Capability::UNKNOWN + 1; type < Capability::Type_ARRAYSIZE; ++type) {
    if (Capability::Type_IsValid(type))
      info.add_capabilities()->set_type(static_cast<Capability::Type>(type));
  }
  std::set<std::string> roles{sample_matching(rule.match.role, name)};
  if (owner != kDefaultRole) roles.insert(sample_matching(rule.match.role, owner));
  for (const auto& [asked, target] : rule.role.by_role) {
    if (owner != kDefaultRole && sample_matching(rule.match.role, asked) == asked) roles.insert(asked);
  }
  info.mutable_roles()->Assign(roles.begin(), roles.end());
  return record;
}

}  // namespace

std::map<const Rule*, Reach> Reach::of_rules(const IdleCluster& cluster,
                                             const std::vector<std::shared_ptr<const Terms>>& frameworks,
                                             Time now) {
  constexpr std::size_t kMostKinds = 32;  // agents are counted for so many kinds of framework under a rule
  const Policy& policy = *cluster.policy();
  std::map<const Rule*, Reach> reaches{{&policy.unmatched, Reach(cluster, policy.unmatched, now)}};
  for (const Rule& rule : policy.rules) reaches.emplace(&rule, Reach(cluster, rule, now));
  for (const auto& terms : frameworks) {
    for (const auto& [asked, role] : terms->roles) {
      Reach* reach = find_in(reaches, role.rule);
      if (!reach || reach->samples_.size() == kMostKinds) continue;
      std::vector<const Entry*> entries;
      for (const EntryInForce& in_force : role.entries) entries.push_back(in_force.entry);
      reach->samples_.try_emplace(
          {role.real, std::move(entries), terms->capabilities, role.wishes.groups().SerializeAsString()},
          Sample{terms, &role});
    }
  }
  return reaches;
}

bool Reach::same_frameworks(const Reach& other) const {
  return std::ranges::equal(samples_, other.samples_,
                            [](const auto& own, const auto& others) { return own.first == others.first; });
}

bool Reach::is_offered(const Terms& terms, const RoleTerms& role, const KnownAgent& agent) const {
  OfferCase offer{cluster_.cluster_context(), terms, &role, "", {}, now_, rule_.audit ? &rule_ : nullptr};
  return judge_idle_agent(offer, agent).passes();
}

bool Reach::includes(const KnownAgent& agent) {
  for (const auto& [kind, sample] : samples_) {
    if (is_offered(*sample.terms, *sample.role, agent)) return true;
  }
  if (!samples_.empty()) return false;
  std::set<std::string> owners{std::string(kDefaultRole)};
  for (const mesos::Resource& resource : agent.total_resources()) owners.emplace(owner_of(resource));
  for (const std::string& owner : owners) {
    std::shared_ptr<const Terms>& terms = made_up_[owner];
    if (!terms) terms = resolve_under(cluster_.policy(), rule_, made_up_framework(rule_, owner), now_);
    for (const auto& [asked, role] : terms->roles) {
      if (is_offered(*terms, role, agent)) return true;
    }
  }
  return false;
}

}  // namespace mpp
