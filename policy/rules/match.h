#pragma once

#include <optional>
#include <string>

#include "policy/mesos/common.pb.h"
#include "policy/mesos/record.pb.h"

namespace mpp {

// A framework as rules see it. Its principal is the one in `info`, or else the one in `peer`.
struct Applicant {
  const mesos::FrameworkInfo& info;
  const Peer& peer;
};

// The `match` section of a rule.
struct Match {};

}  // namespace mpp
