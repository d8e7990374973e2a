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
inline constexpr int kExecutorCpus = 1;

// Reserved CPUs of one role, by the principal that has reserved them. Memory is never reserved.
using ReservedCpus = std::map<std::string, int>;

// Without those that are reserved.
inline int cpus_of(const Resources& resources) {
  double cpus = 0;
  for (const mesos::Resource& resource : resources)
    cpus += resource.name() == "cpus" && !resource.has_reservation() ? resource.scalar().value() : 0;
  return static_cast<int>(cpus);
}

inline int memory_of(const Resources& resources) {
  return static_cast<int>(from_milli(amount_in(amounts_of(resources), "mem")));
}

inline ReservedCpus reserved_cpus_of(const Resources& resources) {
  ReservedCpus reserved;
  for (const mesos::Resource& resource : resources) {
    if (resource.has_reservation())
      reserved[resource.reservation().principal()] += static_cast<int>(resource.scalar().value());
  }
  return reserved;
}

inline void add_resources(Resources& resources, int cpus, int memory, const std::string& allocated_to = "") {
  for (const auto& [name, amount] : {std::pair("cpus", cpus), std::pair("mem", memory)}) {
    if (amount == 0) continue;
    mesos::Resource& resource = *resources.Add() = scalar_resource(name, to_milli(amount));
    if (!allocated_to.empty()) resource.mutable_allocation_info()->set_role(allocated_to);
  }
}

// With a label, as Marathon's have.
inline void add_reserved(Resources& resources, const ReservedCpus& reserved, const std::string& role,
                         bool allocated) {
  for (const auto& [principal, cpus] : reserved) {
    if (cpus == 0) continue;
    add_resources(resources, cpus, 0, allocated ? role : "");
    mesos::Resource& resource = *resources.rbegin();
    resource.set_role(role);
    resource.mutable_reservation()->set_principal(principal);
    mesos::Label& label = *resource.mutable_reservation()->mutable_labels()->add_labels();
    label.set_key("owner");
    label.set_value(principal);
  }
}

struct Agent {
  enum class State { kRegistered, kAwaited /* by a new master */, kUnreachable };

  mesos::AgentInfo info;
  int cpus = 0;
  std::map<std::string, ReservedCpus> reserved = {};  // by role
  State state = State::kRegistered;
  Time reachable_since = {};

  [[nodiscard]] bool registered() const { return state == State::kRegistered; }
  [[nodiscard]] const std::string& id() const { return info.id().value(); }
  [[nodiscard]] const std::string& rack() const { return info.attributes(0).text().value(); }
};

// What a task or an executor takes of an agent.
struct Use {
  mesos::FrameworkInfo framework;  // as its agent has it
  std::string agent;
  std::string role;
  int cpus = 0;
  int memory = 0;
  ReservedCpus reserved = {};

  [[nodiscard]] const std::string& framework_id() const { return framework.id().value(); }
  void describe(Resources& resources) const {
    add_resources(resources, cpus, memory, role);
    add_reserved(resources, reserved, role, true);
  }
};

struct Task : Use {
  mesos::Task info = {};
  std::deque<mesos::TaskStatus> unacknowledged = {};
  bool killed = false;

  [[nodiscard]] bool runs() const {
    return info.state() == mesos::TASK_STAGING || info.state() == mesos::TASK_RUNNING;
  }
  [[nodiscard]] const std::string& id() const { return info.task_id().value(); }
};

// A custom executor, which exits soon after its last task.
struct Executor : Use {
  mesos::ExecutorInfo info = {};
  std::shared_ptr<bool> exit_timer = nullptr;
  bool follows_exit = false;  // the launch that started it may have counted on the one before it
};

struct Cluster {
  using ExecutorKey = std::pair<std::string, std::string>;  // a framework has one on an agent at most

  std::map<std::string, Agent> agents;
  std::map<std::string, Task> tasks;  // by id, which is unique; until their end is acknowledged
  std::map<ExecutorKey, Executor> executors;

  // Of the running tasks and the executors.
  [[nodiscard]] std::vector<const Use*> uses() const {
    std::vector<const Use*> all;
    for (const auto& [id, task] : tasks) {
      if (task.runs()) all.push_back(&task);
    }
    for (const auto& [key, executor] : executors) all.push_back(&executor);
    return all;
  }
  // Neither reserved nor in use.
  [[nodiscard]] int unused_cpus(const Agent& agent) const {
    int cpus = agent.cpus;
    for (const auto& [role, reserved] : agent.reserved) {
      for (const auto& [principal, amount] : reserved) cpus -= amount;
    }
    for (const Use* use : uses()) cpus -= use->agent == agent.id() ? use->cpus : 0;
    return cpus;
  }
  [[nodiscard]] ReservedCpus unused_reserved(const Agent& agent, const std::string& role) const {
    const auto reserved = agent.reserved.find(role);
    if (reserved == agent.reserved.end()) return {};
    ReservedCpus unused = reserved->second;
    for (const Use* use : uses()) {
      if (use->agent != agent.id() || use->role != role) continue;
      for (const auto& [principal, cpus] : use->reserved) unused[principal] -= cpus;
    }
    return unused;
  }
};

}  // namespace mpp::simulation
