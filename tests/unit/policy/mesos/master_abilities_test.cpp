#include "policy/mesos/master_abilities.h"

#include <gtest/gtest.h>

namespace mpp {
namespace {

TEST(MasterAbilities, FollowEachLineOfReleases) {
  using Feature = MasterAbilities::Feature;
  using Defect = MasterAbilities::Defect;
  const struct {
    const char* version;
    bool aborts_on_role_change, suppresses, updates, constrains;
  } cases[] = {
      {"1.4.3", false, false, false, false},  {"1.5.0", true, false, false, false},
      {"1.6.2", true, false, false, false},   {"1.7.2", true, false, false, false},
      {"1.7.3", false, true, false, false},   {"1.8.0-rc1", true, false, false, false},
      {"1.8.1", false, true, false, false},   {"1.9", false, true, true, false},
      {"1.10.0", false, true, true, false},   {"1.11.0", false, true, true, true},
      {"2.0.0", false, true, true, true},     {"", true, false, false, false},
      {"unknown", true, false, false, false},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.version);
    const MasterAbilities master(c.version);
    EXPECT_EQ(master.has(Defect::kSuppressedRoleChange), c.aborts_on_role_change);
    EXPECT_EQ(master.can(Feature::kSuppressedRoles), c.suppresses);
    EXPECT_EQ(master.can(Feature::kUpdateFramework), c.updates);
    EXPECT_EQ(master.can(Feature::kOfferConstraints), c.constrains);
  }
}

TEST(MasterAbilities, NameTheVersionThatAFeatureNeeds) {
  constexpr auto kQuota = MasterAbilities::Feature::kUpdateQuota;
  EXPECT_EQ(MasterAbilities("1.8.1").lacks(kQuota),
            "UPDATE_QUOTA needs Mesos 1.9 or later, and the master is 1.8.1");
  EXPECT_EQ(MasterAbilities::newest().lacks(kQuota), "");
}

}  // namespace
}  // namespace mpp
