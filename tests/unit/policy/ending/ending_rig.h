#pragma once

// Ending with its ledgers, and a master, frameworks and a clock that a test steps by hand.

#include <set>
#include <string>
#include <vector>

#include "policy/ending/ending.h"
#include "policy/engine/resolve.h"
#include "policy/text/words.h"
#include "tests/unit/policy/notation.h"
#include "tests/unit/policy/policies.h"

namespace mpp::testing {

class EndingRig : public Findings, public Archive {
 public:
  using Calls = std::vector<std::string>;
  // All that a process has, and loses in a crash.
  struct Process {
    explicit Process(EndingRig& rig)
        : ledgers(rig, rig.archived,
                  [this, &rig](const std::string& id, const std::string& role) {
                    const auto terms = frameworks.terms(id);
                    return terms ? charges_of(terms, *frameworks.record(id), role, rig.now)
                                 : ungoverned_charges(rig.policy, role);
                  }),
          frameworks(rig, ledgers.usage, ledgers.former_holders),
          ending({ledgers, frameworks, first_picks, rig, rig,
                  [&rig](const std::string& id) { return rig.present.contains(id); }},
                 rig.archived) {}

    Ledgers ledgers;
    FrameworkRegistry frameworks;
    FirstPicks first_picks;
    Ending ending;
  };

  explicit EndingRig(const std::string& text) : policy(policy_of(text)) { restart(); }

  void restart() {
    process.reset();
    process = std::make_unique<Process>(*this);
    follow_policy();
    pass({});
    snapshot();
  }
  void reload(const std::string& text) {
    policy = policy_of(text);
    follow_policy();
  }
  void snapshot() { view().reset(state, now); }

  void add_agent(const std::string& name, const std::string& total) {
    auto& agent = *state.mutable_get_agents()->add_agents();
    agent.mutable_agent_info()->mutable_id()->set_value(name);
    agent.mutable_agent_info()->set_hostname(name);
    agent.set_active(true);
    *agent.mutable_total_resources() = resources(total);
    snapshot();
  }

  // Its id is its name. `info` has further fields of FrameworkInfo.
  void add_framework(const std::string& name, const std::string& info = "", const Peer& peer = {}) {
    FrameworkRecord& record = records[name];
    *record.mutable_asked()->mutable_framework_info() =
        proto<mesos::FrameworkInfo>("user: 'root' name: '" + name + "' id {value: '" + name + "'} " + info);
    *record.mutable_peer() = peer;
    *state.mutable_get_frameworks()->add_frameworks()->mutable_framework_info() =
        record.asked().framework_info();
    process->frameworks.put(record, resolve(policy, record, now));
    present.insert(name);
    snapshot();
  }

  // The master adds a task, whose name is its id. `more` has further fields of Task.
  void run(const std::string& framework, const std::string& id, const std::string& agent = "a",
           const std::string& needs = "cpus:1", const std::string& more = "") {
    mesos::OperatorEvent event;
    event.set_type(mesos::OperatorEvent::TASK_ADDED);
    mesos::Task& task = *event.mutable_task_added()->mutable_task();
    task = proto<mesos::Task>("name: '" + id + "' task_id {value: '" + id + "'} framework_id {value: '" +
                              framework + "'} agent_id {value: '" + agent + "'} state: TASK_STAGING " + more);
    *task.mutable_resources() = resources(needs);
    *state.mutable_get_tasks()->add_tasks() = task;
    view().apply(event);
  }

  // The framework sends an ACCEPT with tasks for an executor on agent "a", as one group or each by itself.
  void launch(const std::string& framework, const std::string& executor,
              const std::vector<std::string>& tasks, bool group) {
    mesos::Call::Accept accept;
    mesos::Offer::Operation& operation = *accept.add_operations();
    operation.set_type(group ? mesos::Offer::Operation::LAUNCH_GROUP : mesos::Offer::Operation::LAUNCH);
    for (const std::string& id : tasks) {
      mesos::TaskInfo& task = group ? *operation.mutable_launch_group()->mutable_task_group()->add_tasks()
                                    : *operation.mutable_launch()->add_task_infos();
      task.mutable_task_id()->set_value(id);
      task.mutable_agent_id()->set_value("a");
      mesos::ExecutorInfo& info =
          group ? *operation.mutable_launch_group()->mutable_executor() : *task.mutable_executor();
      info.mutable_executor_id()->set_value(executor);
    }
    ending().kills().on_accept(framework, accept);
  }
  // The same, and the master adds them.
  void run_on_executor(const std::string& framework, const std::string& executor,
                       const std::vector<std::string>& tasks, bool group) {
    launch(framework, executor, tasks, group);
    for (const std::string& id : tasks)
      run(framework, id, "a", "cpus:1", "executor_id {value: '" + executor + "'}");
  }

  // The framework gets an update. Gives its message.
  std::string tell(const std::string& framework, const std::string& id, const std::string& fields) {
    auto status =
        proto<mesos::TaskStatus>("task_id {value: '" + id + "'} message: 'as Mesos says' " + fields);
    ending().kills().on_status(framework, status);
    return status.message();
  }
  // The master drops the task, and tells the proxy if `with_event`.
  void remove(const std::string& framework, const std::string& id, bool with_event = true) {
    auto& tasks = *state.mutable_get_tasks()->mutable_tasks();
    tasks.erase(std::ranges::find_if(tasks, [&](const mesos::Task& task) {
      return task.task_id().value() == id && task.framework_id().value() == framework;
    }));
    if (with_event) view().tasks().end({framework, id}, mesos::TASK_KILLED, false);
  }
  // Both. Gives the message of its TASK_KILLED.
  std::string killed(const std::string& framework, const std::string& id) {
    std::string message = tell(framework, id, "state: TASK_KILLED");
    remove(framework, id);
    return message;
  }

  // Gives the calls that go out meanwhile, as "KILL t" and "SHUTDOWN e".
  Calls pass(Duration time) {
    constexpr Duration kTick = std::chrono::milliseconds(100);
    Calls calls;
    const Time end = now + time;
    do {
      now = std::min(end, now + std::max(kTick, time / 200));
      process->ledgers.tick(now);
      changes = ending().tick(cluster(), now);
      for (const std::string& call : own_calls()) calls.push_back(call);
    } while (now < end);
    return calls;
  }
  Calls own_calls() {
    Calls calls;
    for (const std::string& framework : present) {
      for (mesos::Call call; ending().kills().next_call(framework, call); call.Clear()) {
        calls.push_back(call.has_kill() ? "KILL " + call.kill().task_id().value()
                                        : "SHUTDOWN " + call.shutdown().executor_id().value());
      }
    }
    return calls;
  }

  [[nodiscard]] ClusterView& view() const { return process->ledgers.view; }
  [[nodiscard]] Ending& ending() const { return process->ending; }
  [[nodiscard]] ClusterContext cluster() const {
    return {*policy,
            *summary,
            view(),
            process->ledgers.pools,
            &process->ledgers.usage,
            &process->first_picks,
            &ending().claims()};
  }

  void report(const Finding& finding) override {
    findings.push_back((finding.kind == Finding::Kind::kAudit ? "audit " : "") + finding.entry.name + ' ' +
                       std::string(finding.reason) + ' ' + std::string(finding.subject));
  }
  void put(std::string key, std::string value) override { archived[std::move(key)] = std::move(value); }
  void erase(const std::string& key) override { archived.erase(key); }

  Time now = Time(std::chrono::hours(500'000));  // 2027-01-15 08:00 UTC
  std::shared_ptr<const Policy> policy;
  std::optional<PolicySummary> summary;
  Archived archived;
  mesos::OperatorResponse::GetState state;
  std::map<std::string, FrameworkRecord> records;
  std::set<std::string> present;
  std::vector<std::string> findings;
  Ending::Changes changes;  // of the last tick
  std::unique_ptr<Process> process;

 private:
  void follow_policy() {
    summary.emplace(*policy);
    process->ledgers.follow_policy(*policy);
    for (auto& [id, record] : records) process->frameworks.put(record, resolve(policy, record, now));
    ending().set_policy(*policy, now);
  }
};

}  // namespace mpp::testing
