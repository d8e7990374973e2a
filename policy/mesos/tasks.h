#pragma once

#include "policy/mesos/common.pb.h"

namespace mpp {

[[nodiscard]] inline bool is_terminal(mesos::TaskState state) {
  switch (state) {
    case mesos::TASK_FINISHED:
    case mesos::TASK_FAILED:
    case mesos::TASK_KILLED:
    case mesos::TASK_ERROR:
    case mesos::TASK_LOST:
    case mesos::TASK_DROPPED:
    case mesos::TASK_GONE:
    case mesos::TASK_GONE_BY_OPERATOR:
      return true;
    default:
      return false;
  }
}

// The master turned the launch down, and keeps no record of it.
[[nodiscard]] inline bool is_refused_launch(const mesos::TaskStatus& status) {
  using Status = mesos::TaskStatus;
  if (status.source() != Status::SOURCE_MASTER || status.has_uuid()) return false;
  switch (status.reason()) {
    case Status::REASON_INVALID_OFFERS:
    case Status::REASON_TASK_INVALID:
    case Status::REASON_TASK_UNAUTHORIZED:
    case Status::REASON_TASK_GROUP_INVALID:
    case Status::REASON_TASK_GROUP_UNAUTHORIZED:
      return true;
    default:
      return false;
  }
}

}  // namespace mpp
