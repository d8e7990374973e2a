#pragma once

// Three agents of 8 CPUs under one rule with limits, and tasks that the master confirms.

#include <gtest/gtest.h>

#include "tests/unit/policy/protocol/rig.h"

namespace mpp::testing {

class RoomRig : public Rig {
 public:
  explicit RoomRig(const std::string& limits, const std::string& more = "", const std::string& top = "")
      : Rig(top + "rules: [{name: team, limits: {" + limits + "}" + more + "}]") {
    for (const char* agent : {"a", "b", "c"}) add_agent(agent);
  }

  void finish(const Tenant& owner, const std::string& task) {
    governor->view().apply(proto<mesos::OperatorEvent>(
        "type: TASK_UPDATED task_updated {framework_id {value: '" + owner.name +
        "'} state: TASK_FINISHED status {state: TASK_FINISHED task_id {value: '" + task + "'}}}"));
    auto& listed = *cluster.mutable_get_tasks()->mutable_tasks();
    listed.erase(std::find_if(listed.begin(), listed.end(), [&](const mesos::Task& one) {
      return one.framework_id().value() == owner.name && one.task_id().value() == task;
    }));
    pass(std::chrono::milliseconds(200));
  }

  // Launches a task, and the master confirms it.
  void run(Tenant& owner, const mesos::Offer& offer, const std::string& id, const std::string& size,
           double filter = 0) {
    mesos::Call call = Tenant::launch_call(offer, id, size);
    call.mutable_accept()->mutable_filters()->set_refuse_seconds(filter);
    const mesos::Call sent = owner.send(call).value();
    ASSERT_EQ(sent.accept().operations_size(), 1);
    const mesos::TaskInfo& info = sent.accept().operations(0).launch().task_infos(0);
    auto event = proto<mesos::OperatorEvent>(
        "type: TASK_ADDED task_added {task {name: 't' state: TASK_RUNNING task_id {value: '" + id +
        "'} framework_id {value: '" + owner.name + "'} agent_id {value: '" + offer.agent_id().value() +
        "'}}}");
    *event.mutable_task_added()->mutable_task()->mutable_resources() = info.resources();
    *event.mutable_task_added()->mutable_task()->mutable_labels() = info.labels();
    governor->view().apply(event);
    *cluster.mutable_get_tasks()->add_tasks() = event.task_added().task();
  }

  [[nodiscard]] const Usage::Holder& holder(const Tenant& tenant) const {
    return governor->ledgers().usage.holders().at({tenant.name, "*"});
  }
};

inline std::string shown_text(const std::optional<mesos::Offer>& offer) {
  return offer ? text_of(offer->resources()) : "nothing";
}

}  // namespace mpp::testing
