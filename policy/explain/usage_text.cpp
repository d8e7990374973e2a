#include <set>

#include "policy/explain/reporting.h"
#include "policy/explain/usage_report.h"
#include "policy/text/table.h"

namespace mpp {
namespace {

std::string amount_cell(const ReportedAmounts& amounts, const std::string& name) {
  const double* amount = find_in(amounts, name);
  return milli_text(amount ? to_milli(*amount) : 0);
}

std::string use_cell(const report::Usage::Limit& limit) {
  return use_text(read_amounts(limit.used()), read_amounts(limit.limit()));
}

std::string limit_name(const report::Usage::Limit& limit) {
  return limit.kind() + (limit.has_rule() ? " of " + limit.rule() : "") + (limit.audit() ? " (audit)" : "");
}

std::string holder_name(const auto& holder) {
  return holder.name() + (holder.principal().empty() ? "" : " of " + holder.principal());
}

std::string holders_table(const report::Usage& usage) {
  std::vector<std::string> columns{"cpus", "mem"};
  std::set<std::string> others;
  for (const auto& holder : usage.holders()) {
    for (const auto& [name, amount] : holder.allocated()) {
      if (name != "cpus" && name != "mem") others.insert(name);
    }
  }
  columns.insert(columns.end(), others.begin(), others.end());
  std::vector<TableRow> rows{{usage.by(), "tasks"}};
  rows[0].insert(rows[0].end(), columns.begin(), columns.end());
  rows[0].emplace_back("limits");
  const char* const nobody = usage.by() == "rule" ? "(not through the proxy)" : "(none)";
  for (const auto& holder : usage.holders()) {
    TableRow& row = rows.emplace_back(TableRow{holder_name(holder), std::to_string(holder.tasks())});
    if (holder.name().empty()) row[0] = nobody;
    if (holder.has_id()) row[0] += " (" + holder.id() + ')';
    for (const std::string& name : columns) row.push_back(amount_cell(holder.allocated(), name));
    const auto limit_text = [](const auto& limit) { return limit_name(limit) + ": " + use_cell(limit); };
    row.push_back(words::join(holder.limits(), "; ", limit_text));
  }
  return table_text(std::move(rows), usage.holders_left_out());
}

std::string limits_table(const report::Usage& usage) {
  std::vector<TableRow> rows{{"limit", "for", "line", "in use", "waiting", "used by"}};
  for (const auto& limit : usage.limits()) {
    std::vector<std::string> names;
    for (const auto& holder : limit.holders())
      names.push_back(holder_name(holder) + " (" + amounts_text(read_amounts(holder.allocated())) + ')');
    if (const int more = limit.frameworks() - limit.holders_size(); more > 0)
      names.push_back("and " + std::to_string(more) + " more");
    const std::string subject = !limit.has_subject()      ? "all"
                                : limit.subject().empty() ? "(none)"
                                                          : limit.subject();
    rows.push_back({limit_name(limit), subject, std::to_string(limit.line()), use_cell(limit),
                    std::to_string(limit.waiting()), words::join(names)});
  }
  return table_text(std::move(rows), usage.limits_left_out());
}

std::string offers_table(const report::Usage& usage) {
  std::vector<TableRow> rows{{"offers held by", "offers", "cpus", "mem", "oldest"}};
  for (const auto& holder : usage.offer_holders()) {
    rows.push_back({holder_name(holder) + " (" + holder.id() + ')', std::to_string(holder.offers()),
                    amount_cell(holder.offered(), "cpus"), amount_cell(holder.offered(), "mem"),
                    std::to_string(to_milli(holder.oldest_seconds()) / 1000) + " s"});
  }
  return table_text(std::move(rows), usage.offer_holders_left_out());
}

}  // namespace

std::string to_text(const report::Usage& usage) {
  std::string text = holders_table(usage);
  if (!usage.limits().empty()) text += '\n' + limits_table(usage);
  if (!usage.offer_holders().empty()) text += '\n' + offers_table(usage);
  if (!usage.current())
    text +=
        "\nThe master has not told the proxy of every agent's tasks, so these figures may be out of date.\n";
  return text;
}

}  // namespace mpp
