#include "policy/analysis/scenario.h"

#include "policy/engine/master_offer.h"
#include "policy/engine/terms.h"
#include "policy/mesos/roles.h"
#include "policy/protocol/governor.h"
#include "policy/protocol/own_events.h"

namespace mpp {
namespace {

constexpr const char* kTrialFramework = "framework";

mesos::Offer::Operation launch_operation(const Scenario& scenario, const mesos::AgentID& agent) {
  std::optional<mesos::ExecutorInfo> executor = scenario.executor;
  if (executor) {
    executor->mutable_executor_id()->set_value("executor");
    executor->mutable_framework_id()->set_value(kTrialFramework);
    executor->set_type(executor->has_command() ? mesos::ExecutorInfo::CUSTOM : mesos::ExecutorInfo::DEFAULT);
  }
  mesos::Offer::Operation operation;
  operation.set_type(scenario.group ? mesos::Offer::Operation::LAUNCH_GROUP
                                    : mesos::Offer::Operation::LAUNCH);
  if (scenario.group && executor) *operation.mutable_launch_group()->mutable_executor() = *executor;
  auto& tasks = scenario.group ? *operation.mutable_launch_group()->mutable_task_group()->mutable_tasks()
                               : *operation.mutable_launch()->mutable_task_infos();
  for (const mesos::TaskInfo& given : scenario.tasks) {
    mesos::TaskInfo& task = *tasks.Add() = given;
    task.mutable_task_id()->set_value(scenario.group ? "task-" + std::to_string(tasks.size()) : "task");
    if (!task.has_name()) task.set_name(task.task_id().value());
    *task.mutable_agent_id() = agent;
    if (!scenario.group && executor) *task.mutable_executor() = *executor;
  }
  return operation;
}

// Plays the master and the framework for one Session, and stores nothing.
class ScenarioRun : SessionHost, Findings, Archive {
 public:
  ScenarioRun(const std::shared_ptr<const Policy>& policy, const Scenario& scenario, Time now)
      : scenario_(scenario),
        now_(now),
        governor_(policy, {.pushdown = false}, *this, *this, {}),
        session_(governor_.session_context(), *this) {}

  ScenarioOutcome run() {
    show_cluster();
    if (!subscribe()) return std::move(outcome_);
    for (const mesos::AgentInfo& agent : scenario_.agents) {
      const auto shown = offer(agent);
      if (!shown) continue;
      outcome_.offers[agent.hostname()] = shown->resources();
      outcome_.dropped.erase(agent.hostname());
      mesos::Event rescind = rescind_event(shown->id().value());
      pass(rescind);
    }
    for (const mesos::AgentInfo& agent : scenario_.agents) {
      if (scenario_.tasks.empty() ||
          (!scenario_.task_host.empty() && scenario_.task_host != agent.hostname()))
        continue;
      const auto shown = offer(agent, scenario_.task_role);
      if (!shown) continue;
      launch(*shown);
      break;
    }
    return std::move(outcome_);
  }

 private:
  void deliver(const mesos::Event& event) override {
    if (event.has_update()) outcome_.refusal = event.update().status().message();
  }
  void wake() override {}

  void report(const Finding& finding) override {
    if (finding.kind != Finding::Kind::kAudit && finding.kind != Finding::Kind::kAuditedOffer) return;
    if (finding.objects && &finding.entry != &all_audited())
      outcome_.audited[finding.entry.name] = finding.detail;
  }

  void show_cluster() {
    mesos::OperatorResponse::GetState state;
    for (const mesos::AgentInfo& info : scenario_.agents) {
      auto& agent = *state.mutable_get_agents()->add_agents();
      *agent.mutable_agent_info() = info;
      *agent.mutable_total_resources() = info.resources();
      agent.set_active(true);
      agent.set_version("");
    }
    governor_.view().reset(state, now_);
    governor_.tick(now_);
  }

  bool subscribe() {
    mesos::Call::Subscribe asked;
    *asked.mutable_framework_info() = scenario_.framework;
    outcome_.rejection = session_.open(asked, scenario_.peer, now_).value_or("");
    outcome_.terms = session_.terms();
    if (!outcome_.rejection.empty()) return false;
    outcome_.roles = roles_of(session_.subscription(MasterAbilities::newest()).subscribe().framework_info());

    mesos::Event event;
    event.set_type(mesos::Event::SUBSCRIBED);
    event.mutable_subscribed()->mutable_framework_id()->set_value(kTrialFramework);
    return pass(event);
  }

  // Gives the session an event, and answers each of the session's own calls with success.
  bool pass(mesos::Event& event) {
    const bool forwarded = session_.on_event(event, now_);
    for (mesos::Call call; session_.ready() && session_.next_call(call, now_); call.Clear()) {
      std::string text;
      session_.on_answer(call.type(), {}, call.type() == mesos::Call::UPDATE_FRAMEWORK ? 200 : 202, text,
                         now_);
    }
    return forwarded;
  }

  // What the master would offer the first role to which the proxy shows it, as the framework sees it.
  std::optional<mesos::Offer> offer(const mesos::AgentInfo& info, const std::string& only_role = "") {
    const KnownAgent& agent = *governor_.view().agent(info.id().value());
    const Terms& terms = *session_.terms();
    for (const auto& [asked, role] : terms.roles) {
      if (!role.lens || (!only_role.empty() && asked != only_role)) continue;
      mesos::Event event;
      event.set_type(mesos::Event::OFFERS);
      mesos::Offer& made = *event.mutable_offers()->add_offers();
      if (master_considers(agent, terms, governor_.view()).passes() &&
          master_offer(agent, terms, role, made).passes()) {
        made.mutable_id()->set_value(std::to_string(++offers_made_));
        made.mutable_framework_id()->set_value(kTrialFramework);
        if (pass(event)) return event.offers().offers(0);
      }
      mesos::Offer shown;
      OfferCase idle{governor_.cluster_context(), terms, &role, kTrialFramework, {}, now_, nullptr, &shown};
      if (const Decision decision = judge_idle_agent(idle, agent); !decision.passes()) {
        outcome_.dropped.emplace(info.hostname(), "it " + agent_text(decision, idle.agent));
      }
    }
    return std::nullopt;
  }

  void launch(const mesos::Offer& offer) {
    mesos::Call call;
    call.set_type(mesos::Call::ACCEPT);
    call.mutable_framework_id()->set_value(kTrialFramework);
    *call.mutable_accept()->add_offer_ids() = offer.id();
    *call.mutable_accept()->add_operations() = launch_operation(scenario_, offer.agent_id());

    OfferAnswers::Held held;
    const Handling handling = session_.on_call(call, held, now_);
    if (handling.answer && outcome_.refusal.empty()) outcome_.refusal = handling.answer->text;
    if (handling.answer) return;
    for (const auto& sent : call.accept().operations()) {
      const auto& tasks =
          scenario_.group ? sent.launch_group().task_group().tasks() : sent.launch().task_infos();
      outcome_.launched.insert(outcome_.launched.end(), tasks.begin(), tasks.end());
      if (sent.has_launch_group()) outcome_.group_executor = sent.launch_group().executor();
    }
  }

  const Scenario& scenario_;
  Time now_;
  ScenarioOutcome outcome_;
  int offers_made_ = 0;
  Governor governor_;
  Session session_;
};

}  // namespace

ScenarioOutcome run_scenario(const std::shared_ptr<const Policy>& policy, const Scenario& scenario,
                             Time now) {
  return ScenarioRun(policy, scenario, now).run();
}

}  // namespace mpp
