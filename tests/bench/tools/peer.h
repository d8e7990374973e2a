#pragma once

// The least I/O that the load source and the master need: loopback sockets, and commands on standard
// input, each of which gets one line of JSON on standard output.

#include <functional>
#include <initializer_list>
#include <istream>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace mpp::bench {

// A run that went wrong has no figure, so nothing recovers.
[[noreturn]] void fail(std::string_view why);
void reply(std::initializer_list<std::pair<const char*, double>> figures);

class Peer {
 public:
  explicit Peer(int descriptor);
  Peer(Peer&&) = delete;
  virtual ~Peer() { close(); }

  // Append to this to send, at the end of the loop's turn.
  [[nodiscard]] std::string& output();
  [[nodiscard]] std::size_t unsent() const { return output_.size() - sent_; }
  [[nodiscard]] bool closed() const { return fd_ < 0; }
  void set_reading(bool reading);
  void close();

  // Runs until standard input ends. `on_turn` comes at least once a second.
  static void run(const std::function<void(std::istream&)>& on_command, const std::function<void()>& on_turn);

 protected:
  // Takes what it can use off the front of `input`, and gets the rest again with the next bytes.
  virtual void on_input(std::string_view& input) = 0;
  virtual void on_close() {}
  virtual void on_readable();

  int fd_;

 private:
  void flush();
  void watch(int operation);

  std::string input_;
  std::string output_;
  std::size_t sent_ = 0;
  bool reading_ = true;
  bool blocked_ = false;
  bool listed_ = false;
};

[[nodiscard]] int dial(int port);
void listen_on(int port, std::function<void(int descriptor)> on_accept);

struct HttpMessage {
  std::string_view head;
  std::string_view body;

  // `name` is in lower case, with its colon. Empty if it is absent.
  [[nodiscard]] std::string_view header(std::string_view name) const;
};

// The body is what Content-Length says, so a chunked one stays in `input`.
[[nodiscard]] std::optional<HttpMessage> take_message(std::string_view& input);

}  // namespace mpp::bench
