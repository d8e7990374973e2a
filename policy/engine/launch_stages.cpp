#include "policy/engine/launch_stages.h"

#include <algorithm>

#include "policy/cluster/share_label.h"
#include "policy/engine/launches/changes.h"
#include "policy/engine/launches/checks.h"
#include "policy/engine/launches/stages.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// The refusal of the rule's conversion, or else what the checks say of the changed launch.
std::vector<Decision> objections_to(const Changed& changed, const RoleTerms& role, const Launch& launch) {
  return changed.refusal.passes() ? check_launch(role.entries, launch) : std::vector{changed.refusal};
}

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
  if (Decision decision = reuse_executor(launch); !decision.passes()) return {std::move(decision)};
  if (launch.role.governs_launches) {
    Changed changed = change_launch(launch.role.entries, launch.launch, launch.executor);
    if (auto objections = objections_to(changed, launch.role, launch.launch); !objections.empty())
      return objections;
    launch.changed_by = std::move(changed.by);
    launch.notes = std::move(changed.notes);
  }
  if (Decision decision = bind_executor(launch); !decision.passes()) return {std::move(decision)};
  if (Decision decision = bind_tasks(launch); !decision.passes()) return {std::move(decision)};
  return {};
}

void audit_launch(const RoleTerms& role, const Launch& launch, const OnAuditedLaunch& tell) {
  for (const RoleTerms& trial : role.trials) {
    if (!trial.admitted() || !trial.governs_launches) continue;
    const LaunchCopy copy(launch);
    ExecutorRecord unused;
    const Changed changed = change_launch(trial.entries, copy.launch, unused);
    std::vector<Decision> objections = objections_to(changed, trial, copy.launch);
    // What an enforced entry refuses anyway is no finding.
    std::erase_if(objections, [&](const Decision& objection) { return role.has_entry(objection.entry); });
    if (!objections.empty()) {
      Decision all = objections.front();
      all.text = words::join(objections, "; ", &Decision::text);
      tell(*trial.audited, all);
    } else if (std::ranges::any_of(changed.by,
                                   [&](const Entry* entry) { return is_tried(*entry, trial.audited); })) {
      tell(*trial.audited, {});
    }
  }
}

void audit_limits(const Usage& usage, const std::string& framework_id, const KnownTask& task,
                  const OnAuditedLaunch& tell) {
  const Footprint& footprint = *task.footprint;
  const Amounts shares = shares_in(task.pool_labels);
  const Usage::Holder& holder = usage.holders().at({framework_id, footprint.role});
  for (std::size_t index = 0; index < holder.accounts.size(); ++index) {
    const Bound& bound = holder.charges.bounds[index];
    for (const auto& [name, most] : usage.most(bound)) {
      const Milli used = amount_in(holder.accounts[index]->used, name);
      const bool takes_some = footprint.amounts.contains(name) || shares.contains(name) || name == kTaskCount;
      if (!bound.audited() || used <= most || !takes_some) continue;
      tell(*bound.entry, {.reason = Reason::kLimit,
                          .text = "it brings use to " + milli_text(used) + ' ' + name + ", and " +
                                  bound.text() + " would allow " + milli_text(most)});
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
