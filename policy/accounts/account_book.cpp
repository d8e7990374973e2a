#include "policy/accounts/account_book.h"

#include <absl/time/civil_time.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "policy/text/by_name.h"

namespace mpp {
namespace {

constexpr std::string_view kDayRecords = "day/";
constexpr std::string_view kMonthRecords = "month/";
constexpr std::size_t kNamesDrawn = 7;

absl::CivilDay civil_day(DayNumber day) { return absl::CivilDay(1970, 1, 1) + day; }

std::string day_record(DayNumber day) { return std::string(kDayRecords) + date_text(day); }

std::string month_record(absl::CivilMonth month) {
  return std::string(kMonthRecords) + absl::FormatCivilTime(month);
}

void add_seconds(HeldSeconds& to, const HeldSeconds& more) {
  for (const auto& [resource, seconds] : more) to[resource] += seconds;
}

std::string encode_table(const SumsByName& sums) {
  AccountTable table;
  std::map<std::string_view, std::pair<AccountTable::Column*, int>> columns;  // each with its next row
  for (const auto& [name, held] : sums) {
    for (const auto& [resource, seconds] : held) {
      auto& [column, next] = columns[resource];
      if (column == nullptr) (column = table.add_columns())->set_resource(resource);
      column->add_skipped(static_cast<std::uint32_t>(table.names_size() - next));
      column->add_seconds(static_cast<float>(seconds));
      next = table.names_size() + 1;
    }
    table.add_names(name);
  }
  return table.SerializeAsString();
}

void add_table(const std::string& bytes, SumsByName& sums) {
  AccountTable table;
  table.ParsePartialFromString(bytes);
  std::vector<HeldSeconds*> rows;
  for (const std::string& name : table.names()) rows.push_back(&sums[name]);
  for (const AccountTable::Column& column : table.columns()) {
    std::size_t row = 0;
    for (int index = 0; index < std::min(column.skipped_size(), column.seconds_size()); ++index, ++row) {
      row += column.skipped(index);
      if (row < rows.size()) (*rows[row])[column.resource()] += column.seconds(index);
    }
  }
}

// The most CPU time first, and kOthers last.
std::vector<SumsByName::iterator> largest_first(SumsByName& sums) {
  std::vector<SumsByName::iterator> rows;
  for (auto row = sums.begin(); row != sums.end(); ++row) rows.push_back(row);
  std::ranges::stable_sort(rows, std::greater(), [](SumsByName::iterator row) {
    const double* cpus = find_in(row->second, std::string_view("cpus"));
    return row->first == AccountBook::kOthers ? -1 : cpus != nullptr ? *cpus : 0;
  });
  return rows;
}

void keep_largest(SumsByName& sums, std::size_t most) {
  if (sums.size() <= most) return;
  const auto rows = largest_first(sums);
  for (std::size_t index = most; index < rows.size() && rows[index]->first != AccountBook::kOthers; ++index) {
    add_seconds(sums[AccountBook::kOthers], rows[index]->second);
    sums.erase(rows[index]);
  }
}

// While the record is too large, its largest table loses half of its names. A framework can invent every name
// but its principal, so principals go last.
void fill_record(std::map<std::string, SumsByName>& tables, AccountPeriod& record) {
  for (auto& [by, sums] : tables) {
    keep_largest(sums, AccountBook::kMostNames);
    AccountPeriod::Grouping& grouping = *record.add_groupings();
    grouping.set_by(by);
    grouping.set_table(encode_table(sums));
  }
  const auto weight = [&](const AccountPeriod::Grouping& grouping) -> std::size_t {
    if (tables.at(grouping.by()).size() <= 2) return 0;
    return grouping.table().size() / (grouping.by() == "principal" ? 16 : 1) + 1;
  };
  while (record.ByteSizeLong() > AccountBook::kMostBytes) {
    AccountPeriod::Grouping& largest = *std::ranges::max_element(*record.mutable_groupings(), {}, weight);
    if (weight(largest) == 0) return;
    SumsByName& sums = tables.at(largest.by());
    keep_largest(sums, sums.size() / 2);
    largest.set_table(encode_table(sums));
  }
}

template <typename Rows>
void write_accounts(SumsByName& sums, Rows& rows) {
  for (const auto& row : largest_first(sums)) {
    AccountsReport::Account& account = *rows.Add();
    account.set_name(row->first);
    for (const auto& [resource, seconds] : row->second)
      (*account.mutable_seconds())[resource] = std::round(seconds * 1000) / 1000;
  }
}

void write_days(const AccountBook::Query& query, const std::map<DayNumber, std::string>& tables,
                AccountsReport& report) {
  std::set<std::string_view> drawn;
  for (const AccountsReport::Account& account : report.accounts()) {
    if (drawn.size() < kNamesDrawn) drawn.insert(account.name());
  }
  for (DayNumber day = query.since; day <= query.until; ++day) {
    SumsByName all, shown;
    if (const std::string* table = find_in(tables, day)) add_table(*table, all);
    for (const auto& [name, held] : all)
      add_seconds(shown[drawn.contains(name) ? name : AccountBook::kOthers], held);
    AccountsReport::Day& row = *report.add_days();
    row.set_date(date_text(day));
    write_accounts(shown, *row.mutable_accounts());
  }
}

}  // namespace

std::string date_text(DayNumber day) { return absl::FormatCivilTime(civil_day(day)); }

std::optional<DayNumber> parse_date(std::string_view text) {
  const std::string written(text);
  absl::CivilDay day;
  // The library also takes "2027-1-4" and "2027-02-30".
  if (written.size() != 10 || !absl::ParseCivilTime(written, &day) || absl::FormatCivilTime(day) != written)
    return std::nullopt;
  return static_cast<DayNumber>(day - civil_day(0));
}

AccountBook::Period& AccountBook::open(const std::string& key, DayNumber day) {
  const auto [entry, fresh] = open_.try_emplace(key, Period{day, day, {}, true});
  Period& period = entry->second;
  if (const std::string* bytes = fresh ? find_in(records_, key) : nullptr) {
    AccountPeriod record;
    record.ParsePartialFromString(*bytes);
    period.first_day = record.first_day();
    period.last_day = record.last_day();
    for (const auto& grouping : record.groupings()) add_table(grouping.table(), period.tables[grouping.by()]);
  }
  period.first_day = std::min(period.first_day, day);
  period.last_day = std::max(period.last_day, day);
  period.changed = true;
  return period;
}

void AccountBook::add(const Charged& charged) {
  for (const auto& [day, payers] : charged.days) {
    auto& tables = open(day_record(day), day).tables;
    const std::pair<SumsByName*, std::string Payer::*> groupings[] = {
        {&tables["framework"], &Payer::framework},
        {&tables["principal"], &Payer::principal},
        {&tables["user"], &Payer::user},
        {&tables["role"], &Payer::role},
        {&tables["rule"], &Payer::rule}};
    for (const auto& [payer, held] : payers) {
      for (const auto& [table, name] : groupings) add_seconds((*table)[payer.*name], held);
      for (const auto& [key, value] : payer.labels) add_seconds(tables["label:" + key][value], held);
    }
  }
}

void AccountBook::write_open_periods() {
  for (auto& [key, period] : open_) {
    if (!std::exchange(period.changed, false)) continue;
    AccountPeriod record;
    record.set_first_day(period.first_day);
    record.set_last_day(period.last_day);
    fill_record(period.tables, record);
    changes_[key] = records_[key] = record.SerializeAsString();
  }
}

void AccountBook::erase(const std::string& key) {
  changes_[key] = std::nullopt;
  open_.erase(key);
  records_.erase(key);
}

AccountBook::ChangedRecords AccountBook::take_changes(DayNumber today) {
  write_open_periods();
  // Keys sort by date, and days before months.
  while (!records_.empty() && records_.begin()->first < day_record(today - kDaysKept)) {
    const std::string key = records_.begin()->first;
    AccountPeriod day;
    day.ParsePartialFromString(records_.begin()->second);
    Period& month = open(month_record(absl::CivilMonth(civil_day(day.first_day()))), day.first_day());
    for (const auto& grouping : day.groupings()) add_table(grouping.table(), month.tables[grouping.by()]);
    erase(key);
  }
  write_open_periods();
  const std::string oldest = month_record(absl::CivilMonth(civil_day(today)) - kMonthsKept);
  for (auto month = records_.lower_bound(kMonthRecords); month != records_.end() && month->first < oldest;)
    erase(std::string((month++)->first));
  std::erase_if(open_, [current = day_record(today)](const auto& entry) { return entry.first != current; });
  return std::exchange(changes_, {});
}

AccountsReport AccountBook::report(const Query& query) {
  write_open_periods();
  SumsByName sums;
  std::map<DayNumber, std::string> daily;
  DayNumber since = query.since, until = query.until;
  for (const auto& [key, bytes] : records_) {
    AccountPeriod record;
    record.ParsePartialFromString(bytes);
    if (record.last_day() < query.since || record.first_day() > query.until) continue;
    since = std::min(since, record.first_day());
    until = std::max(until, record.last_day());
    for (const auto& grouping : record.groupings()) {
      if (grouping.by() != query.by) continue;
      add_table(grouping.table(), sums);
      if (query.daily && key.starts_with(kDayRecords)) daily[record.first_day()] = grouping.table();
    }
  }
  AccountsReport report;
  report.set_by(query.by);
  report.set_since(date_text(since));
  report.set_until(date_text(until));
  if (since != query.since || until != query.until) {
    report.add_notes("Days older than 62 are kept only by the month, so this covers " + report.since() +
                     " to " + report.until() + '.');
  }
  write_accounts(sums, *report.mutable_accounts());
  if (query.daily) write_days(query, daily, report);
  return report;
}

}  // namespace mpp
