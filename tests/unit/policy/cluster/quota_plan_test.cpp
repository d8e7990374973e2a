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

TEST(PlanQuotas, SetsWhatDiffersAndRemovesOnlyItsOwn) {
  constexpr int kRemoved = -1;
  const struct {
    const char* name;
    std::vector<int> wanted, at_master, own, updates, own_after;
  } cases[] = {
      {"new", {4}, {}, {}, {4}, {4}},
      {"a limit of zero is a limit", {0}, {}, {}, {0}, {0}},
      {"in force", {4}, {4}, {4}, {}, {4}},
      {"changed: either may be left after a crash", {6}, {4}, {4}, {6}, {4, 6}},
      {"changed by hand", {4}, {9}, {4}, {4}, {4}},
      {"taken out", {}, {4}, {4, 6}, {kRemoved}, {4}},
      {"removal confirmed", {}, {}, {4}, {}, {}},
      {"set by hand", {}, {9}, {}, {}, {}},
      {"taken out, and since set by hand", {}, {9}, {4}, {}, {}},
      {"found in force, so not its own", {4}, {4}, {}, {}, {}},
  };
  const auto limits_in = [&](const auto& configs) {
    std::vector<int> limits;
    for (const auto& config : configs) {
      limits.push_back(config.limits().empty() ? kRemoved
                                               : static_cast<int>(config.limits().at("cpus").value()));
    }
    return limits;
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    std::vector<Quota> wanted;
    for (const int cpus : c.wanted) wanted.push_back({.role = "a", .limit = {{"cpus", cpus * 1000}}});
    QuotaPlan plan = plan_quotas(wanted, cpu_limits(c.at_master), {{"a", cpu_limits(c.own)}});
    EXPECT_EQ(limits_in(plan.updates), c.updates);
    EXPECT_EQ(limits_in(plan.own["a"].configs()), c.own_after);
  }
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
  EXPECT_EQ(quota_statuses(cpu_limits({4}), agents).at("a").consumed, (Amounts{{"cpus", 2500}}));
}

}  // namespace
}  // namespace mpp
