#include "policy/cluster/quota_plan.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

namespace mpp {
namespace {

template <typename Message>
Message quota_message(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

// Role "a" limited to each of these numbers of CPUs.
mesos::QuotaStatus cpu_limits(const std::vector<int>& limits) {
  mesos::QuotaStatus status;
  for (const int cpus : limits) {
    mesos::QuotaConfig& config = *status.add_configs();
    config.set_role("a");
    (*config.mutable_limits())["cpus"].set_value(cpus);
  }
  return status;
}

TEST(PlanQuotas, SetsWhatDiffersAndTakesBackOnlyItsOwn) {
  constexpr int kRemoved = -1;
  const struct {
    const char* name;
    std::vector<int> wanted, at_master, own, former, updates, own_after, former_after;
  } cases[] = {
      {"new", {4}, {}, {}, {}, {4}, {4}, {}},
      {"a limit of zero is a limit", {0}, {}, {}, {}, {0}, {0}, {}},
      {"in force", {4}, {4}, {4}, {9}, {}, {4}, {9}},
      {"changed: either may be left after a crash", {6}, {4}, {4}, {9}, {6}, {4, 6}, {9}},
      {"changed by hand while in force", {4}, {9}, {4}, {}, {4}, {4}, {}},
      {"taken out", {}, {4}, {4, 6}, {}, {kRemoved}, {4}, {}},
      {"removal confirmed", {}, {}, {4}, {}, {}, {}, {}},
      {"set by hand", {}, {9}, {}, {}, {}, {}, {}},
      {"taken out, and since set by hand", {}, {7}, {4}, {9}, {}, {}, {}},
      {"found in force, so not its own", {4}, {4}, {}, {}, {}, {}, {}},
      {"replaces one set by hand", {4}, {9}, {}, {}, {4}, {4}, {9}},
      {"taken out: the former is put back", {}, {4}, {4}, {9}, {9}, {4}, {9}},
      {"putting back confirmed", {}, {9}, {4}, {9}, {}, {}, {}},
      {"taken out when it equals the former", {}, {9}, {9}, {9}, {}, {}, {}},
  };
  const auto limit_in = [&](const mesos::QuotaConfig& config) {
    return config.limits().empty() ? kRemoved : static_cast<int>(config.limits().at("cpus").value());
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    std::vector<Quota> wanted;
    for (const int cpus : c.wanted) wanted.push_back({.role = "a", .limit = {{"cpus", cpus * 1000}}});
    OwnQuotas own;
    if (!c.own.empty()) own["a"].sent = cpu_limits(c.own);
    if (!c.former.empty()) own["a"].former = cpu_limits(c.former).configs(0);
    QuotaPlan plan = plan_quotas(wanted, cpu_limits(c.at_master), own);

    std::vector<int> updates;
    std::vector<int> sent;
    std::vector<int> former;
    for (const QuotaUpdate& update : plan.updates) updates.push_back(limit_in(update.config));
    const OwnQuota& after = plan.own["a"];
    for (const auto& config : after.sent.configs()) sent.push_back(limit_in(config));
    if (after.former) former.push_back(limit_in(*after.former));
    EXPECT_EQ(updates, c.updates);
    EXPECT_EQ(sent, c.own_after);
    EXPECT_EQ(former, c.former_after);
  }
}

TEST(QuotasNotInForce, NamesWhatHasYetToBeSetOrTakenBack) {
  const Policy policy{.quotas = {{.role = "changed", .limit = {{"cpus", 2000}}},
                                 {.role = "new", .limit = {{"cpus", 2000}}},
                                 {.role = "same", .guarantee = {{"mem", 0}}, .limit = {{"cpus", 2000}}},
                                 {.role = "nested/limit", .limit = {{"cpus", 2000}}},
                                 {.role = "nested/guarantee", .guarantee = {{"cpus", 2000}}}}};
  const UpkeepStatus status{.quotas = {{"changed", {.limit = {{"cpus", 1000}}, .own = true}},
                                       {"same", {.limit = {{"cpus", 2000}}, .own = true}},
                                       {"gone", {.limit = {{"cpus", 2000}}, .own = true}},
                                       {"by-hand", {.limit = {{"cpus", 2000}}}}}};
  using testing::Key;
  EXPECT_THAT(quotas_not_in_force(policy, status),
              testing::ElementsAre(Key("changed"), Key("gone"), Key("nested/guarantee"), Key("new")));
}

TEST(PlanQuotas, DoesNotRepeatAGuaranteeOfZeroThatTheMasterDrops) {
  const Quota wanted[] = {{.role = "a", .guarantee = {{"mem", 0}}, .limit = {{"cpus", 4000}}}};
  EXPECT_TRUE(plan_quotas(wanted, cpu_limits({4}), {}).updates.empty());
}

TEST(QuotaStatuses, CountsReservationsAndAllocationsOnce) {
  const auto agents = quota_message<mesos::OperatorResponse::GetAgents>(R"(agents {
      agent_info { hostname: "h" } active: true version: "1"
      total_resources { name: "cpus" type: SCALAR scalar { value: 8 } }
      total_resources { name: "cpus" type: SCALAR scalar { value: 2 } reservations { role: "a/b" } }
      allocated_resources { name: "cpus" type: SCALAR scalar { value: 1 } reservations { role: "a/b" }
                            allocation_info { role: "a/b/c" } }
      allocated_resources { name: "cpus" type: SCALAR scalar { value: 0.5 } allocation_info { role: "a/b" } }
      allocated_resources { name: "cpus" type: SCALAR scalar { value: 4 } allocation_info { role: "ab" } } })");
  EXPECT_EQ(quota_statuses({}, cpu_limits({4}), Listing(agents)).at("a").consumed, (Amounts{{"cpus", 2500}}));
}

}  // namespace
}  // namespace mpp
