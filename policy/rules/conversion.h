#pragma once

// A rule's `image` and `containerizer`: a task or an executor from one containerizer to the other. The
// same input always gives the same output, because Mesos compares an executor's launches.

#include <cstdint>
#include <string>
#include <vector>

#include "policy/mesos/common.pb.h"
#include "policy/mesos/record.pb.h"

namespace mpp {

// A running executor must be converted as it was at its launch, also after an upgrade. So a change in
// what becomes of an executor, or a new refusal, needs a new revision and applies from that one on.
// Revision 1 starts a task that named no image in its sandbox, and refuses root as a command's user,
// unknown fields in a command, and GPUs and persistent volumes that Docker would not give.
// Revision 2 replaces root as the user who fetches for a Docker container, and adds a mirror only once.
inline constexpr std::uint32_t kConversionRevision = 2;

struct ConversionTerms {
  const ContainerRule& rule;
  const mesos::FrameworkInfo& framework;
  bool group = false;
  bool root_is_replaced = false;  // by some entry's `user`, after the conversion
  std::uint32_t revision = kConversionRevision;
};

struct Converted {
  std::string refusal;  // names the field that has no equivalent; the task or executor is then unusable
  bool changed = false;
  std::vector<std::string> notes = {};  // what may work otherwise now, for the log
};

// Each edits its argument in place. Of a task with a custom executor, only the executor is converted.
[[nodiscard]] Converted convert_task(const ConversionTerms& terms, mesos::TaskInfo& task);
[[nodiscard]] Converted convert_executor(const ConversionTerms& terms, mesos::ExecutorInfo& executor);

}  // namespace mpp
