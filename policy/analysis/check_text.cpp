#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>
#include <tuple>

#include "policy/analysis/survey.h"
#include "policy/explain/reporting.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

using CheckedTask = report::Check::Task;

std::string task_heading(const CheckedTask& task) {
  return "  by " + words::quote(task.entry()) + (task.audit() ? ", if it were enforced" : "") + ", for " +
         task.key();
}

void write_agents(const report::Check::Cluster& cluster, TextLines& out) {
  std::size_t width = cluster.guards().empty() ? 4 : 5;
  for (const auto& rule : cluster.rules()) width = std::max(width, rule.name().size());
  for (const auto& guard : cluster.guards()) width = std::max(width, guard.name().size());
  const std::string of_all = " of " + std::to_string(cluster.agents());
  const auto count_width = static_cast<int>(std::max<std::size_t>(2 * of_all.size() - 4, 6));
  const auto row = [&](const std::string& name, const std::string& count, const std::string& text) {
    std::ostringstream cells;
    cells << std::left << std::setw(static_cast<int>(width) + 2) << name << std::right
          << std::setw(count_width) << count << (text.empty() ? "" : "  ") << text;
    out.add(cells.str());
  };
  row("Rule", "Agents", "Resources");
  for (const auto& rule : cluster.rules()) {
    std::vector<std::string> parts;
    if (!rule.resources().empty()) parts.push_back(amounts_text(read_amounts(rule.resources())));
    if (rule.rejects()) parts.emplace_back("(rejects)");
    if (rule.audit()) parts.emplace_back("(if it were enforced)");
    row(rule.name(), std::to_string(rule.agents()) + of_all, words::join(parts));
  }
  if (!cluster.guards().empty()) {
    out.add("");
    row("Guard", "Agents", "What it does");
  }
  for (const auto& guard : cluster.guards()) {
    std::vector<std::string> lines = words::texts(guard.effects());
    if (!guard.in_force()) lines.emplace_back("(not in force at this time)");
    if (guard.audit()) lines.emplace_back("(if it were enforced)");
    row(guard.name(), std::to_string(guard.agents()) + of_all, lines.empty() ? "" : lines.front());
    for (std::size_t index = 1; index < lines.size(); ++index) row("", "", lines[index]);
  }
  if (!cluster.unused_agents().empty())
    out.add_heading("Agents that no rule can use: " + words::some_of(cluster.unused_agents(), 50));
}

void write_frameworks(const report::Check::Cluster& cluster, TextLines& out) {
  out.add("Running frameworks, if they come through the proxy:");
  for (const auto& framework : cluster.frameworks()) {
    out.add("  " + words::quote(framework.name()) + " (" + framework.id() + "): rule " + framework.rule() +
            (framework.changes().empty() ? ", no change" : ""));
    for (const std::string& change : framework.changes()) out.add("    " + change);
  }
}

// The instances of one app share a line.
void write_refused_tasks(const report::Check::Cluster& cluster, TextLines& out) {
  constexpr std::size_t kMostLines = 50;  // under one heading
  out.add("Running tasks whose next launch would be refused:");
  const auto& tasks = cluster.refused_tasks();
  for (auto task = tasks.begin(); task != tasks.end();) {
    const CheckedTask& first = *task;
    out.add(task_heading(first));
    std::map<std::tuple<std::string, std::string, std::string>, std::size_t> alike;
    for (; task != tasks.end() && task->entry() == first.entry() && task->key() == first.key(); ++task) {
      ++alike[{task->framework(), task->task(),
               task->text() + (task->has_unless() ? " (unless " + task->unless() + ")" : "")}];
    }
    std::size_t written = 0, left_out = 0;
    for (const auto& [what, count] : alike) {
      if (written++ >= kMostLines) {
        left_out += count;
        continue;
      }
      const auto& [framework, name, text] = what;
      out.add("    " + words::quote(name) + " of " + words::quote(framework) +
              (count > 1 ? " (" + words::count(count, "task") + "): " : ": ") + text);
    }
    if (left_out > 0) out.add("    and " + std::to_string(left_out) + " more, which --json lists");
  }
}

void write_ended_tasks(const report::Check::Cluster& cluster, TextLines& out) {
  constexpr int kMostLines = 200;
  const auto& tasks = cluster.ended_tasks();
  out.add("Running tasks that would be ended, if their frameworks come through the proxy:");
  for (int index = 0; index < std::min(tasks.size(), kMostLines); ++index) {
    const CheckedTask& task = tasks[index];
    if (index == 0 || task_heading(task) != task_heading(tasks[index - 1])) out.add(task_heading(task));
    out.add("    " + words::quote(task.task()) + " (" + task.task_id() + ") of " +
            words::quote(task.framework()) + " on " + task.agent());
  }
  if (tasks.size() > kMostLines)
    out.add("    and " + std::to_string(tasks.size() - kMostLines) + " more, which --json lists");
}

}  // namespace

std::string to_text(const report::Check::Cluster& cluster) {
  TextLines out;
  const auto write_if = [&](bool wanted, auto write) {
    if (!wanted) return;
    write(cluster, out);
    out.add("");
  };
  write_if(cluster.agents() > 0, write_agents);
  write_if(!cluster.frameworks().empty(), write_frameworks);
  write_if(!cluster.refused_tasks().empty(), write_refused_tasks);
  write_if(!cluster.ended_tasks().empty(), write_ended_tasks);
  for (const std::string& change : cluster.quota_changes()) out.add(change);
  if (!cluster.quota_changes().empty()) out.add("");
  return out.text;
}

}  // namespace mpp
