#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "policy/accounts/accounts.pb.h"
#include "policy/accounts/charged.h"
#include "policy/archive.h"

namespace mpp {

using SumsByName = std::map<std::string, HeldSeconds, std::less<>>;

// The sums of each day and month, for each grouping of `usage --by`. Its work grows with the number of names,
// so it belongs on a worker's thread.
class AccountBook {
 public:
  static constexpr int kDaysKept = 62;
  static constexpr int kMonthsKept = 25;
  // In one grouping of one day or month. The smallest are summed under kOthers.
  static constexpr std::size_t kMostNames = 2000;
  // Of one day or month, so that all of them stay under 16 MiB, however long the names are.
  static constexpr std::size_t kMostBytes = 186'000;
  static constexpr const char* kOthers = "(others)";

  // By a key such as "day/2027-01-31" or "month/2026-10". No value stands for a record that has gone.
  using ChangedRecords = std::map<std::string, std::optional<std::string>>;
  struct Query {
    std::string by;
    DayNumber since = 0;
    DayNumber until = 0;  // the last day that counts
    bool daily = false;
  };

  explicit AccountBook(Archived records) : records_(std::move(records)) {}

  void add(const Charged& charged);
  // Folds old days into months, drops old months, and gives what has changed since the last call.
  [[nodiscard]] ChangedRecords take_changes(DayNumber today);
  [[nodiscard]] AccountsReport report(const Query& query);

 private:
  struct Period {
    DayNumber first_day, last_day;
    std::map<std::string, SumsByName> tables;  // by grouping
    bool changed;
  };

  Period& open(const std::string& key, DayNumber day);
  void write_open_periods();
  void erase(const std::string& key);

  Archived records_;
  std::map<std::string, Period> open_;  // records that are being added to, at full precision
  ChangedRecords changes_;
};

// As YYYY-MM-DD, and back.
[[nodiscard]] std::string date_text(DayNumber day);
[[nodiscard]] std::optional<DayNumber> parse_date(std::string_view text);

}  // namespace mpp
