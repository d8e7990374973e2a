#pragma once

#include <memory>
#include <optional>
#include <string>

#include "policy/protocol/machine.h"
#include "proxy/master/proxy_address.h"
#include "proxy/master_links/event_stream.h"

namespace mpp {

// The largest body that is parsed for a client that has not subscribed.
inline constexpr std::size_t kLargestSubscription = 4 << 20;

// A front end's side of one framework. Any call into any Link may lead to these. From within them it may
// use only `set_paused`, `leave` and `close`.
class FrameworkClient {
 public:
  virtual ~FrameworkClient() = default;
  // In the framework's terms. SUBSCRIBED comes only once. The client may change or gut the event.
  virtual void on_event(mesos::Event& event) = 0;
  // The last call. The Link must not be used any more, and the client may destroy itself.
  virtual void on_end(const SubscriptionEnd& ending) = 0;
};

// How a framework came.
struct Arrival {
  Peer peer;
  ProxyAddress proxy;                                 // for `master_info`
  wire::Encoding events = wire::Encoding::kProtobuf;  // to ask the master for
};

// The sockets, encodings and timer of one FrameworkMachine, which decides all that they do. It is owned by
// MasterLinks. A client may use it until `on_end`, or until it calls `leave` or `close`, as it must at last.
class Link final : public std::enable_shared_from_this<Link>, private Actions, private EventStream::Handler {
 public:
  Link(MasterLinks& links, const std::string& id, Arrival arrival, FrameworkClient* client);

  // As in FrameworkMachine. A client starts with one of the first two. `authorization` is passed on to the
  // master; if the proxy has a credentials_file, the peer's principal decides instead.
  void subscribe(const mesos::Call::Subscribe& subscribe, std::string authorization);
  void resume() { machine_.resume(now()); }
  void call(mesos::Call& call, CallOrigin origin);
  void on_driver_aborted() { machine_.on_driver_aborted(now()); }
  void leave();
  void close() { machine_.drop_client(); }
  // While the client cannot keep up, the master's stream is not read. Events that the proxy makes
  // itself still come, so the client must bound its own buffer, and `close` at the bound.
  void set_paused(bool paused);
  [[nodiscard]] const FrameworkRecord& record() const { return machine_.session()->record(); }

  void on_leader_change();
  void on_secrets_change() { machine_.on_secrets_change(now()); }

 private:
  // All in which the heads of one subscription's requests can differ.
  struct CallHead {
    wire::Encoding body;
    std::optional<wire::Encoding> answer;
    std::string authorization;
    bool operator==(const CallHead&) const = default;
  };
  // What the calls of one subscription are sent with.
  struct Calls {
    std::string stream_id;  // the master's
    std::unique_ptr<http::Connection> connection;
    std::optional<CallHead> head = {};  // of `request`, which serves one call after another
    http::Request request = {};
  };

  std::optional<MasterAbilities> choose_master() override;
  void probe(bool ask_holder, const CallOrigin& origin) override;
  void open_stream(const mesos::Call& subscribe, const CallOrigin& origin) override;
  void hold_events(bool held) override { stream_->set_paused(held || paused_); }
  void set_stream_aside() override;
  void close_stream() override;
  void close_former_stream() override { discard(former_stream_); }
  std::size_t send(const mesos::Call& call, const CallOrigin& origin) override;
  void drop_calls() override;
  void tear_down() override;
  bool flush() override;
  void deliver(mesos::Event& event) override;
  void answer(const CallOrigin& origin, mesos::Call::Type type, int status, std::string_view text) override;
  void end(const SubscriptionEnd& ending) override { client_->on_end(ending); }
  void wake() override;
  void set_timer(Time time) override;
  [[nodiscard]] bool secret_withdrawn() const override;
  void notice(Notice notice, std::string_view text) override;

  void on_master_event(const EventStream& stream, mesos::Event& event) override;
  void on_stream_end(const EventStream& stream, const http::Result& result) override;

  [[nodiscard]] Time now() const;
  [[nodiscard]] std::string authorization(const CallOrigin& origin) const;
  [[nodiscard]] MasterAnswer read(http::Result result, bool is_text = true);
  [[nodiscard]] std::optional<std::string> translate_statuses(std::string_view body, wire::Encoding encoding);
  void discard(std::unique_ptr<EventStream>& stream);
  void step();

  MasterLinks& links_;
  const Arrival arrival_;
  FrameworkClient* const client_;      // the machine knows whether it is still there
  std::optional<std::string> secret_;  // the one with which it subscribed
  net::Endpoint master_;
  std::unique_ptr<EventStream> stream_;
  std::unique_ptr<EventStream> former_stream_;
  Calls calls_;
  std::shared_ptr<void> pending_;  // a probe, a flush or a teardown; dropping it cancels the callback
  net::Timer timer_;
  Time timer_due_ = Time::max();  // Time::min() while a step is deferred
  bool paused_ = false;
  FrameworkMachine machine_;  // last, since it acts until it is destroyed
};

}  // namespace mpp
