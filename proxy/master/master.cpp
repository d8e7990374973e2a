#include "proxy/master/master.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "proxy/master/leader_watch.h"
#include "proxy/net/tls.h"

namespace mpp {
namespace {

constexpr std::chrono::seconds kLeaderCheckInterval{3};
constexpr std::size_t kMostRedirects = 8;

config::MasterEndpoint written_form(const net::Endpoint& endpoint) {
  return {.address = endpoint.address, .tls = endpoint.tls != nullptr};
}

bool has_endpoint(const std::vector<config::MasterEndpoint>& list, const config::MasterEndpoint& endpoint) {
  return std::ranges::find(list, endpoint) != list.end();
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
  zookeeper_ = std::make_unique<LeaderWatch>(loop, address.zookeeper, names_files,
                                             [this](const config::MasterEndpoint& leader) {
                                               listed_ = {leader};
                                               hint_ = leader;
                                               probe_.reset();  // may be waiting on the one that died
                                               backoff_.reset();
                                               search();
                                             });
}

Master::~Master() = default;

Master::Subscription Master::subscribe(net::Task on_change) {
  if (subscribers_.size() == subscribers_.capacity()) {
    std::erase_if(subscribers_, [](const auto& subscriber) { return subscriber.expired(); });
    subscribers_.reserve(2 * subscribers_.size());
  }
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

void Master::reload_tls() {
  if (tls_) tls_->reload();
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
  while (!untried_.empty() && has_endpoint(tried_, untried_.back())) untried_.pop_back();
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
      has_endpoint(listed_, *result.named)) {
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
