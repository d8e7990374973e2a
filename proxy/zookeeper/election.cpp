#include "proxy/zookeeper/election.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "proxy/zookeeper/znode_medium.h"

namespace mpp {
namespace {

struct LoadedState {
  std::optional<StateLog> state;
  std::string error;
  bool passing = false;  // another try may work
};

LoadedState load_shared_state(std::unique_ptr<Medium> medium) {
  try {
    return {.state = StateLog(std::move(medium))};
  } catch (const ZooKeeperError& error) {
    return {.error = error.what(), .passing = true};
  } catch (const StateError& error) {
    return {.error = error.what()};
  }
}

}  // namespace

Election::Election(net::Loop& loop, const config::HighAvailability& config, ProxyAddress address,
                   ListenerAddresses listeners, Callbacks callbacks)
    : loop_(loop),
      place_(config.zookeeper),
      address_(std::move(address)),
      listeners_(std::move(listeners)),
      callbacks_(std::move(callbacks)),
      lease_(loop, [this] { end_term("ZooKeeper has not answered in time"); }),
      group_(
          loop, config.zookeeper, config.session_timeout, [this] { return application(); },
          [this](const auto& roll) { on_roll(roll); }),
      loader_(loop) {}

std::optional<config::HostPort> Election::active(std::string_view listener) const {
  const auto found = other_.find(listener);
  if (found == other_.end()) return std::nullopt;
  return found->second;
}

std::optional<std::string> Election::application() const {
  const auto version = callbacks_.master_version();
  if (!version || foreign_) return std::nullopt;
  return advertisement(address_, listeners_, *version);
}

void Election::on_roll(const ZooKeeperGroup::Roll& roll) {
  const auto leading = advertised_listeners(roll.first_data);
  if (roll.has_masters_log || (!roll.first.empty() && !leading)) {
    foreign_ = true;
    return callbacks_.on_fatal(
        "high_availability: Mesos masters use " + place_.text() +
        ", and they and their agents would take a proxy there for a master. Choose another path");
  }
  // After a crash our own last znode leads until it expires, and a redirect to it would go in circles.
  const ListenerAddresses other = leading && *leading != listeners_ ? *leading : ListenerAddresses{};
  if (std::exchange(other_, other) != other && !other.empty()) {
    spdlog::info("standing by: the proxy at {} is active", other.begin()->second.text());
  }

  if (!term_.empty() && term_ != roll.first) return end_term("its znode is gone");
  if (roll.own.empty() || roll.own != roll.first) return;
  const Duration left = roll.asked + roll.session->timeout() * 2 / 3 - loop_.now();
  if (left <= Duration::zero()) return;
  lease_.set(left);
  if (term_.empty()) begin_term(roll);
}

void Election::begin_term(const ZooKeeperGroup::Roll& roll) {
  term_ = roll.own;
  revoked_ = std::make_shared<std::atomic<bool>>(false);
  const std::string path = term_.substr(0, term_.rfind('/')) + "/state";
  loader_.run(
      [session = roll.session, path, fence = term_, revoked = revoked_] {
        return load_shared_state(std::make_unique<ZnodeMedium>(session, path, fence, revoked));
      },
      [this, revoked = revoked_](LoadedState loaded) {
        if (*revoked) return;
        if (loaded.passing) return end_term(loaded.error);
        if (!loaded.state) return callbacks_.on_fatal(loaded.error);
        spdlog::info("this proxy is now the active one");
        acting_ = true;
        callbacks_.on_elected(std::move(*loaded.state));
      });
}

void Election::end_term(std::string_view why) {
  spdlog::warn("this proxy steps down: {}", why);
  term_.clear();
  *revoked_ = true;
  lease_.clear();
  if (std::exchange(acting_, false)) callbacks_.on_deposed();
  group_.leave();
}

}  // namespace mpp
