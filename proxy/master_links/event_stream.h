#pragma once

#include <optional>
#include <string>

#include "policy/mesos/scheduler.pb.h"
#include "proxy/http/client.h"
#include "proxy/net/loop.h"
#include "proxy/wire/event_parts.h"
#include "proxy/wire/recordio.h"

namespace mpp {

class MasterLinks;

// One SUBSCRIBE and the events that answer it. Destroying it closes the stream; inside a call to its
// handler, `mute` it and retire it instead.
class EventStream {
 public:
  class Handler {
   public:
    // A large OFFERS event comes in parts, and the loop turns between them.
    virtual void on_master_event(const EventStream& stream, mesos::Event& event) = 0;
    // The last call. It follows every event that arrived whole.
    virtual void on_stream_end(const EventStream& stream, const http::Result& result) = 0;

   protected:
    ~Handler() = default;
  };

  EventStream(MasterLinks& links, const net::Endpoint& master, const http::Request& subscribe,
              wire::Encoding events, Handler& handler);

  // Empty until the master has answered 200.
  [[nodiscard]] const std::string& id() const { return id_; }
  // No event is handed over or read while this is set, and the master's silence does not count.
  void set_paused(bool paused);
  // Keeps the connection open, and throws away all that it brings.
  void mute();

 private:
  void on_data(std::string_view bytes);
  void consume(std::string_view& bytes);
  void hand_over(std::optional<std::string_view> whole_record);
  void catch_up();
  void update_reading();
  void fail(std::string error);
  [[nodiscard]] bool held() const { return paused_ || parts_; }

  MasterLinks& links_;
  wire::Encoding encoding_;
  Handler* handler_;
  std::string id_;
  wire::RecordReader reader_;
  std::optional<wire::EventParts> parts_;  // the record being cut
  std::string backlog_;                    // read, and held back
  std::optional<http::Result> end_;        // waits behind the backlog
  bool paused_ = false;
  bool reading_ = true;
  Duration patience_;
  net::Timer silence_;
  net::Timer next_slice_;
  http::Connection connection_;
};

}  // namespace mpp
