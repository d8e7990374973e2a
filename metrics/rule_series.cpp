// The series that are labelled by rule or guard.

#include <set>

#include "metrics/metrics.h"
#include "policy/protocol/governor.h"

namespace mpp {
namespace {

WordCounts zero_reasons(ReasonRow::Kind kind) {
  WordCounts counts;
  for (const ReasonRow& row : reasons()) {
    if (row.kind == kind) counts[row.name] = 0;
  }
  return counts;
}

WordCounts zero_audit_kinds() {
  WordCounts counts = zero_counts({kAuditOfRole, kAuditOfLimits, kAuditOfRunTime, kAuditOfReclaim});
  for (const ReasonRow& row : reasons()) counts[row.audit_kind] = 0;
  counts.erase("");
  return counts;
}

struct Shown {
  const Entry* entry = nullptr;
  std::size_t frameworks = 0;
  std::size_t starved = 0;
};

// Today's rules and guards, and the rules of earlier policies that still govern a framework.
std::map<std::string_view, Shown> shown_entries(const Policy& policy, const Governor* governor, Time now) {
  std::map<std::string_view, Shown> shown;
  const auto show = [&](const Entry& entry) -> Shown& {
    return shown.try_emplace(entry.name, Shown{&entry}).first->second;
  };
  for (const Entry* entry : entries_of(policy)) show(*entry);
  show(policy.unmatched);
  if (governor == nullptr) return shown;
  for (const auto& [id, session] : governor->sessions()) {
    std::set<const Entry*> entries{session->terms()->rule};
    for (const auto& [asked, role] : session->terms()->roles) {
      for (const EntryInForce& in_force : role.entries) entries.insert(in_force.entry);
      for (const RoleTerms& trial : role.trials) entries.insert(trial.audited);
    }
    const bool starved = session->starved(now);
    for (const Entry* entry : entries) {
      Shown& counted = show(*entry);
      ++counted.frameworks;
      counted.starved += starved && entry == session->terms()->rule;
    }
  }
  return shown;
}

}  // namespace

struct Metrics::EntryCounts {
  std::weak_ptr<const Policy> policy;  // the last that had an entry of this name
  std::uint64_t forwarded = 0;
  std::uint64_t dropped = 0;
  std::map<Finding::Kind, WordCounts> by_reason = {
      {Finding::Kind::kOfferDropped, zero_reasons(ReasonRow::Kind::kDrop)},
      {Finding::Kind::kRewrite, zero_counts({"redaction", "role", "container"})},
      {Finding::Kind::kCallDelayed, zero_counts({"calls_per_second", "rate_limits"})},
      {Finding::Kind::kRefusal, zero_reasons(ReasonRow::Kind::kRefusal)},
      {Finding::Kind::kAudit, zero_audit_kinds()}};
  std::map<std::string, std::uint64_t> failures;  // by the constraint's text
};

Metrics::EntryCounts& Metrics::counts_of(const Entry& entry) const {
  if (!last_ || last_->first != entry.name) {
    const auto [named, fresh] = counts_.try_emplace(entry.name);
    if (fresh) named->second = std::make_shared<EntryCounts>();
    last_ = &*named;
  }
  return *last_->second;
}

void Metrics::set_policy(std::shared_ptr<const Policy> policy) {
  std::vector<const Entry*> entries = entries_of(*policy);
  entries.push_back(&policy->unmatched);
  last_ = nullptr;
  std::erase_if(counts_, [](const auto& named) { return named.second->policy.expired(); });
  for (const Entry* entry : entries) {
    EntryCounts& counts = counts_of(*entry);
    counts.policy = policy;
    std::map<std::string, std::uint64_t> failures;
    for (const Constraint& constraint : entry->constraints)
      failures[constraint.text] = counts.failures[constraint.text];
    counts.failures = std::move(failures);
  }
  policy_ = std::move(policy);
  eligible_ = {};
}

void Metrics::report(const Finding& finding) {
  EntryCounts& counts = counts_of(finding.entry);
  using enum Finding::Kind;
  if (finding.kind == kOfferForwarded) return void(++counts.forwarded);
  if (finding.kind == kOfferDropped) ++counts_of(finding.rule).dropped;
  const Finding::Kind kind = finding.kind == kRejection      ? kRefusal
                             : finding.kind == kAuditedOffer ? kAudit
                                                             : finding.kind;
  ++counts.by_reason[kind][finding.reason];
  if (finding.constraint) ++counts.failures[finding.constraint->text];
}

Job Metrics::survey(const Governor& governor, Time now) {
  co_yield find_starved_frameworks(governor, now);
  if (governor.view().known()) co_yield eligible_.count(governor, now);
}

void Metrics::expose_rules(Exposition& out, const Governor* governor, Time now) const {
  const auto entries = shown_entries(*policy_, governor, now);
  const auto add_words = [&](std::string_view label, Finding::Kind kind) {
    for (const auto& [name, shown] : entries) {
      for (const auto& [word, count] : counts_of(*shown.entry).by_reason[kind])
        out.add({{"rule", name}, {label, word}}, count);
    }
  };

  out.gauge("frameworks", "Subscribed frameworks to which the rule or guard applies in some role.");
  for (const auto& [name, shown] : entries) out.add({{"rule", name}}, shown.frameworks);
  out.gauge("starved_frameworks",
            "Frameworks that want offers, and that the policy allowed none for a minute.");
  for (const auto& [name, shown] : entries) out.add({{"rule", name}}, shown.starved);
  out.gauge("eligible_agents", "Agents that the rule's frameworks are offered when those agents are idle.");
  if (governor != nullptr && governor->view().known()) {
    for (const auto& [name, agents] : eligible_.counts()) out.add({{"rule", name}}, agents);
  }

  out.counter("offers_total", "Offers from the master.");
  for (const auto& [name, shown] : entries) {
    out.add({{"rule", name}, {"outcome", "forwarded"}}, counts_of(*shown.entry).forwarded);
    out.add({{"rule", name}, {"outcome", "dropped"}}, counts_of(*shown.entry).dropped);
  }
  out.counter("dropped_offers_total", "Offers that the proxy declined, by cause.");
  add_words("reason", Finding::Kind::kOfferDropped);
  out.counter("offers_taken_back_total",
              "Offers that the proxy rescinded because a framework held them too long.");
  for (const auto& [name, shown] : entries)
    out.add({{"rule", name}}, counts_of(*shown.entry).by_reason[Finding::Kind::kOfferTakenBack][""]);
  out.counter("constraint_failures_total", "Offers for which this was the first constraint to fail.");
  for (const auto& [name, shown] : entries) {
    for (const auto& [text, count] : counts_of(*shown.entry).failures)
      out.add({{"rule", name}, {"constraint", text}}, count);
  }
  out.counter("rewrites_total", "Messages that the proxy changed.");
  add_words("kind", Finding::Kind::kRewrite);
  out.counter("calls_delayed_total", "Calls that waited for calls_per_second or the master's --rate_limits.");
  add_words("reason", Finding::Kind::kCallDelayed);
  out.counter("refusals_total", "Subscriptions, launches and other requests that the proxy refused.");
  add_words("reason", Finding::Kind::kRefusal);
  out.counter("audit_findings_total", "What a rule or guard in audit mode would have done.");
  add_words("kind", Finding::Kind::kAudit);
}

}  // namespace mpp
