#pragma once

#include <memory>
#include <string>

#include "policy/session/governor.h"
#include "proxy/admin/journal.h"
#include "proxy/commands/file_watch.h"
#include "proxy/net/worker.h"
#include "proxy/state/store.h"

namespace mpp {

// Keeps the policy file in force as it changes, and the last good one while it is bad.
class PolicyKeeper {
 public:
  // Reads the file, which blocks.
  PolicyKeeper(net::Loop& loop, std::string path, Journal& journal);

  // The policy to start with: the file's, or if that is bad, the last good one. Throws
  // std::runtime_error with the file's errors if there is neither.
  [[nodiscard]] std::shared_ptr<const Policy> choose(const Store& store);
  // From here on, each good file goes to the governor and the store. `governor` has the policy that
  // `choose` gave.
  void attach(Governor& governor, Store& store);
  void detach();
  // For SIGHUP.
  void reload();

 private:
  struct Version {
    std::string text;
    std::shared_ptr<const Policy> policy;  // null if it is bad
    std::string error;
  };

  [[nodiscard]] static Version parse(std::string text, const std::string& path);
  [[nodiscard]] static Version read(const std::string& path);
  void read_soon();
  void consider(Version version);
  void adopt(Version version);

  net::Loop& loop_;
  const std::string path_;
  Journal& journal_;
  FileWatch watch_;
  Version good_;       // in force; its policy is null until there is one
  std::string error_;  // what is wrong with the file as it stands
  unsigned readings_ = 0;
  Governor* governor_ = nullptr;
  Store* store_ = nullptr;
  net::Worker worker_;
};

}  // namespace mpp
