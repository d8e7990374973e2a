#pragma once

// What `mirrors`, `user`, `set_env` and `set_labels` do to one task or executor.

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

// Applies the settings of one entry after another to a task or an executor. `Launched` is a TaskInfo or an
// ExecutorInfo.
template <typename Launched>
class Setter {
 public:
  // It is made before the conversion, to see the Docker parameters that the framework itself gave.
  // `parent` is the executor of a task in a group. `runs` is false for a task that a custom executor takes.
  Setter(Launched& launched, const ConversionTerms& terms, const mesos::ExecutorInfo* parent, bool runs);

  // Returns whether it changed anything.
  bool apply(const LaunchSettings& settings);

 private:
  bool mirror_images(const LaunchSettings& settings);
  bool replace_root(const std::string& user);
  bool set_env(const std::string& name, const std::string& value);
  std::vector<mesos::CommandInfo*> checks();

  Launched& launched_;
  const ConversionTerms& terms_;
  const mesos::ExecutorInfo* parent_;
  bool runs_;
  bool asked_for_root_ = false;
  std::vector<std::string> unmirrored_;
};

}  // namespace mpp
