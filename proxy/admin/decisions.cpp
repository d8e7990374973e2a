#include "proxy/admin/decisions.h"

#include <fmt/chrono.h>
#include <spdlog/fmt/fmt.h>

#include "policy/cluster/ended_task.h"
#include "policy/cluster/share_label.h"
#include "policy/explain/clipped.h"
#include "policy/explain/limit_rows.h"

namespace mpp {
namespace {

constexpr std::size_t kMostEntries = 100;  // of a framework's roles, or of a task's labels

const char* decision_event(const Finding& finding) {
  switch (finding.kind) {
    case Finding::Kind::kSubscribed:
      return "subscription";
    case Finding::Kind::kRejection:
    case Finding::Kind::kRefusal:
      return "refusal";
    case Finding::Kind::kRewrite:
      return finding.reason == "container" ? "container_rewrite" : nullptr;
    case Finding::Kind::kAudit:
      return "audit";
    case Finding::Kind::kNote:
      return "note";
    case Finding::Kind::kOfferTakenBack:
      return "offer_taken_back";
    case Finding::Kind::kTaskEnded:
      return "task_ended";
    case Finding::Kind::kAuditedOffer:
    case Finding::Kind::kCallDelayed:
    case Finding::Kind::kOfferForwarded:
    case Finding::Kind::kOfferDropped:
      break;
  }
  return nullptr;
}

}  // namespace

report::Decision new_decision(Time now, const char* event, const std::string& policy_hash) {
  const auto millis = std::chrono::floor<std::chrono::milliseconds>(now.time_since_epoch()).count();
  report::Decision decision;
  decision.set_time(fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(millis / 1000), millis % 1000));
  decision.set_event(event);
  decision.set_policy_hash(policy_hash);
  return decision;
}

std::map<std::string, std::string> asked_and_real_roles(const Finding& finding) {
  std::map<std::string, std::string> roles;
  if (finding.terms == nullptr) return roles;
  for (const auto& [asked, role] : finding.terms->roles) {
    if (roles.size() == kMostEntries) break;
    roles[clipped(asked)] = role.lens ? clipped(role.real) : "";
  }
  return roles;
}

std::optional<report::Decision> decision_of(const Finding& finding, Time now) {
  const char* event = decision_event(finding);
  if (event == nullptr) return std::nullopt;
  const Applicant applicant{finding.info(), finding.framework.peer()};
  report::Decision decision = new_decision(now, event, finding.policy.hash);
  decision.set_rule(finding.entry.name);
  if (finding.entry.place.line > 0) decision.set_line(finding.entry.place.line);
  if (!finding.framework_id().empty()) decision.set_framework_id(clipped(finding.framework_id()));
  decision.set_framework(clipped(applicant.info.name()));
  if (const std::string* principal = applicant.principal()) decision.set_principal(clipped(*principal));
  decision.set_source(applicant.peer.source());
  if (!finding.reason.empty()) decision.set_reason(std::string(finding.reason));
  if (!finding.subject.empty()) decision.set_subject(clipped(finding.subject));
  if (!finding.detail.empty()) decision.set_detail(clipped(finding.detail));
  if (finding.kind == Finding::Kind::kRejection) {
    for (const auto& [asked, real] : asked_and_real_roles(finding)) (*decision.mutable_roles())[asked] = real;
  }
  return decision;
}

report::Decision task_end_decision(const EndedTask& ended, const std::string& policy_hash, Time now) {
  const auto& [key, task, state, charges, framework, keeps_shares] = ended;
  report::Decision decision = new_decision(now, "task_end", policy_hash);
  decision.set_framework_id(clipped(key.first));
  decision.set_subject(clipped(key.second));
  decision.set_agent_id(clipped(task.agent_id));
  decision.set_role(clipped(task.footprint->role));
  if (state) decision.set_state(mesos::TaskState_Name(*state));
  if (task.started != Time()) {
    // A task that went missing with its agent is counted until then.
    const Duration ran = std::min(now, task.missing_since) - task.started;
    decision.set_seconds(from_milli(to_milli(std::max(to_seconds(ran), 0.0))));
  }
  if (framework != nullptr) {
    decision.set_framework(clipped(framework->name()));
    decision.set_user(clipped(framework->user()));
    if (framework->has_principal()) decision.set_principal(clipped(framework->principal()));
  }
  if (!charges.rule.empty()) {
    decision.set_rule(charges.rule);
    decision.set_asked_role(clipped(charges.asked_role));
    decision.set_user(clipped(charges.user));
    if (!charges.principal.empty()) decision.set_principal(clipped(charges.principal));
  }
  write_amounts(task.footprint->amounts, *decision.mutable_resources());
  write_amounts(shares_in(task.pool_labels), *decision.mutable_resources());
  if (!task.labels) return decision;
  for (const auto& [name, value] : *task.labels) {
    if (decision.labels().size() == kMostEntries) break;
    decision.mutable_labels()->insert({clipped(name), clipped(value)});
  }
  return decision;
}

}  // namespace mpp
