#include "policy/accounts/account_book.h"

#include <gtest/gtest.h>

#include "policy/accounts/accounts_text.h"

namespace mpp {
namespace {

DayNumber day_named(const char* date) { return parse_date(date).value_or(0); }

// A book, and the store that it writes to.
struct KeptBook {
  void charge(DayNumber day, const std::map<Payer, HeldSeconds>& payers) {
    book.add({.days = {{day, payers}}});
    for (auto& [key, record] : book.take_changes(day)) {
      if (record) {
        stored[key] = std::move(*record);
      } else {
        stored.erase(key);
      }
    }
  }
  [[nodiscard]] AccountsReport report(const std::string& by, const char* since, const char* until) const {
    return AccountBook(stored).report({by, day_named(since), day_named(until)});
  }

  Archived stored;
  AccountBook book{{}};
};

double cpus_in(const AccountsReport& report) {
  double sum = 0;
  for (const auto& account : report.accounts()) sum += account.seconds().at("cpus");
  return sum;
}

TEST(AccountBook, KeepsDaysThenMonthsThenNothing) {
  KeptBook kept;
  for (DayNumber day = day_named("2025-01-01"); day <= day_named("2027-06-15"); ++day)
    kept.charge(day, {{{.principal = "ann"}, {{"cpus", 1}}}});
  const struct {
    const char *since, *until;
    double cpus;
    const char* covered;
  } cases[] = {
      {"2027-06-15", "2027-06-15", 1, ""},   {"2027-04-14", "2027-04-15", 2, ""},
      {"2027-04-01", "2027-04-30", 30, ""},  {"2027-04-13", "2027-04-15", 15, "2027-04-01 to 2027-04-15"},
      {"2026-01-01", "2026-12-31", 365, ""}, {"2026-02-10", "2026-02-11", 28, "2026-02-01 to 2026-02-28"},
      {"2025-05-01", "2025-05-31", 31, ""},  {"2025-01-01", "2025-04-30", 0, ""},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.since);
    const AccountsReport report = kept.report("principal", c.since, c.until);
    EXPECT_EQ(cpus_in(report), c.cpus);
    EXPECT_EQ(report.notes().empty() ? "" : report.since() + " to " + report.until(), c.covered);
  }
  EXPECT_LE(kept.stored.size() * AccountBook::kMostBytes, 16U << 20);
}

TEST(AccountBook, ADayOfAThousandPrincipalsFitsWithEveryName) {
  std::map<Payer, HeldSeconds> payers;
  for (int index = 0; index < 1000; ++index) {
    const std::string number = std::to_string(index);
    payers[{"nightly-" + number,
            "principal-" + number,
            "user-" + number,
            "role-" + number,
            "all",
            {{"team", "team-" + number}}}] = {{"cpus", 86400}, {"mem", 1e9}, {"disk", 1e9}};
  }
  KeptBook kept;
  kept.charge(0, payers);
  for (const char* by : {"framework", "principal", "user", "role", "label:team"})
    EXPECT_EQ(kept.report(by, "1970-01-01", "1970-01-01").accounts_size(), 1000) << by;
}

TEST(AccountBook, InventedNamesBecomeOthersAndCrowdOutNoPrincipal) {
  std::map<Payer, HeldSeconds> payers{{{.framework = "large", .principal = "ann"}, {{"cpus", 1000}}}};
  for (int index = 0; index < 3000; ++index) {
    const std::string number = std::to_string(index);
    payers[{number + std::string(900, 'x'), "principal-" + std::to_string(index % 999), number}] = {
        {"cpus", 1}};
  }
  KeptBook kept;
  kept.charge(0, payers);
  EXPECT_LE(kept.stored.at("day/1970-01-01").size(), AccountBook::kMostBytes);
  EXPECT_EQ(kept.report("principal", "1970-01-01", "1970-01-01").accounts_size(), 1000);
  EXPECT_EQ(kept.report("user", "1970-01-01", "1970-01-01").accounts_size(), AccountBook::kMostNames + 1);
  const AccountsReport frameworks = kept.report("framework", "1970-01-01", "1970-01-01");
  EXPECT_EQ(cpus_in(frameworks), 4000);
  EXPECT_EQ(frameworks.accounts().begin()->name(), "large");
  EXPECT_EQ(frameworks.accounts().rbegin()->name(), "(others)");
}

TEST(AccountsCsv, NoNameBecomesAFormulaOrAnotherCell) {
  const std::pair<const char*, const char*> cases[] = {
      {"ann", "ann"},        {"=1+1", "'=1+1"},     {"-ann", "'-ann"},
      {" @ann", "' @ann"},   {"\t+1", "\"'\t+1\""}, {"a,\"b\"", R"("a,""b""")"},
      {"a;=1", R"("a;=1")"}, {"a\nb", "\"a\nb\""},  {"\x1b[2J", "\\x1b[2J"}};
  for (const auto& [name, cell] : cases) {
    AccountsReport report;
    report.set_by("user");
    report.add_accounts()->set_name(name);
    (*report.mutable_accounts(0)->mutable_seconds())["gpus"] = 5400;
    EXPECT_EQ(to_csv(report),
              std::string("user,cpus_hours,mem_hours,gpus_hours\n") + cell + ",0.000000,0.000000,1.500000\n");
  }
}

}  // namespace
}  // namespace mpp
