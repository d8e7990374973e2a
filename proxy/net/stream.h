#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/net/address.h"
#include "proxy/net/dialer.h"
#include "proxy/net/loop.h"
#include "proxy/net/tls.h"

namespace mpp::net {

// A TCP connection, plain or TLS, accepted or dialled. It reads into the loop's one buffer, writes
// once at the end of a turn, and holds at most 1 KiB while idle. Destroying it closes it at once.
//
// It must not be destroyed inside a call to its handler: close() it and retire its owner.
class Stream {
 public:
  static constexpr std::size_t kHighWatermark = 1 << 20;
  static constexpr std::size_t kLowWatermark = kHighWatermark / 2;

  class Handler {
   public:
    // Connected, and through the TLS handshake. Not called for an accepted plain socket.
    virtual void on_open() {}
    // The bytes are valid only during the call.
    virtual void on_data(std::string_view bytes) = 0;
    // Nothing more will arrive. With no `error` the peer has closed its side, and may still read.
    virtual void on_end(const std::string& error) = 0;
    // The peer is gone and output is thrown away. What it sent before still arrives, then on_end.
    virtual void on_unwritable() {}
    // Output that had reached the high watermark is down to the low one.
    virtual void on_drain() {}

   protected:
    ~Handler() = default;
  };

  Stream(Loop& loop, Fd accepted, const TlsContext* tls, Handler& handler);
  Stream(Loop& loop, const Endpoint& endpoint, Handler& handler);
  Stream(Stream&&) = delete;
  ~Stream();

  // Append to this, at once, to send. It may be used before the connection is open.
  [[nodiscard]] std::string& output();
  void write(std::string_view bytes) { output().append(bytes); }
  [[nodiscard]] std::size_t queued_bytes() const { return output_.size() - output_start_; }
  // Bytes that the kernel has taken since the start.
  [[nodiscard]] std::uint64_t sent_bytes() const { return sent_; }
  [[nodiscard]] bool congested() const { return congested_ || queued_bytes() >= kHighWatermark; }

  // Counted: reading goes on when each pause has had its resume.
  void pause();
  void resume();

  // Sends what is queued, closes this side, and throws input away until the peer closes too, since
  // a reset could wipe out the last answer. The only further callback is one on_end, when that is
  // done or the peer has stalled for some seconds.
  void finish();
  // Sends what is queued and closes this side. Input still arrives, until the peer closes too.
  void end_output();
  // Closes at once, dropping what is queued. No callback follows.
  void close();

  [[nodiscard]] bool is_open() const { return state_ == State::kOpen; }
  // It was dialled, and nothing listens on the port.
  [[nodiscard]] bool was_refused() const { return refused_; }
  [[nodiscard]] const ssl_st* tls() const { return tls_.get(); }

 private:
  friend class Loop;
  enum class State : std::uint8_t { kDialling, kHandshaking, kOpen, kClosed };

  // What one read or write came to.
  struct Transfer {
    std::size_t bytes = 0;
    bool ended = false;
    std::string error;
  };

  void attach(Fd socket);
  void on_dialled(Fd socket, const DialError& error, const Endpoint& endpoint, Time deadline);
  void start_tls(TlsSession session, Duration timeout);
  void shake_hands();
  void become_open();
  void on_readable();
  Transfer receive(std::span<char> buffer);
  Transfer receive_tls(std::span<char> buffer);
  Transfer transmit(std::string_view bytes);
  void schedule_flush();
  void flush();
  void close_output();
  void watch_reads();
  void watch_writes(bool wanted);
  void start_timer(Duration delay);
  void on_timer();
  void fail(const std::string& error);

  Loop& loop_;
  Handler* handler_;
  Fd socket_;
  TlsSession tls_;
  std::optional<FdWatch> reader_;
  std::optional<FdWatch> writer_;  // only while the kernel's buffer is full
  std::unique_ptr<Dialer> dialer_;
  std::unique_ptr<Timer> timer_;  // only while shaking hands or finishing
  std::string output_;
  std::size_t output_start_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t sent_at_timer_ = 0;
  std::optional<std::size_t> flush_slot_;  // in the loop's list
  int pauses_ = 0;
  State state_ = State::kDialling;
  bool refused_ = false;
  bool congested_ = false;
  bool finishing_ = false;
  bool ending_output_ = false;
  bool input_ended_ = false;
  bool output_ended_ = false;
};

}  // namespace mpp::net
