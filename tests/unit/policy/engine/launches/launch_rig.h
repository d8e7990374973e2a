#pragma once

// A launch in protobuf's text format, judged by every entry of a policy.

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "policy/engine/launches/changes.h"
#include "policy/engine/launches/checks.h"
#include "tests/unit/policy/notation.h"
#include "tests/unit/policy/policies.h"

namespace mpp::testing {

inline std::string in_docker(const std::string& docker = "", const std::string& more = "",
                             const std::string& image = "example/app") {
  return "container {type: DOCKER docker {image: '" + image + "' " + docker + "} " + more + "} ";
}

inline std::string in_mesos(const std::string& image = "", const std::string& more = "",
                            const std::string& name = "example/app") {
  return "container {type: MESOS mesos {image {type: DOCKER docker {name: '" + name + "'} " + image + "}} " +
         more + "} ";
}

inline std::string no_image(const std::string& more) { return "container {type: MESOS " + more + "} "; }

inline std::string parameter(const std::string& key, const std::string& value) {
  return "parameters {key: '" + key + "' value: '" + value + "'} ";
}

inline std::string volume_at(const std::string& rest, const std::string& path = "/v",
                             const std::string& mode = "RW") {
  return "volumes {container_path: '" + path + "' mode: " + mode + ' ' + rest + "} ";
}

inline std::string variable(const std::string& name, const std::string& value = "v") {
  return "variables {name: '" + name + "' value: '" + value + "'} ";
}

inline std::string command_with(const std::string& fields) {
  return "command {value: 'run' " + fields + "} ";
}

inline std::string health_check_with(const std::string& fields = "") {
  return "health_check {type: COMMAND command {value: 'ready' " + fields + "}} ";
}

// It gets the name "t" and the command "run", unless the text has its own or an executor.
inline mesos::TaskInfo task_of(const std::string& text) {
  google::protobuf::TextFormat::Parser parser;
  parser.AllowPartialMessage(true);
  mesos::TaskInfo task;
  if (!parser.ParseFromString(text, &task)) throw std::invalid_argument(text);
  if (!task.has_name()) task.set_name("t");
  if (!task.has_command() && !task.has_executor()) task.mutable_command()->set_value("run");
  return task;
}

inline mesos::ExecutorInfo executor_of(const std::string& text) {
  return proto<mesos::ExecutorInfo>("executor_id {value: 'e'} " + text);
}

inline std::string with_executor(const std::string& text) {
  return "executor {executor_id {value: 'e'} " + text + "} ";
}

class LaunchRig {
 public:
  // The policy's first rule governs, and all its guards and their exceptions are in force.
  explicit LaunchRig(const std::string& policy, const std::string& user = "alice")
      : policy_(policy_of(policy)) {
    framework.set_user(user);
    entries_.push_back({policy_->rules.empty() ? &policy_->unmatched : &policy_->rules.front()});
    for (const Guard& guard : policy_->guards) {
      EntryInForce& in_force = entries_.emplace_back(EntryInForce{&guard});
      for (const Exception& exception : guard.except) in_force.exceptions.push_back(&exception);
    }
  }

  // Each returns the refusals, a line for each as "entry: text", and leaves the changed launch in the
  // members.
  std::string launch(const std::string& text) { return launch(task_of(text)); }
  std::string launch(mesos::TaskInfo lone) {
    tasks = {std::move(lone)};
    return judge(tasks[0].has_executor() ? tasks[0].mutable_executor() : nullptr, false);
  }
  std::string launch_group(const std::string& executor, const std::vector<std::string>& texts) {
    group_executor = executor_of(executor);
    tasks.clear();
    for (const std::string& text : texts) tasks.push_back(task_of(text));
    return judge(&group_executor, true);
  }

  [[nodiscard]] std::string task_text() const { return tasks.at(0).ShortDebugString(); }

  mesos::FrameworkInfo framework;
  std::string role = "web";
  bool executor_runs = false;
  MasterAbilities agent_release;
  std::vector<mesos::TaskInfo> tasks;
  mesos::ExecutorInfo group_executor;
  ExecutorRecord record;
  Changed changed;

 private:
  std::string judge(mesos::ExecutorInfo* executor, bool group) {
    std::vector<mesos::TaskInfo*> pointers;
    pointers.reserve(tasks.size());
    for (mesos::TaskInfo& task : tasks) pointers.push_back(&task);
    const Launch whole{{framework, Peer::default_instance(), &role},
                       pointers,
                       executor,
                       group,
                       executor_runs,
                       agent_release};
    record.Clear();
    changed = change_launch(entries_, whole, record);
    std::string lines;
    for (const Decision& failure :
         changed.refusal.passes() ? check_launch(entries_, whole) : std::vector{changed.refusal}) {
      lines += failure.entry->name + ": " + failure.text + '\n';
    }
    return lines;
  }

  std::shared_ptr<const Policy> policy_;
  std::vector<EntryInForce> entries_;
};

inline std::string rule_with(const std::string& container) {
  return "rules: [{name: r, container: {" + container + "}}]\n";
}
inline std::string guard_with(const std::string& container) {
  return "guards: [{name: g, container: {" + container + "}}]\n";
}

struct Judged {
  std::string task;
  std::string refusal;  // a part of it; empty for a task that is admitted
};

inline void expect_judged(const std::string& policy, const std::vector<Judged>& cases,
                          const std::string& user = "alice") {
  LaunchRig rig(policy, user);
  for (const auto& [task, refusal] : cases) {
    const std::string said = rig.launch(task);
    EXPECT_EQ(said.empty(), refusal.empty()) << task << ": " << said;
    EXPECT_THAT(said, ::testing::HasSubstr(refusal)) << task;
    EXPECT_EQ(rig.task_text(), task_of(task).ShortDebugString()) << "a check changes nothing";
  }
}

inline std::string docker_with(const std::string& key, const std::string& value) {
  return in_docker(parameter(key, value));
}
inline std::string linux_with(const std::string& fields) { return no_image("linux_info {" + fields + "}"); }
inline std::string env_with(const std::string& name) { return "environment {" + variable(name) + "}"; }
inline std::string fetching(const std::string& uri, const std::string& more = "") {
  return command_with("uris {value: '" + uri + "' " + more + "}");
}

}  // namespace mpp::testing
