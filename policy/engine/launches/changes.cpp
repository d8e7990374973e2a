#include "policy/engine/launches/changes.h"

#include <algorithm>

#include "policy/engine/launches/checks.h"
#include "policy/engine/launches/settings.h"
#include "policy/engine/launches/variables.h"
#include "policy/mesos/commands.h"
#include "policy/rules/conversion.h"

namespace mpp {
namespace {

bool converts(const Entry& rule) {
  return rule.container && (rule.container->has_containerizer() || rule.container->has_image());
}

bool changes_launches(const EntryInForce& in_force) {
  const Entry& entry = *in_force.entry;
  return converts(entry) || keeps_tasks_from_root(entry) ||
         (entry.container && !entry.container->mirrors().empty()) || !entry.tasks.set_env.empty() ||
         !entry.tasks.set_labels.empty();
}

// One for each entry.
AllSettings settings_for(std::span<const EntryInForce> entries, const Launch& launch) {
  AllSettings all;
  LaunchSettings* sets_user = nullptr;
  for (const EntryInForce& in_force : entries) {
    const Entry& entry = *in_force.entry;
    LaunchSettings& settings = *all.Add();
    if (entry.container) *settings.mutable_mirrors() = entry.container->mirrors();
    for (const auto& [name, value] : entry.tasks.set_env) {
      mesos::Parameter& variable = *settings.add_variables();
      variable.set_key(name);
      variable.set_value(filled_in(value, launch.framework));
    }
    if (!replaces_root(entry) || is_exempt(in_force, launch)) continue;
    if (sets_user) sets_user->clear_user();
    sets_user = &settings;
    settings.set_user(entry.container->user());
  }
  return all;
}

// The variables of `set_env` are trusted. They are moved all the same, since a PATH or a proxy that is meant
// for the task would break its executor or its checks.
bool move_variables(const EntryInForce& in_force, const Launch& launch, mesos::TaskInfo& task) {
  const Settings& own = in_force.entry->tasks.set_env;
  const bool all = keeps_tasks_from_root(*in_force.entry) && !is_exempt(in_force, launch);
  return (all || !own.empty()) && move_variables_to_parameters(task, [&](std::string_view name) {
           return all || std::ranges::count(own, name, &Settings::value_type::first) > 0;
         });
}

bool give_checks_the_tasks_user(const EntryInForce& in_force, const Launch& launch, mesos::TaskInfo& task) {
  if (!launch.group || !task.command().has_user() || !keeps_tasks_from_root(*in_force.entry) ||
      !launch.agent_has(MasterAbilities::Defect::kAgentChecksAsExecutor) || is_exempt(in_force, launch)) {
    return false;
  }
  bool changed = false;
  for (const auto& check : check_commands(task)) {
    if (check.command.has_user()) continue;
    check.command.set_user(task.command().user());
    changed = true;
  }
  return changed;
}

bool has_user(const AllSettings& settings) {
  return std::ranges::any_of(settings, &LaunchSettings::has_user);
}

}  // namespace

bool replaces_root(const Entry& entry) {
  return entry.container && entry.container->forbid_root() && entry.container->has_user();
}

Changed change_launch(std::span<const EntryInForce> entries, const Launch& launch, ExecutorRecord& record) {
  if (std::ranges::none_of(entries, changes_launches)) return {};
  const Entry& rule = *entries.front().entry;
  const AllSettings settings = settings_for(entries, launch);
  const ConversionTerms terms{converts(rule) ? *rule.container : ContainerRule::default_instance(),
                              launch.framework.info, launch.group, has_user(settings)};
  Edits edits;
  if (launch.executor && !launch.executor_runs) {
    edit_executor(*launch.executor, terms, settings, edits);
    if (converts(rule)) *record.mutable_container() = *rule.container;
    record.set_conversion_revision(kConversionRevision);
    for (const LaunchSettings& one : settings) {
      if (one.ByteSizeLong() > 0) *record.add_settings() = one;
    }
  }
  for (mesos::TaskInfo* task : launch.tasks)
    edit_task(*task, launch.group ? launch.executor : nullptr, terms, settings, edits);
  if (!edits.refusal.empty()) return {{.reason = Reason::kContainer, .entry = &rule, .text = edits.refusal}};
  Changed changed{.notes = std::move(edits.notes)};
  for (const EntryInForce& in_force : entries) {
    for (const auto& variable : in_force.entry->tasks.set_env) {
      for (mesos::TaskInfo* task : launch.tasks) keep_checks_working(*task, variable.first, launch.group);
    }
  }
  for (std::size_t i = 0; i < entries.size(); ++i) {
    bool by_entry = edits.by.contains(i);
    for (mesos::TaskInfo* task : launch.tasks) {
      by_entry |= move_variables(entries[i], launch, *task);
      by_entry |= give_checks_the_tasks_user(entries[i], launch, *task);
    }
    for (const auto& [key, value] : entries[i].entry->tasks.set_labels) {
      const std::string filled = filled_in(value, launch.framework);
      for (mesos::TaskInfo* task : launch.tasks) by_entry |= set_label(*task, key, filled);
    }
    if (by_entry) changed.by.push_back(entries[i].entry);
  }
  return changed;
}

Decision repeat_changes(const ExecutorRecord& record, const mesos::FrameworkInfo& framework,
                        mesos::ExecutorInfo& executor, bool group) {
  if (!record.has_container() && record.settings().empty()) return {};
  const ConversionTerms terms{record.container(), framework, group, has_user(record.settings()),
                              record.conversion_revision()};
  Edits edits;
  edit_executor(executor, terms, record.settings(), edits);
  return edits.refusal.empty() ? Decision() : Decision{.reason = Reason::kContainer, .text = edits.refusal};
}

}  // namespace mpp
