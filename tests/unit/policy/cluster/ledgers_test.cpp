#include "policy/cluster/ledgers.h"

#include <gtest/gtest.h>

#include "policy/cluster/share_label.h"

namespace mpp {
namespace {

// Accounts and reclaim go by `shares_in`, so the pool must charge a task the same.
TEST(Ledgers, ChargesATaskWithoutAReadableLabelItsPerTaskShare) {
  const struct {
    const char* label;
    Milli used;
  } cases[] = {{"pool=matlab;from=*;amount=3", 3000}, {"pool=matlab", 2000}, {"nonsense", 2000}};
  const PoolUse use{.pool = "matlab", .per_task = 2000};
  const Charges charges{.bounds = {{.pool = &use}}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.label);
    Archive archive;
    Ledgers ledgers(
        archive, {},
        [&](const std::string& /*id*/, const std::string& /*role*/) -> const Charges& { return charges; });
    ledgers.pools.define({{.name = "matlab", .capacity = {.amount = 10'000}}});
    ledgers.view.tasks().put({"f", "t"}, {"a", std::make_shared<const Footprint>(Footprint{"*"}), {c.label}});
    EXPECT_EQ(ledgers.pools.status().at(0).used, c.used);
    EXPECT_EQ(shares_in({c.label}, charges.bounds), (Amounts{{"matlab", c.used}}));
  }
}

}  // namespace
}  // namespace mpp
