#include "policy/engine/launch_stages.h"

#include <algorithm>

#include "policy/engine/launches/binding.h"
#include "policy/engine/launches/changes.h"
#include "policy/engine/launches/checks.h"
#include "policy/engine/launches/executor_reuse.h"
#include "policy/engine/terms.h"

namespace mpp {
namespace {

using Objections = std::vector<Decision>;

template <Decision (*kStage)(LaunchCase&)>
Objections at_most_one(LaunchCase& launch) {
  Decision decision = kStage(launch);
  return decision.passes() ? Objections() : Objections{std::move(decision)};
}

Decision apply_changes(LaunchCase& launch) {
  if (!launch.role.governs_launches) return {};
  Changed changed = change_launch(launch.role.entries, launch.launch, launch.executor);
  launch.changed_by = std::move(changed.by);
  launch.notes = std::move(changed.notes);
  return std::move(changed.refusal);
}

Objections apply_checks(LaunchCase& launch) {
  return launch.role.governs_launches ? check_launch(launch.role.entries, launch.launch) : Objections();
}

constexpr Objections (*kLaunchStages[])(LaunchCase&) = {
    at_most_one<reuse_executor>, at_most_one<apply_changes>, apply_checks,
    at_most_one<bind_executor>,  at_most_one<bind_tasks>,
};

// A launch that owns its messages.
class LaunchCopy {
 public:
  explicit LaunchCopy(const Launch& original) : launch(original) {
    for (const mesos::TaskInfo* task : original.tasks) tasks_.push_back(&(*messages_.Add() = *task));
    launch.tasks = tasks_;
    if (original.executor)
      launch.executor = original.group ? &(executor_ = *original.executor) : tasks_[0]->mutable_executor();
  }
  LaunchCopy(LaunchCopy&&) = delete;

  Launch launch;

 private:
  google::protobuf::RepeatedPtrField<mesos::TaskInfo> messages_;
  mesos::ExecutorInfo executor_;
  std::vector<mesos::TaskInfo*> tasks_;
};

}  // namespace

std::vector<Decision> judge_launch(LaunchCase& launch) {
  for (const auto stage : kLaunchStages) {
    if (Objections objections = stage(launch); !objections.empty()) return objections;
  }
  return {};
}

void audit_launch(const RoleTerms& role, const Launch& launch, const OnAuditedLaunch& tell) {
  for (const RoleTerms& trial : role.trials) {
    if (!trial.admitted() || !trial.governs_launches) continue;
    const LaunchCopy copy(launch);
    ExecutorRecord unused;
    Changed changed = change_launch(trial.entries, copy.launch, unused);
    Objections objections =
        changed.refusal.passes() ? check_launch(trial.entries, copy.launch) : Objections{changed.refusal};
    // What an enforced entry refuses anyway is no finding.
    std::erase_if(objections, [&](const Decision& objection) { return role.has_entry(objection.entry); });
    if (!objections.empty()) {
      Decision all = objections.front();
      for (std::size_t index = 1; index < objections.size(); ++index)
        all.text += "; " + objections[index].text;
      tell(*trial.audited, all);
    } else if (std::ranges::any_of(changed.by,
                                   [&](const Entry* entry) { return is_tried(*entry, trial.audited); })) {
      tell(*trial.audited, {});
    }
  }
}

std::string refusal_text(const std::vector<Decision>& objections, const Rule& rule) {
  const auto entry_at = [&](std::size_t index) {
    return objections[index].entry ? objections[index].entry : &rule;
  };
  std::string text;
  for (std::size_t index = 0; index < objections.size(); ++index) {
    const Entry& entry = *entry_at(index);
    if (index > 0 && entry_at(index - 1) == &entry) {
      text += "; ";
    } else if (entry.name == kUnmatched) {
      text += "Refused: ";
    } else {
      text += std::string(index > 0 ? ". " : "") + "Refused by " + kind_of(entry) + " '" + entry.name + "': ";
    }
    text += objections[index].text;
    const bool last_of_entry = index + 1 == objections.size() || entry_at(index + 1) != &entry;
    if (last_of_entry && !entry.message.empty()) text += ". " + entry.message;
  }
  return text;
}

}  // namespace mpp
