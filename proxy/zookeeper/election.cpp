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

Duration lease_left(const ZooKeeperSession& session) {
  const auto ends = session.confirmed() + session.timeout() * 5 / 6;
  return std::chrono::duration_cast<Duration>(ends - std::chrono::steady_clock::now());
}

// It also closes the state to the world, and moves in what version 0.1.0 has left in the group.
StateLog open_shared_state(const Term& term, const std::string& group) {
  auto medium = std::make_unique<ZnodeMedium>(term, shared_state_path(group));
  medium->close_to_world();
  StateLog state(std::move(medium));

  // The former znodes go only when the copy is durable, so a move that is cut short is made again.
  if (const std::string former = group + "/state"; term.session->exists(former)) {
    const StateLog stored(std::make_unique<ZnodeMedium>(term, former));
    state.commit(Changes(stored.entries().begin(), stored.entries().end()));
    ZnodeMedium(term, former).remove();
    spdlog::info("moved the state from the znode {} to {}", former, shared_state_path(group));
  }
  return state;
}

LoadedState load_shared_state(const Term& term, const std::string& group) {
  try {
    return {.state = open_shared_state(term, group)};
  } catch (const ZooKeeperRefusal& refusal) {
    return {.error = refusal.what()};
  } catch (const ZooKeeperError& error) {
    return {.error = error.what(), .passing = true};
  } catch (const StateError& error) {
    return {.error = error.what()};
  }
}

}  // namespace

Election::Election(net::Loop& loop, const config::HighAvailability& config, ProxyAddress address,
                   ListenerAddresses listeners, AdminPlace admin, Callbacks callbacks)
    : place_(config.zookeeper),
      address_(std::move(address)),
      listeners_(std::move(listeners)),
      admin_(std::move(admin)),
      callbacks_(std::move(callbacks)),
      lease_(loop, [this] { on_lease_due(); }),
      group_(
          loop, config.zookeeper, config.session_timeout, [this] { return application(); },
          [this](const auto& reading) { on_reading(reading); }),
      loader_(loop) {}

std::optional<config::HostPort> Election::active(std::string_view listener) const {
  const auto found = other_.find(listener);
  if (found == other_.end()) return std::nullopt;
  return found->second;
}

std::optional<ZooKeeperGroup::Applicant> Election::application() const {
  const auto version = callbacks_.master_version();
  if (!version || unfit_) return std::nullopt;
  // A standby learns now, and not at the takeover, if it may not create the state's znode.
  return {{advertisement(address_, listeners_, admin_, *version), shared_state_path(place_.path)}};
}

void Election::on_reading(const ZooKeeperGroup::Reading& reading) {
  if (!reading.fatal.empty()) {
    unfit_ = true;
    return callbacks_.on_fatal(reading.fatal);
  }
  const auto leading = read_advertisement(reading.first_data);
  if (reading.has_masters_log || (!reading.first.empty() && !leading)) {
    unfit_ = true;
    return callbacks_.on_fatal(
        "high_availability: Mesos masters use " + place_.text() +
        ", and they and their agents would take a proxy there for a master. Choose another path");
  }
  membership_ = {reading.session, reading.own, admin_.host};
  other_admin_ = leading ? leading->admin : std::nullopt;
  if (other_admin_ && other_admin_->host == admin_.host && other_admin_->url == admin_.url)
    other_admin_.reset();
  if (other_admin_ && other_admin_->on_loopback && other_admin_->host != admin_.host)
    other_admin_->url.clear();
  // A redirect to our own address would go in circles. The leading znode has that address after a crash,
  // until it expires, and where the proxies stand behind one load balancer.
  other_ = leading && leading->listeners != listeners_ ? leading->listeners : ListenerAddresses{};
  if (std::exchange(first_, reading.first) != reading.first && leading && reading.first != reading.own) {
    if (other_.empty()) {
      spdlog::info("standing by: an older znode in {} advertises the same address", place_.path);
    } else {
      spdlog::info("standing by: the proxy at {} is active", other_.begin()->second.text());
    }
  }

  if (!term_.empty() && term_ != reading.first) return end_term("its znode is gone");
  if (reading.own.empty() || reading.own != reading.first) return;
  if (term_.empty() && lease_left(*reading.session) > Duration::zero()) begin_term(reading);
}

void Election::on_lease_due() {
  const Duration left = lease_left(*session_);
  if (left <= Duration::zero()) return end_term("ZooKeeper has not answered in time");
  lease_.start(left);
}

void Election::begin_term(const ZooKeeperGroup::Reading& reading) {
  term_ = reading.own;
  revoked_ = std::make_shared<std::atomic<bool>>(false);
  session_ = reading.session;
  lease_.start(lease_left(*session_));
  loader_.run([term = Term{session_, term_, revoked_},
               group = place_.path] { return load_shared_state(term, group); },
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
  lease_.stop();
  session_.reset();
  if (std::exchange(acting_, false)) callbacks_.on_deposed();
  group_.leave();
}

}  // namespace mpp
