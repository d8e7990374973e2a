#include "tests/unit/policy/protocol/machine_rig.h"

namespace mpp::testing {
namespace {

// It holds an offer for each letter.
void subscribe_with_offers(Wire& job, const std::string& letters, const std::string& peer = "") {
  job.answers_count = peer.empty();
  job.subscribe("", peer);
  for (const char letter : letters) job.offer({letter});
  (void)job.did();
}

TEST(CallQueue, DeclinesThatWaitBehindACallAreJoinedAndALoneOneGoesAtOnce) {
  MachineRig rig;
  Wire job(rig);
  subscribe_with_offers(job, "abcd", kDriver);
  job.decline("a"), job.decline("b"), job.decline("c");
  EXPECT_EQ(job.did(), ">DECLINE(a)");
  job.answered();
  job.answered();
  job.decline("d");
  EXPECT_EQ(job.did(), ">DECLINE(bc) >DECLINE(d)");
}

TEST(CallQueue, NoCallIsOvertakenOrKeptWaitingByJoining) {
  MachineRig rig;
  Wire job(rig);
  subscribe_with_offers(job, "abcde", kDriver);
  job.kill();
  job.decline("a"), job.decline("b"), job.decline("c", 120);
  job.reconcile("x"), job.reconcile("y");
  job.call("type: RECONCILE reconcile {}");
  job.decline("d"), job.decline("e");
  job.kill();
  EXPECT_EQ(job.did(), ">KILL >DECLINE(ab) >DECLINE(c) >RECONCILE(xy) >RECONCILE >DECLINE(de) >KILL");
}

TEST(CallQueue, AnOfferIsNotTakenBackWhileItsAnswerWaitsForASlowMaster) {
  MachineRig rig("rules: [{name: prompt, offers: {hold_at_most: 5s}}]");
  Wire job(rig);
  subscribe_with_offers(job, "ab", kDriver);
  job.kill(), job.decline("a", 3600);
  rig.run(std::chrono::seconds(8));
  EXPECT_EQ(job.did(), ">KILL");
  job.answered();
  rig.run(std::chrono::seconds(1));
  EXPECT_EQ(job.did(), ">DECLINE(a) <RESCIND >DECLINE(b)");
}

TEST(CallQueue, AnOfferIsNotTakenBackWhileItsAnswerWaitsForAMasterThatIsSlowAgain) {
  MachineRig rig("rules: [{name: prompt, offers: {hold_at_most: 5s}}]");
  Wire job(rig);
  subscribe_with_offers(job, "a", kDriver);
  rig.run(std::chrono::milliseconds(900));
  job.offer("b");
  job.kill(), job.decline("a", 3600);
  rig.run(std::chrono::milliseconds(4500));
  job.answered(), job.decline("b", 3600);
  rig.run(std::chrono::seconds(3));
  job.answered();
  EXPECT_EQ(job.did(), "<OFFERS >KILL >DECLINE(a) >DECLINE(b)");
}

TEST(CallQueue, AnOfferIsTakenBackWhileItsAnswerWaitsForTheFrameworksOwnRate) {
  MachineRig rig("rules: [{name: prompt, calls_per_second: 0.1, offers: {hold_at_most: 5s}}]");
  Wire job(rig);
  subscribe_with_offers(job, "a", kDriver);
  job.kill(), job.answered(), job.decline("a", 3600);
  rig.run(std::chrono::seconds(6));
  EXPECT_EQ(job.did(), ">KILL <RESCIND >DECLINE(a)");
}

TEST(CallQueue, EachJoinedReconcileGetsTheMastersAnswer) {
  MachineRig rig;
  Wire job(rig);
  job.subscribe();
  job.reconcile("x"), job.reconcile("y"), job.reconcile("z");
  job.answered();
  job.answered(500);
  EXPECT_EQ(job.did(), ">RECONCILE(x) <202 >RECONCILE(yz) <500 <500");
}

TEST(CallQueue, ADriversJoinedReconcilesGoAgainAfterABrokenConnection) {
  MachineRig rig;
  Wire job(rig);
  subscribe_with_offers(job, "", kDriver);
  job.kill(), job.reconcile("x"), job.reconcile("y");
  job.answered();
  job.answered(0);
  rig.run(std::chrono::milliseconds(100));
  job.probed({202});
  (void)job.did();
  job.subscribed();
  EXPECT_EQ(job.did(), "close-former >RECONCILE >RECONCILE(xy)");
}

TEST(CallQueue, TheProxyAnswersADeclineItselfUnlessItsCredentialsAreNew) {
  MachineRig rig;
  Wire job(rig);
  subscribe_with_offers(job, "ab");
  job.decline("a");
  job.answered();
  EXPECT_EQ(job.did(), "<202 >DECLINE(a)");
  job.call("type: DECLINE decline {offer_ids {value: 'b'}}", "Basic wrong");
  job.answered(401);
  EXPECT_EQ(job.did(), ">DECLINE(b) <401");
}

TEST(CallQueue, ADeclineThatTheMasterRefusesAfterTheProxys202RenewsTheSubscription) {
  MachineRig rig;
  Wire job(rig);
  subscribe_with_offers(job, "a");
  job.decline("a");
  job.answered(400, "no");
  rig.run(std::chrono::milliseconds(100));
  EXPECT_EQ(job.did(), "<202 >DECLINE(a) probe");
}

TEST(CallQueue, JoiningNeverFillsTheQueue) {
  MachineRig rig("", {.queued_calls = 2});
  Wire job(rig);
  subscribe_with_offers(job, "abcd", kDriver);
  job.decline("a"), job.decline("b"), job.decline("c"), job.decline("d");
  job.answered();
  EXPECT_EQ(job.did(), ">DECLINE(a) >DECLINE(bc) >DECLINE(d)");
}

TEST(CallQueue, ACallPastTheLimitIsRefusedButATeardownFits) {
  MachineRig rig("", {.queued_calls = 1});
  Wire job(rig);
  subscribe_with_offers(job, "a");
  job.call("type: UPDATE_FRAMEWORK update_framework {framework_info {name: 'b' user: 'u' id {value: 'f'}}}");
  job.kill(), job.decline("a"), job.call("type: TEARDOWN");
  job.answered(200);
  EXPECT_EQ(job.did(), ">UPDATE_FRAMEWORK(grace) <503 <200 >KILL >TEARDOWN");
}

}  // namespace
}  // namespace mpp::testing
