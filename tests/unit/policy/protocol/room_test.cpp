// Who is shown what under a limit, and when the proxy revives a framework.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <list>
#include <set>

#include "tests/unit/policy/protocol/room_rig.h"

namespace mpp::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The framework is offered an agent while it has no room.
void make_wait(Tenant& tenant) {
  ASSERT_FALSE(tenant.offer("c"));
  ASSERT_EQ(tenant.own_call_types(), "DECLINE SUPPRESS");
}

int rescinded_by(const Tenant& tenant) {
  return static_cast<int>(std::ranges::count(tenant.heard, mesos::Event::RESCIND, &mesos::Event::type));
}

TEST(Room, AFrameworkThatTheMasterHasNothingForIsNeitherSuppressedNorRevived) {
  RoomRig rig("total: {cpus: 8}");
  Tenant worker(rig, "worker"), other(rig, "other");
  rig.run(worker, worker.offer("a").value(), "t", "cpus:8");
  rig.pass(2s);
  rig.finish(worker, "t");
  EXPECT_EQ(other.own_call_types(), "");
  EXPECT_EQ(shown_text(worker.offer("a")), "cpus(*):8");
}

TEST(Room, ATurnUsesTheEvidenceUp) {
  RoomRig rig("total: {cpus: 8}");
  Tenant worker(rig, "worker"), other(rig, "other");
  rig.run(worker, worker.offer("a").value(), "t", "cpus:8");
  make_wait(other);
  rig.finish(worker, "t");
  EXPECT_EQ(other.own_call_types(), "REVIVE");
  rig.pass(1s);
  rig.run(worker, worker.offer("a").value(), "t", "cpus:8");
  rig.finish(worker, "t");
  EXPECT_EQ(other.own_call_types(), "");
}

TEST(Room, TheProxysReviveShowsNothingThatWasDeclined) {
  RoomRig rig("total: {cpus: 8}");
  Tenant worker(rig, "worker"), idle(rig, "idle");
  idle.decline(idle.offer("a").value(), 600);
  rig.run(worker, worker.offer("b").value(), "t", "cpus:8");
  make_wait(idle);
  rig.pass(100s - 200ms);
  rig.finish(worker, "t");
  ASSERT_EQ(idle.own_call_types(), "REVIVE");
  EXPECT_FALSE(idle.offer("a"));
  EXPECT_EQ(idle.own_calls().at(0).decline().filters().refuse_seconds(), 500);
  EXPECT_EQ(rig.drops.back(), "declined");
  rig.pass(1min);
  EXPECT_EQ(idle.own_call_types(), "");
  idle.send("type: REVIVE");
  EXPECT_TRUE(idle.offer("a"));
}

TEST(Room, ADeclineHidesOnlyWhatTheMastersFilterWould) {
  const struct {
    const char* offered;
    const char* attributes;
    bool shown;
  } cases[] = {
      {"cpus:4 ports:[1-9]", "rack:r1", false}, {"cpus:3 ports:[2-3,5-6]", "rack:r1", false},
      {"cpus:5 ports:[1-9]", "rack:r1", true},  {"cpus:1 ports:[10-10]", "rack:r1", true},
      {"cpus(dev+):1", "rack:r1", true},        {"cpus:1 mem:1", "rack:r1", true},
      {"cpus:4 ports:[1-9]", "rack:r2", true},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(std::string(c.offered) + ' ' + c.attributes);
    RoomRig rig("total: {cpus: 8}");
    Tenant job(rig, "job", "role: 'dev'");
    job.decline(job.offer("a", "cpus:4 ports:[1-9]", "rack:r1").value(), 600);
    EXPECT_EQ(job.offer("a", c.offered, c.attributes).has_value(), c.shown);
  }
}

TEST(Room, WhatALaunchLeftOverStaysFiltered) {
  RoomRig rig("total: {cpus: 20}");
  Tenant job(rig, "job");
  rig.run(job, job.offer("a").value(), "t", "cpus:3", 600);
  EXPECT_FALSE(job.offer("a", "cpus:5"));
  EXPECT_TRUE(job.offer("a", "cpus:8"));
}

TEST(Room, AFrameworkThatDeclinesACutOfferWaitsForMore) {
  RoomRig rig("total: {cpus: 8}");
  Tenant worker(rig, "worker"), job(rig, "job");
  rig.run(worker, worker.offer("a", "cpus:5").value(), "large", "cpus:5");
  rig.run(worker, worker.offer("a", "cpus:1").value(), "small", "cpus:1");
  job.decline(job.offer("b").value(), 600);
  rig.pass(2s);
  EXPECT_EQ(job.own_call_types(), "");
  rig.finish(worker, "small");
  ASSERT_EQ(job.own_call_types(), "REVIVE");
  const auto larger = job.offer("b");
  ASSERT_EQ(shown_text(larger), "cpus(*):3");
  job.decline(larger.value(), 600);

  rig.run(worker, worker.offer("a", "cpus:1").value(), "small", "cpus:1");
  rig.finish(worker, "small");
  EXPECT_EQ(job.own_call_types(), "");
  rig.finish(worker, "large");
  EXPECT_EQ(job.own_call_types(), "REVIVE");
}

TEST(Room, AfterALaunchOnACutOfferAnyRoomRevives) {
  RoomRig rig("total: {cpus: 4}");
  Tenant worker(rig, "worker"), job(rig, "job");
  rig.run(worker, worker.offer("a", "cpus:1").value(), "t", "cpus:1");
  rig.run(job, job.offer("b").value(), "three", "cpus:3", 600);
  EXPECT_EQ(job.own_call_types(), "SUPPRESS");
  rig.finish(worker, "t");
  EXPECT_EQ(job.own_call_types(), "REVIVE");
  EXPECT_EQ(shown_text(job.offer("b", "cpus:5")), "cpus(*):1");
}

TEST(Room, ThePrincipalThatHoldsLeastIsFirst) {
  RoomRig rig("total: {cpus: 8}");
  Tenant ann(rig, "ann", "principal: 'ann'"), anns_second(rig, "ann2", "principal: 'ann'");
  Tenant bob(rig, "bob", "principal: 'bob'");
  rig.run(ann, ann.offer("a", "cpus:6").value(), "t", "cpus:6");
  rig.run(bob, bob.offer("b").value(), "t", "cpus:2");
  make_wait(anns_second);
  make_wait(bob);
  rig.finish(bob, "t");
  EXPECT_EQ(anns_second.own_call_types(), "");
  EXPECT_EQ(bob.own_call_types(), "REVIVE");
}

TEST(Room, AFrameworkThatHoldsNothingAndKeepsDecliningIsNotAlwaysFirst) {
  RoomRig rig("total: {cpus: 10}");
  Tenant worker(rig, "worker", "principal: 'ann'"), idle(rig, "idle", "principal: 'bob'");
  rig.run(worker, worker.offer("a", "cpus:2").value(), "t", "cpus:2");
  const mesos::Offer held = idle.offer("b").value();
  EXPECT_FALSE(idle.offer("c"));
  EXPECT_FALSE(worker.offer("a", "cpus:6"));
  rig.pass(1s);
  ASSERT_EQ(worker.own_call_types(), "DECLINE SUPPRESS");
  idle.decline(held, 0);
  EXPECT_EQ(worker.own_call_types(), "REVIVE");
}

TEST(Room, TurnsOnPartialOffersArePacedAndTheRoomIsKeptMeanwhile) {
  RoomRig rig("total: {cpus: 4}");
  Tenant worker(rig, "worker"), first(rig, "first"), second(rig, "second");
  rig.run(worker, worker.offer("a").value(), "t", "cpus:1");
  const mesos::Offer held = worker.offer("a").value();
  for (Tenant* tenant : {&first, &second}) ASSERT_FALSE(tenant->offer("c"));
  rig.pass(1s);
  for (Tenant* tenant : {&first, &second}) ASSERT_EQ(tenant->own_call_types(), "DECLINE SUPPRESS");
  worker.decline(held, 0);
  ASSERT_EQ(first.own_call_types(), "REVIVE");
  rig.run(first, first.offer("c").value(), "t", "cpus:1");
  EXPECT_EQ(second.own_call_types(), "");
  EXPECT_FALSE(worker.offer("a"));
  EXPECT_EQ(worker.own_call_types(), "DECLINE SUPPRESS");
  rig.pass(100ms);
  EXPECT_EQ(second.own_call_types(), "REVIVE");
  EXPECT_EQ(shown_text(second.offer("c")), "cpus(*):2");
}

TEST(Room, EachTurnThatBringsNoOfferRevivesTwiceAsMany) {
  RoomRig rig("total: {cpus: 8}");
  Tenant worker(rig, "worker");
  rig.run(worker, worker.offer("a").value(), "t", "cpus:8");
  std::list<Tenant> others;
  for (int number = 0; number < 20; ++number)
    make_wait(others.emplace_back(rig, "other" + std::to_string(number)));
  rig.finish(worker, "t");
  std::vector<std::ptrdiff_t> revived;
  for (int second = 0; second < 6; ++second, rig.pass(1s))
    revived.push_back(
        std::ranges::count_if(others, [](Tenant& one) { return one.own_call_types() == "REVIVE"; }));
  EXPECT_THAT(revived, ElementsAre(1, 2, 4, 8, 5, 0));
}

TEST(Room, EmptyTurnsSideBySideCountAsOne) {
  RoomRig rig("total: {cpus: 24}");
  Tenant worker(rig, "worker");
  rig.run(worker, worker.offer("a", "cpus:24").value(), "t", "cpus:24");
  std::list<Tenant> others;
  for (int number = 0; number < 20; ++number)
    make_wait(others.emplace_back(rig, "other" + std::to_string(number)));
  const auto revived = [&] {
    return std::ranges::count_if(others, [](Tenant& one) { return one.own_call_types() == "REVIVE"; });
  };
  rig.finish(worker, "t");
  EXPECT_EQ(revived(), 3);
  rig.pass(1s);
  EXPECT_EQ(revived(), 6);
}

TEST(Room, ABusyFrameworkIsRevivedWhileTheMasterGoesThroughIdleOnes) {
  RoomRig rig("total: {cpus: 16}");
  Tenant worker(rig, "worker"), first(rig, "first"), second(rig, "second");
  const mesos::Offer own = worker.offer("a").value(), held = first.offer("b").value();
  ASSERT_FALSE(second.offer("c"));  // parked
  first.decline(held, 600);
  rig.run(worker, own, "t", "cpus:8");
  EXPECT_EQ(worker.own_call_types(), "");
  second.decline(second.heard.back().offers().offers(0), 600);
  EXPECT_EQ(worker.own_call_types(), "REVIVE");
  rig.pass(1s);
  EXPECT_EQ(worker.own_call_types(), "");
  worker.decline(worker.offer("b").value(), 5);
  first.decline(first.offer("c").value(), 600);
  rig.pass(1s);
  EXPECT_EQ(worker.own_call_types(), "");
}

TEST(Room, AnOfferIsTakenBackForOneThatDeclinedTheRemainder) {
  RoomRig rig("total: {cpus: 10}");
  Tenant sitter(rig, "sitter"), job(rig, "job");
  ASSERT_TRUE(sitter.offer("a"));
  ASSERT_FALSE(job.offer("b"));
  rig.pass(1s);
  job.decline(job.heard.back().offers().offers(0), 600);
  for (int second = 1; second < 29; ++second) rig.pass(1s);
  EXPECT_EQ(rescinded_by(sitter), 0);
  rig.pass(1s);
  rig.pass(100ms);
  EXPECT_EQ(rescinded_by(sitter), 1);
  EXPECT_EQ(job.own_call_types(), "REVIVE");
}

TEST(Room, EveryAgentComesRoundToAFrameworkThatHoldsItsOffers) {
  RoomRig rig("per_framework: {cpus: 8}");
  Tenant job(rig, "job");
  std::set<std::string> seen;
  for (int round = 0; round < 3; ++round) {
    for (const char* agent : {"a", "b", "c"}) {
      if (seen.contains(agent) || !job.offer(agent)) continue;
      seen.insert(agent);
    }
    for (int tick = 0; tick < 101; ++tick) rig.pass(100ms);
    job.own_calls();
  }
  EXPECT_THAT(seen, ElementsAre("a", "b", "c"));
  for (int second = 0; second < 60; ++second) rig.pass(1s);
  EXPECT_EQ(rescinded_by(job), 2) << "the last offer stays, as no agent waits behind it";
}

TEST(Room, ATakeBackDoesNotDelayTheProxysReviveAndThatDoesNotUndoIt) {
  RoomRig rig("per_framework: {cpus: 8}", ", offers: {hold_at_most: 30s}");
  Tenant job(rig, "job");
  ASSERT_TRUE(job.offer("a"));
  rig.pass(30s);
  rig.run(job, job.offer("b").value(), "t", "cpus:8");
  job.own_calls();
  make_wait(job);
  rig.finish(job, "t");
  EXPECT_EQ(job.own_call_types(), "REVIVE");
  EXPECT_FALSE(job.offer("a"));
  EXPECT_TRUE(job.offer("b"));
}

TEST(Room, EachDiskThatFitsIsShownInTurn) {
  for (const int filter : {0, 600}) {
    RoomRig rig("per_role: {disk: 20000}");
    Tenant job(rig, "job");
    const auto disks = [&] {
      auto event = proto<mesos::Event>(
          "type: OFFERS offers {offers {id {value: 'O" + std::to_string(++rig.offers_made) +
          "'} framework_id {value: 'job'} agent_id {value: 'a'} hostname: 'a'}}");
      Resources& all = *event.mutable_offers()->mutable_offers(0)->mutable_resources() =
          resources("cpus:8 disk:50000");
      for (const auto& [root, size] : {std::pair("/m1", "15000"), {"/m2", "15000"}, {"/large", "30000"}}) {
        *all.Add() = proto<mesos::Resource>(std::string("name: 'disk' type: SCALAR scalar {value: ") + size +
                                            "} disk {source {type: MOUNT mount {root: '" + root + "'}}}");
      }
      const auto seen = job.hear(event);
      const mesos::Offer* offer = seen ? &seen->offers().offers(0) : nullptr;
      if (!offer) return std::string("nothing");
      std::string text;
      for (const mesos::Resource& part : offer->resources()) {
        if (part.name() == "disk")
          text += part.disk().source().mount().root() + ':' + milli_text(size_of(part)) + ' ';
      }
      job.decline(*offer, filter);
      rig.pass(200ms);
      return text;
    };
    EXPECT_EQ(disks(), ":20000 ");
    EXPECT_EQ(job.own_call_types(), filter > 0 ? "REVIVE" : "");
    EXPECT_EQ(disks(), "/m1:15000 :5000 ");
    EXPECT_EQ(disks(), "/m2:15000 :5000 ");
    job.own_calls();
    EXPECT_EQ(disks(), filter > 0 ? "nothing" : ":20000 ");
    rig.pass(2s);
    EXPECT_EQ(job.own_call_types(), filter > 0 ? "DECLINE" : "");
  }
}

TEST(Room, AProxyThatTakesOverLiftsTheFilterOfACutOffer) {
  RoomRig rig("total: {cpus: 2}");
  {
    Tenant job(rig, "job");
    job.decline(job.offer("a").value(), 600);
  }
  rig.start("rules: [{name: team, limits: {total: {cpus: 2}}}]");
  EXPECT_EQ(Tenant(rig, "job").own_call_types(), "REVIVE");
}

TEST(Limits, ANumberOfTasksBoundsOffersAndLaunches) {
  RoomRig rig("per_principal: {tasks: 2}");
  Tenant job(rig, "job");
  const mesos::Offer first = job.offer("a").value();
  ASSERT_TRUE(job.offer("b"));
  EXPECT_FALSE(job.offer("c"));
  mesos::Call call = Tenant::launch_call(first, "t0", "cpus:1");
  auto& tasks = *call.mutable_accept()->mutable_operations(0)->mutable_launch()->mutable_task_infos();
  for (const char* id : {"t1", "t2"})
    (*tasks.Add() = mesos::TaskInfo(tasks[0])).mutable_task_id()->set_value(id);
  EXPECT_EQ(job.send(call).value().accept().operations(0).launch().task_infos_size(), 2);
  const auto update = std::ranges::find(job.heard, mesos::Event::UPDATE, &mesos::Event::type);
  ASSERT_NE(update, job.heard.end());
  EXPECT_EQ(update->update().status().state(), mesos::TASK_LOST);
  EXPECT_THAT(update->update().status().message(), HasSubstr("limits.per_principal"));
  EXPECT_EQ(rescinded_by(job), 1) << "the launch took the task that the other offer was to have";
}

TEST(Limits, APoolThatOffersShowIsCutToTheLimitAndBlocksNoOffer) {
  RoomRig rig("per_framework: {matlab: 20%}", ", pools: {matlab: {}}", "pools: {matlab: {amount: 10}}\n");
  Tenant job(rig, "job");
  const mesos::Offer first = job.offer("a").value(), second = job.offer("b").value();
  EXPECT_EQ(text_of(second.resources()), "cpus(*):8 matlab(*):2");
  rig.run(job, first, "t", "cpus:1 matlab:2");
  EXPECT_FALSE(job.launch(second, "more", "cpus:1 matlab:1"));
  EXPECT_EQ(job.last_status().state(), mesos::TASK_LOST);
  EXPECT_FALSE(job.launch(job.offer("c").value(), "never", "cpus:1 matlab:3"));
  EXPECT_EQ(job.last_status().state(), mesos::TASK_ERROR);
  const mesos::Offer without = job.offer("a", "cpus:7").value();
  EXPECT_EQ(text_of(without.resources()), "cpus(*):7");
  job.decline(without, 600);
  job.own_calls();
  rig.finish(job, "t");
  EXPECT_EQ(job.own_call_types(), "REVIVE");
  EXPECT_EQ(shown_text(job.offer("a", "cpus:7")), "cpus(*):7 matlab(*):2");
}

// An offer of agent `a` with one CPU of a labelled reservation that the principal `other` has made.
std::optional<mesos::Offer> offer_beside_others_reservation(Tenant& job, int cpus) {
  auto event = proto<mesos::Event>(
      "type: OFFERS offers {offers {id {value: 'beside'} framework_id {value: 'job'} agent_id {value: 'a'} "
      "hostname: 'a'}}");
  Resources& offered = *event.mutable_offers()->mutable_offers(0)->mutable_resources();
  offered = resources("cpus(dev+app):1 cpus:" + std::to_string(cpus));
  offered[0].mutable_reservations(0)->set_principal("other");
  const auto seen = job.hear(std::move(event));
  return seen ? std::optional(seen->offers().offers(0)) : std::nullopt;
}

TEST(Limits, RoomIsNotSpentOnAnotherPrincipalsReservation) {
  RoomRig rig("total: {cpus: 1}");
  Tenant job(rig, "job", "role: 'dev' principal: 'ann'");
  EXPECT_EQ(shown_text(offer_beside_others_reservation(job, 4)), "cpus(*):1");
}

TEST(Limits, AWithheldReservationDoesNotMakeADeclinedOfferNew) {
  RoomRig rig("total: {cpus: 6}", ", role: dev");
  Tenant job(rig, "job");
  job.decline(job.offer("a", "cpus:4").value(), 3600);
  EXPECT_EQ(shown_text(offer_beside_others_reservation(job, 3)), "nothing");
  EXPECT_EQ(shown_text(job.offer("a", "cpus(dev+app):1")), "nothing");
  EXPECT_EQ(shown_text(offer_beside_others_reservation(job, 5)), "cpus(*):5");
}

TEST(Limits, ARoleCannotReserveMoreOfAPoolThanItsLimit) {
  RoomRig rig("total: {matlab: 2}", ", pools: {matlab: {}}", "pools: {matlab: {amount: 10}}\n");
  Tenant job(rig, "job", "role: 'dev'");
  for (const char* agent : {"a", "b"}) {
    auto call = proto<mesos::Call>("type: ACCEPT accept {operations {type: RESERVE}}");
    *call.mutable_accept()->add_offer_ids() = job.offer(agent).value().id();
    *call.mutable_accept()->mutable_operations(0)->mutable_reserve()->mutable_resources() =
        resources("matlab(dev+app):2");
    job.send(call);
    EXPECT_EQ(rig.governor->ledgers().pools.status().at(0).reserved, 2000);
  }
}

TEST(Limits, APerTaskPoolUnderALimitStopsOffers) {
  RoomRig rig("per_framework: {seat: 3}", ", pools: {seat: {per_task: 2}}", "pools: {seat: {amount: 10}}\n");
  Tenant job(rig, "job"), other(rig, "other");
  rig.run(job, job.offer("a").value(), "t", "cpus:1");
  make_wait(job);
  EXPECT_TRUE(other.offer("c"));
  rig.finish(job, "t");
  EXPECT_EQ(job.own_call_types(), "REVIVE");
}

TEST(Limits, APercentageFollowsTheActiveAgentsAndStandsWhileTheyReturn) {
  const std::string policy = "rules: [{name: team, limits: {total: {cpus: 25%}}}]";
  RoomRig rig("total: {cpus: 25%}");
  const auto shown = [&] { return shown_text(Tenant(rig, "job").offer("a", "cpus:100")); };
  EXPECT_EQ(shown(), "cpus(*):6");
  rig.add_agent("d");
  EXPECT_EQ(shown(), "cpus(*):8");
  auto& agents = *rig.cluster.mutable_get_agents();
  agents.mutable_agents(0)->set_active(false);
  rig.snapshot();
  EXPECT_EQ(shown(), "cpus(*):6");
  *agents.add_recovered_agents() = agents.agents(3).agent_info();
  agents.mutable_agents()->RemoveLast();
  rig.snapshot();
  EXPECT_EQ(shown(), "cpus(*):6");
  rig.start(policy);
  rig.snapshot();
  EXPECT_EQ(amount_in(rig.governor->ledgers().usage.capacity(), "cpus"), 24'000);
}

TEST(Limits, TheSumsOfRulesThatAreGoneAreForgotten) {
  RoomRig rig("total: {cpus: 8}");
  const Tenant job(rig, "job");
  for (int number = 0; number < 10; ++number) {
    rig.reload("rules: [{name: rule" + std::to_string(number) + "}]");
    rig.pass(100ms);
  }
  EXPECT_LE(rig.governor->ledgers().usage.by_rule().size(), 2);
}

class Overdrafts : public ::testing::Test {
 protected:
  void SetUp() override {
    rig.run(holder, holder.offer("a").value(), "t", "cpus:8");
    make_wait(newcomer);
    RoomQueue& rooms = rig.governor->ledgers().rooms;
    const Usage::Account& total = *rig.holder(newcomer).accounts.at(0);
    const std::vector<RoomQueue::Waiter> waiters = rooms.waiters(total);
    ASSERT_EQ(waiters.size(), 1);
    EXPECT_EQ(waiters[0].since, rig.now);
    overdraft = rooms.grant_overdraft(*waiters[0].holder, total, {{"cpus", 4000}}, 5s, rig.now);
    rig.pass(100ms);
    ASSERT_EQ(newcomer.own_call_types(), "REVIVE");
  }

  RoomRig rig{"total: {cpus: 8}"};
  Tenant holder{rig, "holder"};
  Tenant newcomer{rig, "newcomer"};
  std::shared_ptr<const Overdraft> overdraft;
};

TEST_F(Overdrafts, ShowOneOfferAndTellWhatWasLaunched) {
  const auto offer = newcomer.offer("b");
  ASSERT_EQ(shown_text(offer), "cpus(*):4");
  EXPECT_FALSE(newcomer.offer("c"));
  EXPECT_FALSE(holder.offer("c"));
  rig.pass(4s);
  rig.run(newcomer, offer.value(), "t", "cpus:3");
  EXPECT_EQ(overdraft->state, Overdraft::State::kLaunched);
  EXPECT_FALSE(newcomer.offer("b", "cpus:5"));
}

TEST_F(Overdrafts, EndWhenTheOfferIsHeldForTooLong) {
  ASSERT_TRUE(newcomer.offer("b"));
  rig.pass(5s);
  EXPECT_EQ(rescinded_by(newcomer), 1);
  EXPECT_EQ(overdraft->state, Overdraft::State::kUnused);
}

TEST_F(Overdrafts, LeaveItToTheMasterToTellWhenItHasMoreThanLeftovers) {
  ASSERT_FALSE(newcomer.offer("a", "mem:64"));
  EXPECT_EQ(newcomer.own_calls().at(0).decline().filters().refuse_seconds(), 3600);
  rig.pass(5s);
  EXPECT_EQ(newcomer.own_call_types(), "");
  const auto has_only_leftovers = [&] {
    return rig.governor->ledgers()
        .rooms.waiters(*rig.holder(newcomer).accounts.at(0))
        .at(0)
        .lacks_usable_offer;
  };
  EXPECT_TRUE(has_only_leftovers());
  make_wait(newcomer);
  EXPECT_FALSE(has_only_leftovers());
}

TEST_F(Overdrafts, EndWhenTheMasterHasNoOffer) {
  rig.pass(5s);
  EXPECT_EQ(overdraft->state, Overdraft::State::kNoOffer);
  EXPECT_FALSE(newcomer.offer("b"));
}

}  // namespace
}  // namespace mpp::testing
