// What the simulation of faults has found, each in a few steps.

#include <gtest/gtest.h>

#include "policy/engine/resolve.h"
#include "tests/unit/policy/protocol/rig.h"

namespace mpp::testing {
namespace {

TEST(Recovery, APolicyThatIsReplacedDuringASubscriptionIsStoredForThatFramework) {
  Rig rig("rules: [{name: team, role: one}]");
  const auto former = rig.governor->policy();
  rig.reload("rules: [{name: team, role: two}]");
  auto record =
      proto<FrameworkRecord>("peer {} asked {framework_info {name: 'job' user: 'u' id {value: 'job'}}}");
  const auto terms = resolve(former, record, rig.now);
  rig.governor->frameworks().put(record, terms);
  EXPECT_TRUE(rig.archived.contains("former_policy/" + former->hash));
}

TEST(Recovery, AReviveThatWaitsForMinRefuseOutlastsTheSubscription) {
  for (const int revives : {1, 2}) {
    Rig rig("rules: [{name: team, offers: {min_refuse: 1m}}]");
    {
      Tenant job(rig, "job");
      for (int sent = 0; sent < revives; ++sent) EXPECT_EQ(job.send("type: REVIVE").has_value(), sent == 0);
    }
    EXPECT_EQ(Tenant(rig, "job").own_call_types(), revives == 2 ? "REVIVE" : "");
  }
}

TEST(Recovery, AReviveThatWaitsForMinRefuseGoesNoSoonerForANewGuard) {
  const std::string rule = "rules: [{name: team, offers: {min_refuse: 1m}}]\n";
  Rig rig(rule);
  Tenant job(rig, "job");
  job.send("type: REVIVE"), job.send("type: REVIVE");
  rig.reload(rule + "guards: [{name: g, container: {forbid: [privileged]}}]");
  EXPECT_EQ(job.own_call_types(), "");
  rig.pass(std::chrono::minutes(1));
  EXPECT_EQ(job.own_call_types(), "REVIVE");
}

TEST(Recovery, ADriversReviveIsStoredBeforeTheMasterGetsIt) {
  Rig rig("rules: [{name: team}]");
  Tenant job(rig, "job", "", "suppressed_roles: '*'", proto<Peer>("driver_pid: 'driver@127.0.0.1:1'"));
  const auto waits_for_disk = [&] {
    auto call = proto<mesos::Call>("type: REVIVE framework_id {value: 'job'}");
    OfferAnswers::Held held;
    return job.session.on_call(call, held, rig.now).durable;
  };
  EXPECT_TRUE(waits_for_disk());
  EXPECT_FALSE(waits_for_disk());
}

}  // namespace
}  // namespace mpp::testing
