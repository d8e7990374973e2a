#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>
#include <tuple>
#include <utility>

#include "policy/analysis/survey.h"
#include "policy/mesos/amounts.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

class ClusterText {
 public:
  explicit ClusterText(const report::Check::Cluster& cluster) : cluster_(cluster) {}

  std::string write() {
    if (cluster_.agents() > 0) write_agents();
    write_frameworks();
    write_refused_tasks();
    write_ended_tasks();
    for (const std::string& change : cluster_.quota_changes()) line(change);
    if (!cluster_.quota_changes().empty()) line("");
    return std::move(out_);
  }

 private:
  using Task = report::Check::Task;
  using Tasks = google::protobuf::RepeatedPtrField<Task>;

  void line(const std::string& text) { out_ += words::printable(text) + '\n'; }

  static std::string heading_of(const Task& task) {
    return "  by " + words::quote(task.entry()) + (task.audit() ? ", if it were enforced" : "") + ", for " +
           task.key();
  }

  void write_agents() {
    std::size_t width = cluster_.guards().empty() ? 4 : 5;
    for (const auto& rule : cluster_.rules()) width = std::max(width, rule.name().size());
    for (const auto& guard : cluster_.guards()) width = std::max(width, guard.name().size());
    const std::string of_all = " of " + std::to_string(cluster_.agents());
    const auto count_width = static_cast<int>(std::max<std::size_t>(2 * of_all.size() - 4, 6));
    const auto row = [&](const std::string& name, const std::string& count, const std::string& text) {
      std::ostringstream cells;
      cells << std::left << std::setw(static_cast<int>(width) + 2) << name << std::right
            << std::setw(count_width) << count << (text.empty() ? "" : "  ") << text;
      line(cells.str());
    };
    row("Rule", "Agents", "Resources");
    for (const auto& rule : cluster_.rules()) {
      Amounts totals;
      for (const auto& [name, amount] : rule.resources()) totals[name] = to_milli(amount);
      std::vector<std::string> parts;
      if (!totals.empty()) parts.push_back(amounts_text(totals));
      if (rule.rejects()) parts.emplace_back("(rejects)");
      if (rule.audit()) parts.emplace_back("(if it were enforced)");
      row(rule.name(), std::to_string(rule.agents()) + of_all, words::join(parts));
    }
    if (!cluster_.guards().empty()) {
      line("");
      row("Guard", "Agents", "What it does");
    }
    for (const auto& guard : cluster_.guards()) {
      std::vector<std::string> lines(guard.effects().begin(), guard.effects().end());
      if (!guard.in_force()) lines.emplace_back("(not in force at this time)");
      if (guard.audit()) lines.emplace_back("(if it were enforced)");
      row(guard.name(), std::to_string(guard.agents()) + of_all, lines.empty() ? "" : lines.front());
      for (std::size_t index = 1; index < lines.size(); ++index) row("", "", lines[index]);
    }
    if (!cluster_.unused_agents().empty()) {
      line("");
      line("Agents that no rule can use: " + words::some_of(cluster_.unused_agents(), 50));
    }
    line("");
  }

  void write_frameworks() {
    if (cluster_.frameworks().empty()) return;
    line("Running frameworks, if they come through the proxy:");
    for (const auto& framework : cluster_.frameworks()) {
      line("  " + words::quote(framework.name()) + " (" + framework.id() + "): rule " + framework.rule() +
           (framework.changes().empty() ? ", no change" : ""));
      for (const std::string& change : framework.changes()) line("    " + change);
    }
    line("");
  }

  void write_refused_tasks() {
    const Tasks& tasks = cluster_.refused_tasks();
    if (tasks.empty()) return;
    line("Running tasks whose next launch would be refused:");
    for (auto first = tasks.begin(); first != tasks.end();) {
      const auto last = std::find_if(first, tasks.end(), [&](const Task& task) {
        return task.entry() != first->entry() || task.key() != first->key();
      });
      line(heading_of(*first));
      write_tasks_of_key(first, last);
      first = last;
    }
    line("");
  }

  void write_ended_tasks() {
    constexpr int kMostLines = 200;
    const auto& tasks = cluster_.ended_tasks();
    if (tasks.empty()) return;
    line("Running tasks that would be ended, if their frameworks come through the proxy:");
    std::string heading;
    for (int index = 0; index < std::min(tasks.size(), kMostLines); ++index) {
      const auto& task = tasks[index];
      const std::string own = heading_of(task);
      if (std::exchange(heading, own) != own) line(own);
      line("    " + words::quote(task.task()) + " (" + task.task_id() + ") of " +
           words::quote(task.framework()) + " on " + task.agent());
    }
    if (tasks.size() > kMostLines)
      line("    and " + std::to_string(tasks.size() - kMostLines) + " more, which --json lists");
    line("");
  }

  // The instances of one app share a line.
  void write_tasks_of_key(Tasks::const_iterator first, Tasks::const_iterator last) {
    constexpr std::size_t kMostLines = 50;
    std::map<std::tuple<std::string, std::string, std::string>, std::size_t> alike;
    for (; first != last; ++first) {
      ++alike[{first->framework(), first->task(),
               first->text() + (first->has_unless() ? " (unless " + first->unless() + ")" : "")}];
    }
    std::size_t written = 0, left_out = 0;
    for (const auto& [what, count] : alike) {
      if (written++ >= kMostLines) {
        left_out += count;
        continue;
      }
      const auto& [framework, task, text] = what;
      line("    " + words::quote(task) + " of " + words::quote(framework) +
           (count > 1 ? " (" + words::count(count, "task") + "): " : ": ") + text);
    }
    if (left_out > 0) line("    and " + std::to_string(left_out) + " more, which --json lists");
  }

  const report::Check::Cluster& cluster_;
  std::string out_;
};

}  // namespace

std::string to_text(const report::Check::Cluster& cluster) { return ClusterText(cluster).write(); }

}  // namespace mpp
