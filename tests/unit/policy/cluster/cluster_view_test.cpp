#include "policy/cluster/cluster_view.h"

#include <gtest/gtest.h>

#include <random>

namespace mpp {
namespace {

ClusterView::AgentMessage listed_agent(int number, Milli cpus = 1000) {
  ClusterView::AgentMessage agent;
  agent.mutable_agent_info()->mutable_id()->set_value(std::to_string(number));
  agent.mutable_agent_info()->set_hostname("host" + std::to_string(number));
  agent.set_active(true);
  *agent.add_total_resources() = scalar_resource("cpus", cpus);
  return agent;
}

// Each agent from `first` to before `end`, with one task of its own name.
ClusterView::State state_with_agents(int first, int end) {
  ClusterView::State state;
  for (int number = first; number < end; ++number) {
    *state.mutable_get_agents()->add_agents() = listed_agent(number);
    mesos::Task& task = *state.mutable_get_tasks()->add_tasks();
    task.mutable_task_id()->set_value(std::to_string(number));
    task.mutable_agent_id()->set_value(std::to_string(number));
    task.set_state(mesos::TASK_RUNNING);
  }
  return state;
}

TEST(ClusterView, IsUnknownUntilTheLastStepOfItsFirstSnapshot) {
  ClusterView view;
  const Listing snapshot(state_with_agents(0, 200));
  int steps = 0;
  for (Job job = view.take_snapshot(snapshot, Time()); job.step(); ++steps) ASSERT_FALSE(view.known());
  EXPECT_GT(steps, 50);
  EXPECT_TRUE(view.complete());
  EXPECT_EQ(view.agents().size(), 200U);
  EXPECT_EQ(view.tasks().all().size(), 200U);
}

TEST(ClusterView, NeverShowsAnAgentWithoutItsTasksWhileASnapshotComesIn) {
  ClusterView view;
  view.reset(state_with_agents(0, 200), Time());
  const Listing snapshot(state_with_agents(100, 300));
  for (Job job = view.take_snapshot(snapshot, Time()); job.step();) {
    ASSERT_TRUE(view.complete());
    for (const auto& [id, agent] : view.agents()) ASSERT_TRUE(view.tasks().all().contains({"", id}));
  }
  EXPECT_EQ(view.agents().size(), 200U);
  EXPECT_EQ(view.tasks().lost_agents().size(), 100U);
}

TEST(ClusterView, APollSparesTheAgentsOfWhichAnEventHasToldSince) {
  ClusterView view;
  view.reset(state_with_agents(0, 2), Time());
  view.take_agents(Listing(state_with_agents(2, 4)), {"1", "2"}).finish();
  EXPECT_FALSE(view.agent("0"));
  EXPECT_TRUE(view.agent("1"));
  EXPECT_FALSE(view.agent("2"));
  EXPECT_TRUE(view.agent("3"));
}

TEST(AgentList, AgentsThatAreAlikeShareTheirResourcesAndUseIsNoChange) {
  int moves = 0;
  AgentList agents(nullptr, [&](const std::string& /*id*/, bool /*added*/) { ++moves; });
  agents.put(listed_agent(0));
  agents.put(listed_agent(1));
  EXPECT_EQ(&agents.all().at("0").total_resources(), &agents.all().at("1").total_resources());

  const std::uint64_t version = agents.version();
  ClusterView::AgentMessage busy = listed_agent(0);
  *busy.add_allocated_resources() = scalar_resource("cpus", 500);
  agents.put(busy);
  EXPECT_EQ(moves, 2);
  EXPECT_EQ(agents.version(), version);
  EXPECT_EQ(amounts_of(agents.all().at("0").use().allocated_resources()), (Amounts{{"cpus", 500}}));
}

TEST(AgentSubset, CatchesUpWithChangesThatComeBetweenItsSteps) {
  std::mt19937 chance(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same run each time
  AgentList agents(nullptr, [](const std::string& /*id*/, bool /*added*/) {});
  AgentSubset subset;
  const auto is_large = [](const KnownAgent& agent) { return amount_in(agent.totals(), "cpus") > 1000; };
  for (int change = 1; change <= 1000; ++change) {
    const int number = static_cast<int>(chance() % 50);
    chance() % 3 == 0 ? agents.erase(std::to_string(number))
                      : agents.put(listed_agent(number, chance() % 2 == 0 ? 1000 : 2000));
    int budget = static_cast<int>(chance() % 2);
    subset.update(agents, budget, is_large);
    if (change % 50 != 0) continue;
    budget = 100;
    ASSERT_TRUE(subset.update(agents, budget, is_large) && subset.update(agents, budget, is_large));
    const auto large = [&](const auto& entry) { return is_large(entry.second); };
    ASSERT_EQ(std::ssize(subset), std::ranges::count_if(agents.all(), large));
  }
}

}  // namespace
}  // namespace mpp
