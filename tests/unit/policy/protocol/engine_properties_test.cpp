// The engine's two promises: the tools agree with `serve`, and audit changes nothing. CTest fixes the seed.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "policy/analysis/eligible_agents.h"
#include "policy/analysis/scenario.h"
#include "policy/analysis/survey.h"
#include "policy/explain/explain.h"
#include "policy/mesos/roles.h"
#include "tests/unit/policy/protocol/choices.h"
#include "tests/unit/policy/protocol/rig.h"

namespace mpp::testing {
namespace {

// What Mesos offers a role of an idle agent, worked out here without the product's model of it.
std::string offered_to(const std::string& role, bool takes_gpus, const std::vector<std::string>& agent) {
  std::string offer;
  for (const std::string& part : agent) {
    if (part.starts_with("gpus") && !takes_gpus) return "";
    std::string owner;
    if (!RE2::PartialMatch(part, R"(\((.*)\))", &owner) || role == owner || role.starts_with(owner + '/'))
      offer += part + ' ';
  }
  return offer.find("cpus") == std::string::npos && offer.find("mem") == std::string::npos ? "" : offer;
}

RC_GTEST_PROP(Tools, SayThatAnIdleAgentIsOfferedExactlyWhenServeOffersIt, ()) {
  const std::string policy = AnyPolicy().text();
  const std::string facts = pick({"env:prod", "env:dev", ""});
  std::vector<std::string> parts{pick({"cpus:8", "cpus:2", "cpus(ads):8"}),
                                 pick({"mem:64", "mem:64", "mem(ads):64"})};
  if (pick(2) == 1) parts.push_back(pick({"cpus(corp):6", "cpus(dev):3", "gpus:1"}));
  std::string total;
  for (const std::string& part : parts) total += part + ' ';
  const bool takes_gpus = pick(2) == 1;
  const std::string info = kMultiRole + ("roles: '" + pick({"*", "dev"}) + "' ") +
                           (takes_gpus ? "capabilities {type: GPU_RESOURCES}" : "");
  RC_LOG() << policy << facts << ' ' << total << '\n' << info;

  Rig rig(policy);
  rig.add_agent("a", facts, total);
  Tenant job(rig, "job", info);
  Scenario scenario{.framework = job.session.record().asked().framework_info(),
                    .agents = {rig.cluster.get_agents().agents(0).agent_info()}};
  *scenario.agents[0].mutable_resources() = resources(total);
  const ScenarioOutcome tested = run_scenario(rig.governor->policy(), scenario, rig.now);
  RC_ASSERT(tested.rejection == job.refusal.value_or(""));
  if (job.refusal) return;
  job.own_calls();

  const Rule* rule = job.session.terms()->rule;
  const RecentFindings recent;
  const UpkeepStatus upkeep;
  report::Explanations answer;
  explain({*rig.governor, recent, upkeep, true, {}, rig.now}, nullptr, "job", answer).finish();
  const int explained = answer.explanations(0).usable_agents();
  EligibleAgents metric;
  metric.count(*rig.governor, rig.now).finish();
  const std::size_t eligible = metric.counts().at(rule->name);
  auto state = rig.cluster;
  *state.mutable_get_frameworks()->add_frameworks()->mutable_framework_info() = scenario.framework;
  Survey survey(rig.governor->policy(), state, rig.now);
  survey_agents(survey);
  const auto checked = static_cast<std::size_t>(
      std::ranges::find(survey.out.rules(), rule->name, &report::Check::Rule::name)->agents());

  const std::string role = job.subscription.framework_info().roles(0);
  const std::string real = offered_to(role, takes_gpus, parts);
  const std::size_t served =
      !real.empty() && job.offer("a", real, facts, "allocation_info {role: '" + role + "'}");
  RC_CLASSIFY(served == 1, "offered");
  RC_ASSERT(static_cast<std::size_t>(explained) == served);
  RC_ASSERT(checked == served);
  RC_ASSERT(tested.offers.size() == served);
  RC_ASSERT(eligible == served);
}

// Two frameworks that take seeded steps, and every byte that they and the master get.
class Traffic {
 public:
  struct Step {
    int action = pick(10);
    int tenant = pick(2);
    int agent = pick(2);
    std::string asked = pick({"cpus:1", "cpus:2", "cpus:1 seats:1"});
    std::string runs =
        pick({"command {value: 'true'}", "executor {executor_id {value: 'e'} command {value: 'run'}}"});
  };

  Traffic(const std::string& policy, const std::string& roles) : rig_(policy) {
    rig_.add_agent("a0", "env:prod", kAgent);
    rig_.add_agent("a1", "env:dev", kAgent);
    tenants_.push_back(std::make_unique<Tenant>(rig_, "job", kMultiRole + roles));
    tenants_.push_back(
        std::make_unique<Tenant>(rig_, "other", "", "", proto<Peer>("driver_pid: 'scheduler@127.0.0.1:1'")));
    for (const auto& tenant : tenants_)
      bytes_.push_back(tenant->refusal.value_or(tenant->subscription.DebugString()));
    drain();
  }

  void take(const Step& step) {
    Tenant& tenant = *tenants_[step.tenant];
    if (tenant.refusal) return;
    std::vector<mesos::Offer>& held = held_[step.tenant];
    std::optional<mesos::Call> sent;
    if (step.action < 4) {
      offer(tenant, step, held);
    } else if (step.action < 8 && !held.empty()) {
      sent = step.action == 7 ? tenant.decline(held.back(), 1)
                              : tenant.send(Tenant::launch_call(
                                    held.back(), "t" + std::to_string(bytes_.size()), step.asked, step.runs));
      held.pop_back();
    } else if (step.action == 8) {
      sent = tenant.send("type: REVIVE");
    } else {
      rig_.pass(std::chrono::seconds(2));
      rig_.pass({});  // the room of an offer that one tick takes back may be handed out only in the next
    }
    if (sent) bytes_.push_back(sent->DebugString());
    drain();
  }

  [[nodiscard]] const std::vector<std::string>& bytes() const { return bytes_; }

 private:
  static constexpr const char* kAgent = "cpus:6 cpus(corp):2 mem:64";

  void offer(Tenant& tenant, const Step& step, std::vector<mesos::Offer>& held) {
    const mesos::FrameworkInfo& info = tenant.subscription.framework_info();
    const std::vector<std::string> roles = roles_of(info);
    const std::string& role = roles[step.action % roles.size()];
    const auto seen = tenant.offer("a" + std::to_string(step.agent),
                                   offered_to(role, false, {"cpus:6", "cpus(corp):2", "mem:64"}),
                                   step.agent == 0 ? "env:prod" : "env:dev",
                                   info.roles().empty() ? "" : "allocation_info {role: '" + role + "'}");
    if (seen) held.push_back(*seen);
  }

  void drain() {
    for (const auto& tenant : tenants_) {
      for (const mesos::Call& call : tenant->own_calls()) bytes_.push_back(call.DebugString());
      for (const mesos::Event& event : std::exchange(tenant->heard, {}))
        bytes_.push_back(event.DebugString());
    }
  }

  Rig rig_;
  std::vector<std::unique_ptr<Tenant>> tenants_;
  std::vector<mesos::Offer> held_[2];
  std::vector<std::string> bytes_;
};

RC_GTEST_PROP(Audit, DeletingTheAuditedEntriesChangesNoByteOnEitherSide, ()) {
  const AnyPolicy policy;
  const std::string roles = pick({"roles: '*'", "roles: 'dev'", "roles: ['dev', 'ops']"});
  RC_LOG() << policy.text() << roles;
  RC_CLASSIFY(policy.text() != policy.text(false), "with audited entries");
  Traffic with(policy.text(), roles);
  Traffic without(policy.text(false), roles);
  for (int count = 0; count < 30; ++count) {
    const Traffic::Step step;
    with.take(step);
    without.take(step);
  }
  RC_ASSERT(with.bytes() == without.bytes());
}

}  // namespace
}  // namespace mpp::testing
