#include <set>

#include "policy/explain/usage_report.h"
#include "policy/text/table.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

using ReportedAmounts = google::protobuf::Map<std::string, double>;

std::string amount_cell(const ReportedAmounts& amounts, const std::string& name) {
  const auto found = amounts.find(name);
  return milli_text(found == amounts.end() ? 0 : to_milli(found->second));
}

std::set<std::string> names_in(const ReportedAmounts& amounts) {
  std::set<std::string> names;
  for (const auto& entry : amounts) names.insert(entry.first);
  return names;
}

// "cpus 3 of 5, mem 32 of 1024".
std::string use_cell(const report::Usage::Limit& limit) {
  return words::join(names_in(limit.limit()), ", ", [&](const std::string& name) {
    return name + ' ' + amount_cell(limit.used(), name) + " of " + amount_cell(limit.limit(), name);
  });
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
  for (const auto& holder : usage.holders()) others.merge(names_in(holder.allocated()));
  for (const std::string& name : others) {
    if (name != "cpus" && name != "mem") columns.push_back(name);
  }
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
    for (const auto& holder : limit.holders()) {
      const auto held = [&](const std::string& name) {
        return name + ' ' + amount_cell(holder.allocated(), name);
      };
      names.push_back(holder_name(holder) + " (" + words::join(names_in(holder.allocated()), ", ", held) +
                      ')');
    }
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
