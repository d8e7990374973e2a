#include "proxy/driver/dial_back.h"

#include <spdlog/fmt/fmt.h>
#include <sys/socket.h>

#include <algorithm>

#include "policy/mesos/driver.pb.h"
#include "proxy/driver/messages.h"

namespace mpp {
namespace {

bool belongs_to_this_host(const net::Address& address) {
  const net::Fd probe(::socket(address.raw()->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const net::Address any_port = address.with_port(0);
  return ::bind(probe.get(), any_port.raw(), any_port.raw_size()) == 0;
}

// A driver may insist that its master's messages come from the address in the master's pid. Behind NAT
// that address is not the proxy's to use.
std::optional<net::Address> dial_back_source(const ProxyAddress& proxy, const net::Address& driver) {
  const auto own = net::Address::parse(proxy.ip);
  if (!own || own->is_ipv6() || !belongs_to_this_host(*own)) return std::nullopt;
  if (own->is_loopback() && !belongs_to_this_host(driver)) return std::nullopt;
  return own;
}

}  // namespace

DialBack::DialBack(DialBacks& owner, const net::Endpoint& endpoint, Pid to, const ProxyAddress& from)
    : owner_(owner), to_(std::move(to)), from_(from.pid()), stream_(owner.loop_, endpoint, *this) {}

DialBack::~DialBack() { trust(); }

void DialBack::trust() {
  if (source_.empty()) return;
  --owner_.unproven_;
  if (--owner_.unproven_by_host_[source_] == 0) owner_.unproven_by_host_.erase(source_);
  source_.clear();
}

void DialBack::send(const google::protobuf::Message& message) {
  if (ended_) return;
  std::string& out = stream_.output();
  // The User-Agent tells mesos-go and libprocess before 1.4 not to answer.
  fmt::format_to(std::back_inserter(out),
                 "POST /{0}/{1}{2} HTTP/1.1\r\nUser-Agent: libprocess/{3}\r\nLibprocess-From: {3}\r\n"
                 "Connection: Keep-Alive\r\nHost: {4}\r\n",
                 to_.id, kInternalPackage, message.GetDescriptor()->name(), from_, to_.address.text());
  if (const std::size_t size = message.ByteSizeLong(); size > 0) {
    fmt::format_to(std::back_inserter(out), "Transfer-Encoding: chunked\r\n\r\n{:x}\r\n", size);
    out.resize(out.size() + size);
    message.SerializeWithCachedSizesToArray(reinterpret_cast<std::uint8_t*>(&out[out.size() - size]));
    out += "\r\n0\r\n";
  }
  out += "\r\n";
}

void DialBack::send_error(std::string_view text) {
  mesos::FrameworkErrorMessage error;
  error.set_message(std::string(text));
  send(error);
}

void DialBack::on_open() {
  opened_ = true;
  if (const auto callback = callbacks_.on_open) callback();
}

void DialBack::on_data(std::string_view bytes) {
  constexpr std::string_view kNotFound = "HTTP/1.1 404";
  if (first_answer_.size() == kNotFound.size()) return;
  first_answer_ += bytes.substr(0, kNotFound.size() - first_answer_.size());
  if (const auto callback = callbacks_.on_no_actor; callback && first_answer_ == kNotFound) callback();
}

void DialBack::on_end(const std::string& error) {
  ended_ = true;
  if (const auto callback = callbacks_.on_end) callback(error);
}

void DialBack::on_drain() {
  if (const auto callback = callbacks_.on_drain) callback();
}

DialBacks::DialBacks(net::Loop& loop, const config::DriversConfig& config, const DriverTls& tls,
                     DriverFaults& faults)
    : loop_(loop), networks_(config.dial_back), tls_(tls), faults_(faults) {}

bool DialBacks::allows(const Pid& pid, const std::string& source) {
  const std::string ip = pid.address.ip();
  const auto holds_it = [&](const Network& network) { return network.contains(ip); };
  if (ip == source || std::any_of(networks_.begin(), networks_.end(), holds_it)) return true;
  faults_.report("dial_refused", pid.text(),
                 "its message came from " + source + ", and drivers.dial_back does not allow " + ip);
  return false;
}

std::unique_ptr<DialBack> DialBacks::dial(const Pid& pid, const Arrival& arrival) {
  const auto host = unproven_by_host_.find(arrival.peer.source());
  if (unproven_ >= kUnproven || (host != unproven_by_host_.end() && host->second >= kUnprovenPerHost)) {
    faults_.report("dial_refused", pid.text(), "too many drivers are being dialled or authenticated");
    return nullptr;
  }
  auto dial_back = dial_known(pid, arrival);
  dial_back->source_ = arrival.peer.source();
  ++unproven_;
  ++unproven_by_host_[dial_back->source_];
  return dial_back;
}

std::unique_ptr<DialBack> DialBacks::dial_known(const Pid& pid, const Arrival& arrival) {
  const net::Endpoint endpoint{.address = pid.address.host_port(),
                               .tls = tls_.for_listener(arrival.peer.listener()),
                               .bind = dial_back_source(arrival.proxy, pid.address)};
  return std::make_unique<DialBack>(*this, endpoint, pid, arrival.proxy);
}

void DialBacks::finish(std::unique_ptr<DialBack> dial_back) {
  if (dial_back->ended_) return drop(std::move(dial_back));
  DialBack* const finishing = dial_back.get();
  finishing_.emplace(finishing, std::move(dial_back));
  finishing->callbacks_ = {
      .on_open = [finishing] { finishing->stream_.finish(); },
      .on_end = [this,
                 finishing](const std::string&) { drop(std::move(finishing_.extract(finishing).mapped())); }};
  if (finishing->opened_) finishing->stream_.finish();
}

void DialBacks::drop(std::unique_ptr<DialBack> dial_back) {
  dial_back->trust();  // the loop may hold it for longer than this object lives
  dial_back->stream_.close();
  loop_.retire(std::move(dial_back));
}

void DialBacks::refuse(const Pid& pid, const Arrival& arrival, std::string_view text) {
  if (auto dial_back = dial(pid, arrival)) {
    dial_back->send_error(text);
    finish(std::move(dial_back));
  }
}

}  // namespace mpp
