#pragma once

#include <map>
#include <memory>
#include <string>

#include "policy/archive.h"
#include "policy/cluster/usage.h"
#include "policy/mesos/record.pb.h"

namespace mpp {

// A dynamic reservation outlives the role in which a framework made it, and the framework itself; a share of
// a pool can outlive the framework too. This keeps the framework's record, so that they go on counting
// against the limits that apply to it, until they end.
class FormerHolders {
 public:
  FormerHolders(Usage& usage, Archive& archive) : usage_(usage), archive_(archive) {}

  // Throws std::runtime_error if a stored entry is damaged.
  void restore(const Archived& archived);
  // The framework is about to leave this real role, or to be forgotten.
  void note_leaving(const FrameworkRecord& record, const std::string& asked, const std::string& real);
  // Null unless it has left something behind in this real role.
  [[nodiscard]] const FrameworkRecord* record(const std::string& framework, const std::string& real) const;
  // Forgets those who have nothing left. Only for a view that has all agents.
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
