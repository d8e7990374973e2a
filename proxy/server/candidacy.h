#pragma once

// What `serve` adds when it runs as one of several proxies.

#include <memory>
#include <string>

#include "proxy/server/gateway.h"
#include "proxy/zookeeper/election.h"

namespace mpp {

// Enters the gateway in the election, and has it redirect to the active proxy while it stands by.
class Candidacy {
 public:
  // Blocks, and throws std::runtime_error. `callbacks.master_version` is filled in here.
  Candidacy(net::Loop& loop, const config::Config& config, Gateway& gateway, const AdminPlace& admin,
            Election::Callbacks callbacks);
  Candidacy(Candidacy&&) = delete;
  ~Candidacy() { gateway_.router().set_find_active(nullptr); }

  [[nodiscard]] const Election& election() const { return *election_; }

 private:
  Gateway& gateway_;
  std::optional<Election> election_;
  Master::Subscription leader_changes_;
};

// Throws std::runtime_error if the proxies would hold their election where the masters hold theirs.
void require_own_path(const config::Config& config);

// Moves the state of a proxy that ran alone into a shared state that is still empty. False if there is
// none. Blocks, and throws StateError.
bool move_local_state(const std::string& state_dir, StateLog& shared);

}  // namespace mpp
