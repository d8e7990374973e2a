#pragma once

#include <map>
#include <memory>
#include <string>

#include "policy/archive.h"
#include "policy/cluster/usage.h"
#include "policy/mesos/record.pb.h"

namespace mpp {

// A framework may change its role, or be torn down, and leave a dynamic reservation or a share of a pool
// behind. This keeps the framework's record until those are gone, so that they go on counting against its
// limits.
class FormerHolders {
 public:
  FormerHolders(Usage& usage, Archive& archive) : usage_(usage), archive_(archive) {}

  // Throws std::runtime_error if a stored entry is damaged.
  void restore(const Archived& archived);
  // The framework is about to leave this real role, or to be forgotten.
  void note_leaving(const FrameworkRecord& record, const std::string& asked, const std::string& real);
  // Null unless the framework has left something behind in this real role.
  [[nodiscard]] const FrameworkRecord* record(const std::string& framework, const std::string& real) const;
  // Forgets the frameworks that have nothing left. Call it only while the view is complete.
  void prune();

 private:
  struct Former {
    FrameworkRecord record;
    std::shared_ptr<Usage::Holder> holder;
  };

  Usage& usage_;
  Archive& archive_;
  std::map<Usage::HolderKey, Former> all_;
};

}  // namespace mpp
