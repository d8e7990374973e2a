#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/policy/protocol/rig.h"

namespace mpp::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Optional;

constexpr const char* kToSpark = "rules: [{name: all, role: spark}]";
constexpr const char* kInSpark = "allocation_info {role: 'spark'}";
const std::string kDevAndOps = std::string(kMultiRole) + "roles: 'dev' roles: 'ops'";

std::string executor_of(int cpus) {
  return "executor {executor_id {value: 'e'} command {value: 'run'} resources {name: 'cpus' type: SCALAR "
         "scalar {value: " +
         std::to_string(cpus) + "}}}";
}

TEST(Session, RaisesTheFailoverTimeoutUntilTheFrameworkItselfLeaves) {
  Rig rig(kToSpark);
  Tenant job(rig, "job", "failover_timeout: 7");
  EXPECT_EQ(job.subscription.framework_info().failover_timeout(), 86400);
  job.session.leave(rig.now);
  EXPECT_FALSE(job.session.finished());
  EXPECT_EQ(job.own_calls().at(0).update_framework().framework_info().failover_timeout(), 7);
  EXPECT_TRUE(job.session.finished());
  EXPECT_EQ(rig.archived.size(), 1);
  rig.pass(std::chrono::minutes(2));
  EXPECT_TRUE(rig.archived.empty());
}

TEST(Session, RepeatsThePrincipalThatTheMasterFilledIn) {
  Rig rig(kToSpark);
  Tenant job(rig, "job", "", "", proto<Peer>("principal: 'alice'"));
  job.session.leave(rig.now);
  mesos::Call call;
  ASSERT_TRUE(job.session.next_call(call, rig.now));
  std::string text = "Changing framework's principal is not allowed.";
  job.session.on_answer(call.type(), {}, 400, text, rig.now);
  EXPECT_EQ(job.own_calls().at(0).update_framework().framework_info().principal(), "alice");
}

TEST(Session, MatchesOnTheUserThatTheMasterKeeps) {
  Rig rig("rules: [{name: staff, role: 'u-{user}'}]");
  const Tenant first(rig, "job", "user: 'bob'");
  const Tenant second(rig, "job", "user: 'alice'");
  EXPECT_EQ(second.subscription.framework_info().role(), "u-bob");
  EXPECT_TRUE(first.session.finished());
}

// Answers the proxy's next call, an update, with this refusal.
void refuse_update(Tenant& job, int status, std::string text) {
  mesos::Call call;
  ASSERT_TRUE(job.session.next_call(call, job.rig.now));
  ASSERT_EQ(call.type(), mesos::Call::UPDATE_FRAMEWORK);
  job.session.on_answer(call.type(), {}, status, text, job.rig.now);
}

std::string kept(const std::string& field, const std::string& from, const std::string& to) {
  return "FrameworkInfo update is not valid: Updating 'FrameworkInfo." + field +
         "' is unsupported; attempted to update from '" + from + "' to '" + to + "'";
}

TEST(Session, LearnsWhatTheMasterKeptFromItsRefusals) {
  Rig rig(kToSpark);
  Tenant job(rig, "job", "user: 'carol' id {value: 'job'} failover_timeout: 7");
  job.session.leave(rig.now);
  refuse_update(job, 400, kept("user", "b' to 'ob", "carol"));
  refuse_update(job, 400, kept("checkpoint", "true", "false"));
  const auto info = job.own_calls().at(0).update_framework().framework_info();
  EXPECT_EQ(info.user(), "b' to 'ob");
  EXPECT_TRUE(info.checkpoint());
  EXPECT_EQ(info.failover_timeout(), 7);
  EXPECT_TRUE(job.session.finished());
}

TEST(Session, DoesNotKeepTheRuleOfAUserThatItOnlyClaimedToBe) {
  Rig rig("rules: [{name: trusted, match: {user: carol}, role: trusted}, {name: rest, role: rest}]");
  Tenant job(rig, "job", "user: 'carol' id {value: 'job'}");
  const auto offer = job.offer("a").value();
  refuse_update(job, 400, kept("user", "bob", "carol"));
  EXPECT_EQ(job.own_calls(403).at(1).update_framework().framework_info().role(), "rest");
  EXPECT_FALSE(job.launch(offer, "t", "cpus:1"));
  EXPECT_FALSE(job.offer("a"));
}

TEST(Session, ARefusedUpdateDoesNotNameTheRoleThatItWouldHaveGot) {
  Rig rig("rules: [{name: r, role: {ops: hidden}}]");
  Tenant job(rig, "job", "role: 'dev'");
  auto call = proto<mesos::Call>(R"(type: UPDATE_FRAMEWORK framework_id {value: "job"}
      update_framework {framework_info {user: "root" name: "job" role: "ops"}})");
  OfferAnswers::Held held;
  ASSERT_FALSE(job.session.on_call(call, held, rig.now).answer);
  std::string text = "Roles [ hidden ] are not present in the master's --roles";
  job.session.on_answer(call.type(), {}, 400, text, rig.now);
  EXPECT_EQ(text, "Roles [ ops ] are not present in the master's --roles");
}

TEST(Session, AnExecutorThatNoRuleTouchesArrivesUnchangedWhenReused) {
  Rig rig("");
  Tenant job(rig, "job");
  const auto first = job.launch(job.offer("a").value(), "first", "cpus:1", executor_of(2)).value();
  const auto offer = job.offer("a", "cpus:5", "", "executor_ids {value: 'e'}").value();
  EXPECT_EQ(job.launch(offer, "second", "cpus:1", executor_of(2)).value().executor().DebugString(),
            first.executor().DebugString());
}

TEST(Session, BindsAnIdToItsCertificateAndListener) {
  Rig rig(kToSpark);
  const Tenant owner(rig, "job", "", "", proto<Peer>("listener: 'a' certificate: 'x' certificate: 'common'"));
  EXPECT_THAT(Tenant(rig, "job", "", "", proto<Peer>("listener: 'b' certificate: 'x'")).refusal,
              Optional(HasSubstr("listener")));
  EXPECT_THAT(Tenant(rig, "job", "", "", proto<Peer>("listener: 'a' certificate: 'common'")).refusal,
              Optional(HasSubstr("certificate")));
  EXPECT_TRUE(owner.session.ready());
}

TEST(Session, KeepsAnInvalidSubscriptionInvalid) {
  Rig rig(kToSpark);
  EXPECT_TRUE(Tenant(rig, "a", "role: 'a b'").refusal);
  EXPECT_TRUE(Tenant(rig, "b", kDevAndOps + " roles: 'dev'").refusal);
  EXPECT_TRUE(Tenant(rig, "c", kDevAndOps, "suppressed_roles: 'spark'").refusal);
}

TEST(Session, RolesThatShareARealOneTakeTurnsAndShareItsFilter) {
  Rig rig(kToSpark);
  Tenant job(rig, "job", kDevAndOps);
  EXPECT_THAT(job.subscription.framework_info().roles(), ElementsAre("spark"));
  const auto first = job.offer("a", "cpus:8", "", kInSpark).value();
  EXPECT_EQ(job.decline(first, 600), std::nullopt);
  EXPECT_EQ(job.own_calls().at(0).decline().filters().refuse_seconds(), 0);
  const auto second = job.offer("a", "cpus:8", "", kInSpark).value();
  EXPECT_NE(second.allocation_info().role(), first.allocation_info().role());
  EXPECT_EQ(job.decline(second, 600).value().decline().filters().refuse_seconds(), 600);

  EXPECT_EQ(job.send("type: SUPPRESS suppress {roles: 'dev'}"), std::nullopt);
  EXPECT_EQ(job.offer("b", "cpus:8", "", kInSpark).value().allocation_info().role(), "ops");
  EXPECT_THAT(job.send("type: SUPPRESS suppress {roles: 'ops'}").value().suppress().roles(),
              ElementsAre("spark"));
}

TEST(Session, AResultNamesTheSharingRoleThatAskedForIt) {
  Rig rig(kToSpark);
  Tenant job(rig, "job", kDevAndOps, "suppressed_roles: 'dev'");
  mesos::Call call = Tenant::launch_call(job.offer("a", "cpus:8", "", kInSpark).value(), "t", "cpus:1");
  auto& reserve = *call.mutable_accept()->add_operations() =
      proto<mesos::Offer::Operation>("type: RESERVE id {value: 'op'}");
  *reserve.mutable_reserve()->mutable_resources() = resources("cpus(ops+):2");
  Resources real = job.send(call).value().accept().operations(1).reserve().resources();
  real[0].mutable_allocation_info()->set_role("spark");

  auto result = proto<mesos::Event>(R"(type: UPDATE_OPERATION_STATUS
      update_operation_status {status {operation_id {value: "op"} state: OPERATION_FINISHED}})");
  *result.mutable_update_operation_status()->mutable_status()->mutable_converted_resources() = real;
  EXPECT_EQ(text_of(job.hear(result).value().update_operation_status().status().converted_resources()),
            "cpus(ops):2");
  auto end = proto<mesos::Event>("type: UPDATE update {status {task_id {value: 't'} state: TASK_FAILED}}");
  *end.mutable_update()->mutable_status()->mutable_limitation()->mutable_resources() = real;
  EXPECT_EQ(text_of(job.hear(end).value().update().status().limitation().resources()), "cpus(ops):2");
}

TEST(Session, GivesAnOfferToTheSharingRoleWhoseOwnConstraintsItMeets) {
  Rig rig(kToSpark);
  Tenant job(rig, "job", kDevAndOps, R"(offer_constraints {role_constraints {key: "dev" value {groups {
      attribute_constraints {selector {attribute_name: "ssd"} predicate {exists {}}}}}}})");
  EXPECT_FALSE(job.subscription.has_offer_constraints());
  for (const char* agent : {"a", "b"})
    EXPECT_EQ(job.offer(agent, "cpus:8", "", kInSpark).value().allocation_info().role(), "ops");
}

TEST(Session, DeclinesForLongOnlyWhereFixedFactsDecide) {
  Rig rig("rules: [{name: r, constraints: [offer.cpus >= 2, level > 1]}]");
  Tenant job(rig, "job");
  job.own_calls();
  EXPECT_EQ(job.offer("a", "cpus:1", "level:2"), std::nullopt);
  EXPECT_EQ(job.offer("b", "cpus:1", "level:1"), std::nullopt);
  const auto calls = job.own_calls();
  ASSERT_EQ(calls.size(), 2);
  EXPECT_EQ(calls[0].decline().filters().refuse_seconds(), 5);
  EXPECT_EQ(calls[1].decline().filters().refuse_seconds(), 3600);
  EXPECT_EQ(job.hear(proto<mesos::Event>("type: RESCIND rescind {offer_id {value: 'O2'}}")), std::nullopt);
  EXPECT_EQ(job.hear(proto<mesos::Event>(R"(type: INVERSE_OFFERS inverse_offers {inverse_offers {
      id {value: "O3"} framework_id {value: "job"} agent_id {value: "b"}}})")),
            std::nullopt);
  EXPECT_FALSE(job.session.starved(rig.now));
  EXPECT_TRUE(job.session.starved(rig.now + std::chrono::seconds(61)));
}

TEST(Session, LeavesAnOfferUsableWhenTheMasterRefusesTheCall) {
  Rig rig(kToSpark);
  Tenant job(rig, "job");
  const auto offer = job.offer("a").value();
  ASSERT_TRUE(job.send(Tenant::launch_call(offer, "t", "cpus:1"), 400));
  EXPECT_TRUE(job.launch(offer, "t", "cpus:1"));
  EXPECT_FALSE(job.launch(offer, "again", "cpus:1"));
  EXPECT_EQ(job.last_status().state(), mesos::TASK_LOST);
}

TEST(Session, RefusesALaunchThatDependsOnAFailedReserveAsRetryable) {
  Rig rig("rules: [{name: r, role: corp/web}]");
  Tenant job(rig, "job", "role: 'dev' capabilities {type: PARTITION_AWARE}");
  mesos::Call call = Tenant::launch_call(job.offer("a", "cpus(corp):4 cpus:1").value(), "t", "cpus(dev+):2");
  auto& reserve = *call.mutable_accept()->add_operations();
  reserve.set_type(mesos::Offer::Operation::RESERVE);
  *reserve.mutable_reserve()->mutable_resources() = resources("cpus(dev+):2");
  call.mutable_accept()->mutable_operations()->SwapElements(0, 1);
  EXPECT_TRUE(job.send(call).value().accept().operations().empty());
  EXPECT_EQ(job.last_status().state(), mesos::TASK_DROPPED);
  EXPECT_EQ(text_of(job.offer("a", "cpus(corp):4 cpus:1").value().resources()), "cpus(*):1");
}

TEST(Session, RefusesWhatWouldTakeTooLongToBindAndGoesOn) {
  Rig rig(kToSpark);
  Tenant job(rig, "job", "role: 'dev'");
  mesos::Call call = Tenant::launch_call(job.offer("a").value(), "t", "cpus:1");
  auto& reserve = *call.mutable_accept()->add_operations();
  reserve.set_type(mesos::Offer::Operation::RESERVE);
  const Resources crumb = resources("cpus(dev+):0.001");
  for (int count = 0; count < 3000; ++count) reserve.mutable_reserve()->mutable_resources()->MergeFrom(crumb);
  call.mutable_accept()->mutable_operations()->SwapElements(0, 1);
  const mesos::Call::Accept sent = job.send(call).value().accept();
  ASSERT_EQ(sent.operations_size(), 1);
  EXPECT_EQ(sent.operations(0).reserve().resources_size(), 3000);
  EXPECT_EQ(job.last_status().state(), mesos::TASK_LOST);
  EXPECT_THAT(job.last_status().message(), HasSubstr("too many pieces"));
  EXPECT_TRUE(job.launch(job.offer("a").value(), "t", "cpus:1"));
}

TEST(Session, SendsARunningExecutorAsItWasLaunchedAfterARestartAndARoleChange) {
  Rig rig(kToSpark);
  {
    Tenant job(rig, "job");
    ASSERT_TRUE(
        job.launch(job.offer("a", "cpus(spark):1 cpus:7").value(), "first", "cpus:1", executor_of(2)));
  }
  rig.start("rules: [{name: all, role: other, container: {containerizer: docker, image: x}}]");
  Tenant job(rig, "job");
  job.own_calls();
  const auto task = job.launch(job.offer("a", "cpus:1", "", "executor_ids {value: 'e'}").value(), "second",
                               "cpus:1", executor_of(2));
  EXPECT_EQ(text_of(task.value().executor().resources()), "cpus(*):1 cpus(spark):1");
  EXPECT_EQ(task.value().executor().resources(0).allocation_info().role(), "spark");
  EXPECT_FALSE(task.value().executor().has_container());
}

TEST(Session, AnOldOfferDoesNotVouchForAnExecutorThatHasEnded) {
  Rig rig("rules: [{name: r, container: {allowed_images: ['example/*']}}]");
  Tenant job(rig, "job");
  auto& running = *rig.cluster.mutable_get_executors()->add_executors();
  running.mutable_agent_id()->set_value("a");
  *running.mutable_executor_info() = Tenant::launch_call({}, "t", "", executor_of(1))
                                         .accept()
                                         .operations(0)
                                         .launch()
                                         .task_infos(0)
                                         .executor();
  running.mutable_executor_info()->mutable_framework_id()->set_value("job");
  rig.add_agent("a");
  const auto one = job.offer("a", "cpus:8", "", "executor_ids {value: 'e'}").value();
  const auto two = job.offer("a", "cpus:8", "", "executor_ids {value: 'e'}").value();
  EXPECT_TRUE(job.launch(one, "first", "cpus:1", executor_of(1)));
  job.hear(proto<mesos::Event>("type: FAILURE failure {agent_id {value: 'a'} executor_id {value: 'e'}}"));
  EXPECT_FALSE(job.launch(two, "second", "cpus:1", executor_of(1)));
}

TEST(Session, AReloadRescindsAndRevivesButWakesNoSuppressedRole) {
  Rig rig("rules: [{name: r, constraints: [level == 1]}]");
  Tenant job(rig, "job", kDevAndOps, "suppressed_roles: 'ops'");
  ASSERT_TRUE(job.offer("a", "cpus:8", "level:1", "allocation_info {role: 'dev'}"));
  ASSERT_FALSE(job.offer("b", "cpus:8", "level:2", "allocation_info {role: 'dev'}"));
  job.own_calls();
  rig.reload("rules: [{name: r, constraints: [level == 2]}]");
  EXPECT_EQ(job.heard.back().rescind().offer_id().value(), "O1");
  EXPECT_THAT(job.own_calls().back().revive().roles(), ElementsAre("dev"));
  EXPECT_TRUE(rig.governor->policy_applied());
}

TEST(Session, LiftsTheLongFiltersThatASuccessorInherits) {
  Rig rig("rules: [{name: r, constraints: [agent.id == a]}]");
  Tenant first(rig, "job");
  ASSERT_FALSE(first.offer("b"));
  EXPECT_EQ(Tenant(rig, "job").own_call_types(), "REVIVE");
}

TEST(Session, KeepsOnlyItsRoleWhenTheMasterRefusesTheNewOne) {
  Rig rig(kToSpark);
  Tenant job(rig, "job");
  rig.reload("rules: [{name: other, role: forbidden}]");
  EXPECT_EQ(job.own_call_types(403), "UPDATE_FRAMEWORK");
  EXPECT_EQ(job.session.terms()->rule->name, "other");
  EXPECT_TRUE(job.session.terms()->by_real.contains("spark"));
  EXPECT_FALSE(rig.governor->policy_applied());
  EXPECT_TRUE(job.offer("a"));
}

TEST(Session, GoesOnWithoutAPushdownThatTheMasterRefuses) {
  Rig rig("rules: [{name: r, constraints: [ssd exists]}]");
  Tenant job(rig, "job");
  EXPECT_EQ(job.own_call_types(400), "UPDATE_FRAMEWORK REVIVE");
  rig.add_agent("a");
  EXPECT_EQ(job.own_call_types(), "");
  EXPECT_TRUE(rig.governor->policy_applied());
}

TEST(Session, OneThatAReloadRejectsKeepsItsStreamAndGetsNoOffers) {
  Rig rig(kToSpark);
  Tenant job(rig, "job");
  rig.reload("unmatched: reject");
  EXPECT_THAT(job.own_calls().at(0).suppress().roles(), ElementsAre("spark"));
  EXPECT_EQ(job.send("type: REVIVE"), std::nullopt);
  EXPECT_FALSE(job.offer("a"));
  EXPECT_FALSE(job.session.finished());
  rig.reload(kToSpark);
  EXPECT_EQ(job.own_call_types(), "DECLINE REVIVE");
}

TEST(Session, RefusesAnUpdateIntoARejectingRule) {
  Rig rig("rules: [{name: closed, match: {role: ops}, reject: Ask first}]");
  Tenant job(rig, "job");
  job.send("type: UPDATE_FRAMEWORK update_framework {framework_info {user: 'root' name: 'job' role: 'ops'}}");
  EXPECT_EQ(job.answer.value().status, 403);
  EXPECT_TRUE(job.offer("a"));
}

TEST(Session, BringsADriverUpToDateAfterAGap) {
  Rig rig(kToSpark);
  Tenant job(rig, "job", "", "", proto<Peer>("driver_pid: 'scheduler@127.0.0.1:1'"));
  ASSERT_TRUE(job.launch(job.offer("a").value(), "t", "cpus:1"));
  ASSERT_TRUE(job.offer("b"));
  job.session.stream_lost(true);
  EXPECT_EQ(job.heard.back().rescind().offer_id().value(), "O2");
  job.subscribe();
  const auto calls = job.own_calls();
  ASSERT_EQ(calls.size(), 2);
  EXPECT_EQ(calls[0].reconcile().tasks(0).task_id().value(), "t");
  EXPECT_TRUE(calls[1].reconcile().tasks().empty());
}

}  // namespace
}  // namespace mpp::testing
