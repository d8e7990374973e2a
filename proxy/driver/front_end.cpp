#include "proxy/driver/front_end.h"

#include "policy/protocol/governor.h"
#include "proxy/master/scheduler_api.h"
#include "proxy/wire/json_text.h"

namespace mpp {

DriverFrontEnd::DriverFrontEnd(MasterLinks& links, const DriverTls& tls)
    : faults_(links.loop, links.metrics),
      dial_backs_(links.loop, links.config.drivers, tls, faults_),
      authenticator_(
          links.loop, dial_backs_, faults_,
          [this](const Peer& scheduler, std::string_view principal, std::string_view cause) {
            mesos::Call::Subscribe unnamed;  // a driver authenticates before it sends its FrameworkInfo
            if (!principal.empty()) unnamed.mutable_framework_info()->set_principal(std::string(principal));
            services_.links.governor.report_turned_away(unnamed, scheduler, Reason::kAuthentication, cause);
          }),
      services_{links, dial_backs_, faults_,
                [this](const std::string& pid) {
                  services_.links.loop.retire(std::move(bridges_.extract(pid).mapped()));
                }},
      large_messages_(links.loop) {
  for (const auto& [id, record] : links.governor.records()) {
    const Peer& peer = record.peer();
    const auto pid = Pid::parse(peer.driver_pid());
    if (!pid || record.has_left_at() || bridges_.contains(pid->text())) continue;
    if (!dial_backs_.allows(*pid, peer.source())) continue;
    const mesos::Address& master = peer.driver_master();
    add_bridge(*pid, {peer, {master.hostname(), master.ip(), static_cast<std::uint16_t>(master.port())}})
        .resume(id);
  }
}

int DriverFrontEnd::receive(const http::Request& request, Arrival arrival) {
  constexpr std::string_view kReceiver = "/master/";
  const std::string_view sender = libprocess_sender(request).value_or("");
  const std::string path = http::percent_decode(request.path);
  const auto pid = Pid::parse(sender);
  if (!pid) {
    faults_.report("malformed", "at " + arrival.peer.source(),
                   "its pid " + wire::excerpt(sender) + " is not a plain name@IPv4:port");
    return 202;
  }
  if (!path.starts_with(kReceiver)) {
    faults_.report("unknown_message", pid->text(),
                   "it wrote to " + wire::excerpt(path) + ", not to the master");
    return 404;
  }
  if (!dial_backs_.allows(*pid, arrival.peer.source())) return 202;

  if (request.body.size() > kLargestSubscription && bridge_of(pid->text()) == nullptr) {
    faults_.report_limit("body_bytes", pid->text(),
                         "its message is too large for a driver that has not subscribed");
    return 202;
  }

  const std::string_view name = std::string_view(path).substr(kReceiver.size());
  if (authenticator_.receive(*pid, arrival, name, request.body, services_.links.secrets)) return 202;

  arrival.peer.set_driver_pid(pid->text());
  if (request.body.size() <= kLargestSubscription) {
    auto message = read_driver_message(name, request.body);
    auto* asked = std::get_if<DriverRequest>(&message);
    const mesos::Call::Type type = asked ? asked->call.type() : mesos::Call::UNKNOWN;
    if (type == mesos::Call::SUBSCRIBE) asked->fingerprint = std::hash<std::string>()(request.body);
    // A driver exits after a TEARDOWN, which makes its earlier calls moot. A SUBSCRIBE is no call of a
    // stream.
    if (type == mesos::Call::SUBSCRIBE || type == mesos::Call::TEARDOWN ||
        large_messages_.load(arrival.peer.driver_pid()).count == 0) {
      handle(*pid, std::move(arrival), message);
      return 202;
    }
  }
  read_later(*pid, arrival, name, request.body);
  return 202;
}

void DriverFrontEnd::read_later(const Pid& pid, const Arrival& arrival, std::string_view name,
                                const std::string& body) {
  if (large_messages_.load(pid.text()).bytes > services_.links.config.limits.body_bytes)
    return faults_.report_limit("queued_calls", pid.text(),
                                "too many of its messages wait for a large one to be read");
  auto parts = std::make_unique<std::deque<Message>>();
  auto read = [&into = *parts, kind = std::string(name), body] {
    Message whole = read_driver_message(kind, body);
    if (auto* request = std::get_if<DriverRequest>(&whole))
      split_reconcile(request->call, [&] { return &std::get<DriverRequest>(into.emplace_back()).call; });
    if (into.empty()) into.push_back(std::move(whole));
  };
  large_messages_.add(pid.text(), body.size(), std::move(read), handle_parts(pid, arrival, std::move(parts)));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a coroutine must own its arguments
Job DriverFrontEnd::handle_parts(Pid pid, Arrival arrival, std::unique_ptr<std::deque<Message>> parts) {
  for (; !parts->empty(); parts->pop_front()) {
    handle(pid, arrival, parts->front());
    co_yield Job::kPause;
  }
}

void DriverFrontEnd::handle(const Pid& pid, Arrival arrival, Message& message) {
  if (const auto* unread = std::get_if<UnreadMessage>(&message)) {
    faults_.report(unread->known ? "malformed" : "unknown_message", pid.text(), unread->why);
  } else if (auto& asked = std::get<DriverRequest>(message); asked.call.type() == mesos::Call::SUBSCRIBE) {
    subscribe(pid, std::move(arrival), std::move(asked));
  } else {
    call(pid, arrival, asked);
  }
}

void DriverFrontEnd::subscribe(const Pid& pid, Arrival arrival, DriverRequest request) {
  const std::string from = pid.text();
  const std::string id = request.call.framework_id().value();
  DriverBridge* bridge = bridge_of(from);
  if (bridge != nullptr && bridge->machine().phase() == DriverPhase::kHungUp)
    std::exchange(bridge, nullptr)->leave();  // its port has a new owner
  const auto turn_away = [&](Reason reason, std::string_view cause) {
    services_.links.governor.report_turned_away(request.call.subscribe(), arrival.peer, reason, cause);
  };
  const auto refuse_stranger = [&](std::string_view cause) {
    faults_.report("not_owner", from, cause);
    turn_away(Reason::kIdentity, cause);
  };
  if (bridge != nullptr && !same_origin(bridge->peer(), arrival.peer)) {
    return refuse_stranger("that pid is subscribed from another address or listener");
  }
  if (bridge != nullptr && !id.empty() && id != bridge->machine().id().value()) {
    return refuse_stranger("that pid is subscribed as another framework");
  }
  if (bridge == nullptr && bridges_.size() >= services_.links.config.limits.connections) {
    turn_away(Reason::kInvalid, "too many drivers are subscribed");
    return faults_.report_limit("connections", from, "too many drivers are subscribed");
  }

  mesos::FrameworkInfo& info = *request.call.mutable_subscribe()->mutable_framework_info();
  if (const auto refusal = identify(arrival.peer, bridge, info)) {
    faults_.report("authentication", from, wire::excerpt(*refusal));
    turn_away(Reason::kAuthentication, *refusal);
    return dial_backs_.refuse(pid, arrival, *refusal);
  }
  if (is_stale_scheduler(services_.links.governor.records(), from, request)) {
    refuse_stranger("framework " + wire::excerpt(id) + " has failed over to another scheduler");
    return dial_backs_.refuse(pid, arrival, kFailedOverText);
  }

  mesos::Address& master = *arrival.peer.mutable_driver_master();
  master.set_hostname(arrival.proxy.hostname);
  master.set_ip(arrival.proxy.ip);
  master.set_port(arrival.proxy.port);
  if (bridge == nullptr) bridge = &add_bridge(pid, arrival);
  authenticator_.forget(from);
  bridge->subscribe(std::move(request), std::move(arrival));
}

// Fills in the principal, or returns a master's words for refusing the driver.
std::optional<std::string> DriverFrontEnd::identify(Peer& peer, const DriverBridge* bridge,
                                                    mesos::FrameworkInfo& info) const {
  const Secrets& secrets = services_.links.secrets;
  if (!secrets.required()) return std::nullopt;
  auto principal = authenticator_.principal_of(peer);
  if (!principal && bridge != nullptr && bridge->peer().has_principal())
    principal = bridge->peer().principal();
  if (!principal || secrets.secret_of(*principal) == nullptr) {
    return "Framework at " + peer.driver_pid() + " is not authenticated";
  }
  if (info.has_principal() && info.principal() != *principal) {
    return "Framework principal '" + info.principal() + "' does not match authenticated principal '" +
           *principal + "'";
  }
  peer.set_principal(*principal);
  info.set_principal(*principal);
  return std::nullopt;
}

void DriverFrontEnd::call(const Pid& pid, const Arrival& arrival, DriverRequest& request) {
  const std::string& from = arrival.peer.driver_pid();
  const std::string& id = request.call.framework_id().value();
  DriverBridge* bridge = bridge_of(from);
  if (bridge != nullptr && !id.empty() && bridge->machine().id().value() == id &&
      same_origin(bridge->peer(), arrival.peer)) {
    return bridge->call(request);
  }
  std::optional<StrayCall> stray;
  if (bridge == nullptr) stray = judge_stray_call(services_.links.governor.records(), from, request);
  if (stray == StrayCall::kOfEndedDriver) return faults_.count("inactive");
  faults_.report("not_owner", from,
                 "its " + mesos::Call::Type_Name(request.call.type()) + " is for framework " +
                     wire::excerpt(id) + ", which it has not subscribed");
  if (stray == StrayCall::kOfOrphan) dial_backs_.refuse(pid, arrival, kDisconnectedError);
}

DriverBridge* DriverFrontEnd::bridge_of(const std::string& pid) const {
  const auto* found = find_in(bridges_, pid);
  return found ? found->get() : nullptr;
}

DriverBridge& DriverFrontEnd::add_bridge(const Pid& pid, Arrival arrival) {
  return *(bridges_[pid.text()] = std::make_unique<DriverBridge>(services_, pid, std::move(arrival)));
}

}  // namespace mpp
