#pragma once

// What `mirrors`, `user`, `set_env` and `set_labels` do to one task or executor.

#include <set>
#include <string>
#include <vector>

#include "policy/engine/launches/launch.h"
#include "policy/mesos/record.pb.h"
#include "policy/rules/conversion.h"

namespace mpp {

// With {principal}, {user} and {role} filled in, a missing one as empty.
[[nodiscard]] std::string filled_in(std::string_view text, const Applicant& framework);

// Returns whether it changed anything.
bool set_label(mesos::TaskInfo& task, const std::string& key, const std::string& value);

using AllSettings = google::protobuf::RepeatedPtrField<LaunchSettings>;  // by entry, the rule's first

// What editing the tasks and the executor of one launch has come to.
struct Edits {
  std::string refusal;             // the conversion's first; the launch is then unusable
  std::vector<std::string> notes;  // see Converted
  std::set<std::size_t> by;        // the indexes of the entries that changed something
};

// Each converts its subject, and then applies the settings of one entry after another. `parent` is the
// executor of a task in a group.
void edit_task(mesos::TaskInfo& task, const mesos::ExecutorInfo* parent, const ConversionTerms& terms,
               const AllSettings& settings, Edits& edits);
void edit_executor(mesos::ExecutorInfo& executor, const ConversionTerms& terms, const AllSettings& settings,
                   Edits& edits);

}  // namespace mpp
