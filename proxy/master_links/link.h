#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proxy/master_links/call_queue.h"
#include "proxy/master_links/event_stream.h"
#include "proxy/master_links/framework_link.h"
#include "proxy/net/backoff.h"

namespace mpp {

class MasterLinks;

// One framework's life at the master, for either protocol.
//
//   kWaiting -> kProbing -> kSubscribing -> kStoring -> kSubscribed -> kDraining
//      ^------------'------------'-------------'-------------'-------------'       any -> kEnded
//
// The way back is taken for a driver and for a framework that is leaving. A v1 framework takes it only
// when a call's outcome is unknown: otherwise its own stream ends, and it subscribes again itself.
class Link final : public FrameworkLink,
                   public std::enable_shared_from_this<Link>,
                   private SessionHost,
                   private EventStream::Handler,
                   private CallQueue::Handler {
 public:
  // With no client, the framework has already left.
  Link(MasterLinks& owner, LinkContext& context, Arrival arrival, FrameworkClient* client);

  // One of these starts it.
  void open(const mesos::Call::Subscribe& subscribe);
  void resume(const FrameworkRecord& record);

  void on_leader_change();
  void on_secrets_change();
  // The one that it asked for, until the master has given one. May be empty.
  [[nodiscard]] const std::string& id() const { return id_; }
  // Why it ended, if that was for what the master said of the framework.
  [[nodiscard]] std::optional<SubscriptionState> verdict() const { return verdict_; }
  // It ended because its secret was withdrawn or changed.
  [[nodiscard]] bool shut_out() const { return shut_out_; }
  [[nodiscard]] bool has_subscribed() const { return !stream_id_.empty(); }

  // It has calls to deliver, or a time-out to put back.
  [[nodiscard]] bool busy() const { return !calls_.empty() || client_ == nullptr; }

  [[nodiscard]] const Session& session() const override { return session_; }
  void call(mesos::Call& call, CallOrigin origin) override;
  void set_paused(bool paused) override;
  void leave() override;
  void close() override;

 private:
  enum class Phase {
    kWaiting,      // for a leader, or for the next attempt
    kProbing,      // for the master's version, and to see that nobody else has the framework by now
    kSubscribing,  // SUBSCRIBED is due
    kStoring,      // it has come, and waits for the store
    kSubscribed,
    kDraining,  // the stream has ended, and answers may be on their way: TEARDOWN's often is
    kEnded,     // the same, with the client already told
  };

  // Takes what still comes on the former stream. The master will not send all of it again.
  struct Stragglers final : EventStream::Handler {
    explicit Stragglers(Link& owner) : link(owner) {}
    void on_master_event(mesos::Event& event) override;
    void on_stream_end(const http::Result&) override {}
    Link& link;
  };

  void deliver(const mesos::Event& event) override;
  void wake() override;
  void on_master_event(mesos::Event& event) override;
  void on_stream_end(const http::Result& result) override;
  void on_calls_progress() override { wake(); }
  void on_calls_failed(const std::string& reason, bool master_lost) override;

  void step();
  void on_timer();
  void connect();
  void on_version(const ProbeResult& result);
  void on_probed(const http::Result& result);
  void subscribe();
  void on_subscribed(mesos::Event& event);
  void on_stored();
  void on_attempt_failed(const http::Result& result);
  void end_attempt();
  void retry();
  void lose(const std::string& reason, bool renew);
  void set_stream_aside();
  void begin_leaving();
  void conclude();
  void end_with_error(std::string_view message);
  void end(const LinkEnd& ending);
  void pass_on(mesos::Event& event);
  void flush_outbox();
  [[nodiscard]] bool superseded() const;
  [[nodiscard]] bool may_have_been_driven_off() const;
  [[nodiscard]] bool secret_withdrawn() const;
  // The client is not to notice that the master comes and goes.
  [[nodiscard]] bool hides_master() const { return client_ == nullptr || arrival_.peer.has_driver_pid(); }

  MasterLinks& owner_;
  LinkContext& context_;
  const Arrival arrival_;
  FrameworkClient* client_;
  Session session_;
  CallQueue calls_;
  std::string id_;
  Phase phase_ = Phase::kWaiting;
  net::Endpoint master_;
  std::string stream_id_;  // the master's, of the last subscription
  std::unique_ptr<EventStream> stream_;
  // Stays open until the next one is in place: under `run`, with no grace, closing it kills the tasks.
  std::unique_ptr<EventStream> former_stream_;
  Stragglers stragglers_{*this};
  MasterAbilities abilities_;
  std::shared_ptr<void> probe_;
  std::unique_ptr<mesos::Event> announcement_;  // the first SUBSCRIBED, until the store has flushed
  std::vector<mesos::Event> outbox_;
  std::optional<std::string> refusal_;
  std::optional<std::string> secret_;  // the one with which it subscribed
  std::optional<SubscriptionState> verdict_;
  net::Backoff backoff_;
  net::Timer timer_;
  Time since_;                    // when it was opened, or last subscribed
  unsigned attempts_ = 0;         // tells one subscription's flush from another's
  bool established_ = false;      // the master knows it by `id_`
  bool announced_ = false;        // the client has had SUBSCRIBED
  bool stream_in_doubt_ = false;  // the master may hold a stream of the proxy's whose id is unknown
  bool returning_ = false;        // its SUBSCRIBE had an id
  bool shut_out_ = false;
  bool paused_ = false;
  bool closing_ = false;
  bool driven_off_ = false;  // it went because the proxy failed it, and so keeps the grace
  bool left_ = false;        // the session has been told
  bool woken_ = false;
};

}  // namespace mpp
