#include "proxy/master/leader_watch.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <utility>

#include "policy/mesos/common.pb.h"
#include "proxy/wire/codec.h"

namespace mpp {

LeaderWatch::LeaderWatch(net::Loop& loop, const config::ZooKeeperAddress& address, bool tls,
                         OnLeader on_leader)
    : place_(address.text()),
      tls_(tls),
      on_leader_(std::move(on_leader)),
      group_(loop, address, std::chrono::seconds(10), nullptr, [this](const auto& roll) { on_roll(roll); }) {}

void LeaderWatch::on_roll(const ZooKeeperGroup::Roll& roll) {
  // The data holds a fresh id, which tells leaders apart even if the numbering starts again.
  if (std::exchange(seen_, roll.first + roll.first_data) == roll.first + roll.first_data) return;
  if (roll.first.empty()) return spdlog::warn("no master is registered at {}", place_);

  mesos::MasterInfo info;
  if (const auto error = wire::decode(roll.first_data, wire::Encoding::kJson, info)) {
    return spdlog::error("the leader's entry at {} is not a master's: {}", place_, *error);
  }
  // A certificate is for a name. Otherwise the IP address spares a lookup, as it does for a driver.
  const std::string& name = info.address().hostname().empty() ? info.hostname() : info.address().hostname();
  const std::string& ip = info.address().ip();
  on_leader_({.address = {ip.empty() || (tls_ && !name.empty()) ? name : ip,
                          static_cast<std::uint16_t>(info.port())},
              .tls = tls_});
}

}  // namespace mpp
