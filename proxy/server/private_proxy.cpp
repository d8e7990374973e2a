#include "proxy/server/private_proxy.h"

#include <ifaddrs.h>
#include <spdlog/spdlog.h>

#include <system_error>

#include "policy/engine/reason.h"
#include "proxy/cluster/view_feed.h"
#include "proxy/server/gateway.h"
#include "proxy/server/logging.h"
#include "proxy/wire/json_text.h"

namespace mpp {
namespace {

// So that a v1 framework's first SUBSCRIBE does not come before the leader is known.
constexpr auto kLeaderTime = std::chrono::seconds(2);
// Several allocation rounds, for agents that others were holding.
constexpr auto kBlameTime = std::chrono::seconds(5);
// For the command's last messages, such as a TEARDOWN, to arrive and then to reach the master.
constexpr auto kPartingTime = std::chrono::seconds(1);

// Tells the user what the framework will not: why it gets no agent, and why a launch was refused.
class UserHints final : public Findings {
 public:
  explicit UserHints(net::Loop& loop) : timer_(loop, [this] { blame(); }) {}

  void report(const Finding& finding) override {
    if (finding.kind == Finding::Kind::kRefusal || finding.kind == Finding::Kind::kRejection) {
      spdlog::warn("refused {}: {}", wire::excerpt(finding.subject), wire::excerpt(finding.detail));
    }
    if (finding.kind == Finding::Kind::kOfferForwarded) settled_ = true;
    if (finding.kind != Finding::Kind::kOfferDropped || settled_) return;
    if (!timer_.pending()) timer_.start(kBlameTime);
    // Constraints are tried in order. So the last one that any agent reached is the one that none passed.
    if (finding.constraint != nullptr && (culprit_ == nullptr || finding.constraint > culprit_)) {
      culprit_ = finding.constraint;
      example_ = finding.subject;
    }
    lacks_totals_ = finding.reason == name_of(Reason::kViewUnknown);
  }

 private:
  void blame() {
    if (settled_ || (culprit_ == nullptr && !lacks_totals_)) return;
    settled_ = true;
    if (lacks_totals_) {
      spdlog::warn("no agent has passed: a constraint on total.NAME needs the master's operator API");
    } else {
      spdlog::warn("no agent has passed the constraint '{}'; it rules out {}, for one", culprit_->text,
                   wire::excerpt(example_));
    }
  }

  net::Timer timer_;
  bool settled_ = false;
  const Constraint* culprit_ = nullptr;
  std::string example_;
  bool lacks_totals_ = false;  // at the last drop
};

// A driver names itself by the address of its host name, though it reaches the proxy over loopback.
std::vector<Network> networks_of_this_host() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw std::system_error(errno, std::generic_category(), "getifaddrs");
  const net::Handle<ifaddrs, ::freeifaddrs> owner(first);
  std::vector<Network> networks{std::get<Network>(parse_network("127.0.0.0/8"))};
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) continue;
    networks.push_back(std::get<Network>(parse_network(net::Address(*entry->ifa_addr).ip())));
  }
  return networks;
}

}  // namespace

void serve_privately(config::Config config, Rule rule, int lifeline,
                     const std::function<void(const std::string& address)>& on_ready) {
  config.listeners = {{.address = {"127.0.0.1", 0}}};
  // A command that is stopped, as by Ctrl-Z, reads nothing. With no grace, cutting it off kills its tasks.
  config.limits.request_time = std::chrono::years(1);
  for (Network& network : networks_of_this_host()) config.drivers.dial_back.push_back(std::move(network));
  const auto policy = std::make_shared<Policy>();
  policy->rules.push_back(std::move(rule));

  // The terminal is the command's, so the default level is too loud here.
  const Logging logging(config.log_level == "info" ? "warning" : config.log_level);
  spdlog::set_pattern("mesos-policy-proxy: %v");
  net::Loop loop;
  Metrics metrics;
  UserHints hints(loop);
  Gateway gateway(loop, config, metrics, hints);
  // The master may be another proxy, and only offers that arrive can show which constraint is to blame.
  gateway.activate(std::make_unique<Store>(loop), policy,
                   {.failover_grace = Duration::zero(), .pushdown = false});

  // Only the view, and none of the upkeep: the quotas and reservations on that master are not its own.
  std::optional<OperatorApi> api;
  std::optional<ViewFeed> feed;
  if (needs_view(*policy)) {
    feed.emplace(loop, api.emplace(loop, gateway.master(), gateway.secrets()), gateway.active()->governor,
                 config.limits.record_bytes, ViewFeed::Callbacks{[](const auto&, Time) {}, [] {}});
  }

  const std::string before_search = gateway.master().problem();
  loop.run_until([&] { return gateway.master().up() || gateway.master().problem() != before_search; },
                 kLeaderTime);
  on_ready(gateway.router().listeners().front().bound.text());
  {
    const net::FdWatch command_ended(loop, lifeline, [&] { loop.stop(); });
    loop.run();
  }
  const Machines& frameworks = gateway.active()->frameworks.machines();
  loop.run_until([&] { return !frameworks.any_present(); }, kPartingTime);
  loop.run_until([&] { return !frameworks.busy(); }, kPartingTime);
}

}  // namespace mpp
