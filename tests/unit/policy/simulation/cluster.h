#pragma once

// What is true in the simulated cluster, whatever the master or the proxy believe.

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "policy/mesos/operator.pb.h"
#include "policy/mesos/resources.h"
#include "tests/unit/policy/simulation/timeline.h"

namespace mpp::simulation {

// Whole CPUs. Each comes with this much memory, and every agent has some memory to spare.
inline constexpr int kMemoryPerCpu = 128;

inline int cpus_of(const Resources& resources) {
  double cpus = 0;
  for (const mesos::Resource& resource : resources)
    cpus += resource.name() == "cpus" ? resource.scalar().value() : 0;
  return static_cast<int>(cpus);
}

inline void add_resources(Resources& resources, int cpus, int memory, const std::string& role = "") {
  for (const auto& [name, amount] : {std::pair("cpus", cpus), std::pair("mem", memory)}) {
    if (amount == 0) continue;
    mesos::Resource& resource = *resources.Add() = scalar_resource(name, to_milli(amount));
    if (!role.empty()) resource.mutable_allocation_info()->set_role(role);
  }
}

struct Agent {
  mesos::AgentInfo info;
  int cpus = 0;
  bool registered = true;  // false while a new master waits for it

  [[nodiscard]] const std::string& id() const { return info.id().value(); }
  [[nodiscard]] const std::string& rack() const { return info.attributes(0).text().value(); }
};

struct Task {
  mesos::Task info;
  mesos::FrameworkInfo framework;  // as its agent has it
  Time launched;
  std::deque<mesos::TaskStatus> unacknowledged = {};
  bool killed = false;

  [[nodiscard]] bool runs() const {
    return info.state() == mesos::TASK_STAGING || info.state() == mesos::TASK_RUNNING;
  }
  [[nodiscard]] int cpus() const { return cpus_of(info.resources()); }
  [[nodiscard]] const std::string& id() const { return info.task_id().value(); }
  [[nodiscard]] const std::string& agent() const { return info.agent_id().value(); }
  [[nodiscard]] const std::string& framework_id() const { return info.framework_id().value(); }
};

struct Cluster {
  std::map<std::string, Agent> agents;
  std::map<std::string, Task> tasks;  // by id, which is unique; until their end is acknowledged

  // The CPUs of the running tasks for which `counts` holds.
  template <typename Counts>
  [[nodiscard]] int cpus_in_use(const Counts& counts) const {
    int cpus = 0;
    for (const auto& [id, task] : tasks) cpus += task.runs() && counts(task) ? task.cpus() : 0;
    return cpus;
  }
  [[nodiscard]] int unused_cpus(const Agent& agent) const {
    return agent.cpus - cpus_in_use([&](const Task& task) { return task.agent() == agent.id(); });
  }
};

}  // namespace mpp::simulation
