#include "proxy/master/master.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "policy/mesos/common.pb.h"
#include "proxy/net/tls.h"
#include "proxy/wire/codec.h"

namespace mpp {
namespace {

constexpr std::chrono::seconds kLeaderCheckInterval{3};
constexpr std::size_t kMostRedirects = 8;

config::MasterEndpoint written_form(const net::Endpoint& endpoint) {
  return {.address = endpoint.address, .tls = endpoint.tls != nullptr};
}

}  // namespace

Master::Master(net::Loop& loop, const config::MasterAddress& address, const config::ClientTls& tls)
    : loop_(loop),
      listed_(address.endpoints),
      backoff_(std::chrono::milliseconds(50), std::chrono::seconds(2)),
      timer_(loop, [this] { on_timer(); }) {
  const bool names_files = !tls.ca_file.empty() || !tls.certificate_file.empty();
  if (names_files || std::ranges::any_of(listed_, [](const auto& each) { return each.tls; })) {
    tls_ = net::TlsContext::client(tls);
  }
  if (!address.uses_zookeeper()) {
    timer_.start({});
    return;
  }
  problem_ = "no master is known yet from " + address.text();
  zookeeper_.emplace(loop, address.zookeeper, std::chrono::seconds(10), nullptr,
                     [this, place = address.text(), names_files](const auto& reading) {
                       on_reading(reading, place, names_files);
                     });
}

// While the masters have elected nobody, or ZooKeeper is out of reach, the last leader may well be working.
void Master::on_reading(const ZooKeeperGroup::Reading& reading, const std::string& place, bool tls) {
  // The data holds a fresh id, which tells leaders apart even if the numbering starts again.
  if (std::exchange(elected_, reading.first + reading.first_data) == reading.first + reading.first_data)
    return;
  if (reading.first.empty()) return spdlog::warn("no master is registered at {}", place);
  mesos::MasterInfo info;
  if (const auto error = wire::decode(reading.first_data, wire::Encoding::kJson, info))
    return spdlog::error("the leader's entry at {} is not a master's: {}", place, *error);
  // A certificate is for a name. Otherwise the IP address spares a lookup, as it does for a driver.
  const std::string& name = info.address().hostname().empty() ? info.hostname() : info.address().hostname();
  const std::string& ip = info.address().ip();
  hint_ = {{ip.empty() || (tls && !name.empty()) ? name : ip, static_cast<std::uint16_t>(info.port())}, tls};
  listed_ = {*hint_};
  probe_.reset();  // may be waiting on the one that died
  backoff_.reset();
  search();
}

Master::Subscription Master::subscribe(net::Task on_change) {
  std::erase_if(subscribers_, [](const auto& subscriber) { return subscriber.expired(); });
  auto subscription = std::make_shared<net::Task>(std::move(on_change));
  subscribers_.push_back(subscription);
  return subscription;
}

void Master::report_redirect(std::string_view location) {
  if (!leader_) return;  // the search that is under way follows redirects itself
  hint_ = redirect_target(location, leader_->tls != nullptr);
  search_soon();
}

void Master::report_failure() {
  if (leader_) search_soon();
}

net::Endpoint Master::dialable(const config::MasterEndpoint& endpoint) const {
  return {.address = endpoint.address, .tls = endpoint.tls ? tls_ : nullptr};
}

void Master::search_soon() {
  if (!std::exchange(doubted_, true) && !probe_) timer_.start(backoff_.next());
}

void Master::on_timer() {
  if (doubted_ || !leader_) return search();
  probe_ =
      std::make_unique<Probe>(loop_, *leader_, Probe::Question::kAreYouThere, [this](ProbeResult result) {
        if (!result.failure.empty()) return search();
        if (!result.version.number.empty()) version_ = std::move(result.version);
        backoff_.reset();
        finish_search(kLeaderCheckInterval);
      });
}

void Master::search() {
  doubted_ = false;
  timer_.stop();
  tried_.clear();
  failures_.clear();
  untried_.assign(listed_.rbegin(), listed_.rend());
  if (leader_) untried_.push_back(written_form(*leader_));
  if (hint_) untried_.push_back(*std::exchange(hint_, std::nullopt));
  try_next();
}

void Master::try_next() {
  while (!untried_.empty() && std::ranges::count(tried_, untried_.back()) > 0) untried_.pop_back();
  if (untried_.empty()) {
    problem_ = "no master leads (" + failures_ + ")";
    if (std::exchange(logged_problem_, problem_) != problem_) spdlog::warn("{}; still trying", problem_);
    finish_search(backoff_.next());
    return set_leader(std::nullopt);
  }
  const config::MasterEndpoint candidate = untried_.back();
  tried_.push_back(candidate);
  if (candidate.tls && !tls_) tls_ = net::TlsContext::client({});
  probe_ = std::make_unique<Probe>(
      loop_, dialable(candidate), Probe::Question::kDoYouLead,
      [this, candidate](ProbeResult result) { on_probed(candidate, std::move(result)); });
}

void Master::on_probed(const config::MasterEndpoint& candidate, ProbeResult result) {
  // A name that is not in the list may be this master's own. Its users find out, and report.
  if (result.failure.empty() && result.named && *result.named != candidate &&
      std::ranges::count(listed_, *result.named) > 0) {
    result.failure = "it does not lead";
  }
  if (!result.failure.empty()) {
    failures_ += (failures_.empty() ? "" : "; ") + candidate.address.text() + ": " + result.failure;
    if (result.named && tried_.size() < listed_.size() + kMostRedirects) untried_.push_back(*result.named);
    return try_next();
  }
  if (!result.version.number.empty()) version_ = std::move(result.version);
  if (!leader_) backoff_.reset();
  problem_.clear();
  logged_problem_.clear();
  finish_search(kLeaderCheckInterval);
  set_leader(dialable(candidate));
}

void Master::finish_search(Duration next) {
  probe_.reset();
  timer_.start(doubted_ ? backoff_.next() : next);
}

void Master::set_leader(std::optional<net::Endpoint> leader) {
  if (leader ? leader_ && written_form(*leader) == written_form(*leader_) : !leader_) return;
  leader_ = std::move(leader);
  if (leader_) spdlog::info("the master at {} leads", leader_->address.text());
  // A copy, since subscribers come and go in their calls.
  for (const auto& subscriber : std::vector(subscribers_)) {
    if (const auto on_change = subscriber.lock()) (*on_change)();
  }
}

}  // namespace mpp
