#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "proxy/zookeeper/session.h"

namespace mpp {

// A policy file that was saved on one proxy, on its way to the active one.
struct SavedPolicy {
  std::string id;  // of this save; ids sort by time
  std::string host;
  std::string text;
};

// How standbys and the active proxy exchange policy files: through children of the state's znode, which is
// private and needs no further right in ZooKeeper. A file's znodes end with the session that posted them.
// Calls block, and throw ZooKeeperError.
class PolicyMailbox {
 public:
  static constexpr std::string_view kAnswersZnode = "policy-answers";
  static constexpr std::string_view kFilePrefix = "policy-file-";

  PolicyMailbox(ZooKeeperSession& session, std::string state_path)
      : session_(session), path_(std::move(state_path)) {}

  // Creates those of the file's znodes that are missing.
  void post(const SavedPolicy& file);
  void withdraw(const std::string& id);
  // The newest whole file whose id is not among `known`.
  [[nodiscard]] std::optional<SavedPolicy> newest(const std::set<std::string>& known);

  [[nodiscard]] std::optional<std::string> answers();
  // Holds only while the znode `fence` exists.
  void put_answers(const std::string& fence, const std::string& bytes);

 private:
  ZooKeeperSession& session_;
  std::string path_;
};

}  // namespace mpp
