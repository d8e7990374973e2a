#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "proxy/http/client.h"
#include "proxy/http/server.h"
#include "proxy/net/socket.h"

namespace mpp::http {

inline constexpr auto kPatience = std::chrono::seconds(20);  // only ever spent by a failing test

// A peer that sends exactly the bytes it is given, and reads only when told to.
class RawSocket {
 public:
  RawSocket(net::Loop& loop, net::Fd fd) : loop_(loop), fd_(std::move(fd)) { read(true); }
  RawSocket(net::Loop& loop, const net::Address& server) : RawSocket(loop, connected(server)) {}

  void send(std::string_view bytes) {
    const auto write_some = [&] {
      const ssize_t size = ::send(fd_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (size > 0) bytes.remove_prefix(size);
    };
    write_some();
    const net::FdWatch writable(loop_, fd_.get(), write_some, net::FdWatch::For::kWriting);
    ASSERT_TRUE(loop_.run_until([&] { return bytes.empty(); }, kPatience));
  }

  void read(bool wanted) {
    if (!wanted) return reader_.reset();
    reader_.emplace(loop_, fd_.get(), [this] {
      char buffer[64 << 10];
      const ssize_t size = recv(fd_.get(), buffer, sizeof buffer, MSG_DONTWAIT);
      if (size > 0) received.append(buffer, size);
      ended = size <= 0;
      if (ended) reader_.reset();
    });
  }

  void close_sending_side() { shutdown(fd_.get(), SHUT_WR); }
  void close() {
    reader_.reset();
    fd_ = net::Fd();
  }

  // Each gives all that has arrived so far.
  std::string until(std::string_view text) {
    EXPECT_TRUE(loop_.run_until([&] { return received.find(text) != std::string::npos; }, kPatience)) << text;
    return received;
  }
  std::string until_closed() {
    EXPECT_TRUE(loop_.run_until([&] { return ended; }, kPatience));
    return received;
  }

  std::string received;
  bool ended = false;

 private:
  static net::Fd connected(const net::Address& server) {
    net::Fd fd(socket(server.raw()->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    EXPECT_EQ(connect(fd.get(), server.raw(), server.raw_size()), 0) << net::error_text();
    return fd;
  }

  net::Loop& loop_;
  net::Fd fd_;
  std::optional<net::FdWatch> reader_;
};

// A server that answers /echo with the request's body, and keeps any other request for the test.
class Loopback : public testing::Test {
 protected:
  void serve(const Limits& limits = {}, const std::shared_ptr<const net::TlsContext>& tls = nullptr) {
    const auto handle = [this](Request&& request, ExchangePtr exchange) {
      if (request.path == "/echo") return exchange->respond({200, {}, request.body});
      requests.push_back(std::move(request));
      exchanges.push_back(std::move(exchange));
    };
    server.emplace(loop, limits, handle, [this](std::string_view word) { breaches.emplace_back(word); });
    address = server->listen({"127.0.0.1", 0}, tls, "main");
  }

  [[nodiscard]] bool eventually(const std::function<bool()>& condition) {
    return loop.run_until(condition, kPatience);
  }
  [[nodiscard]] bool handled(std::size_t count) {
    return eventually([&] { return requests.size() >= count; });
  }

  Result ask(const net::Endpoint& endpoint, const Request& request) {
    std::optional<Result> outcome;
    const auto running = fetch(loop, endpoint, request, kPatience, [&](Result&& got) { outcome = got; });
    EXPECT_TRUE(eventually([&] { return outcome.has_value(); }));
    return outcome.value_or(Result{.error = "no result"});
  }

  net::Loop loop;
  std::vector<std::string> breaches;
  std::optional<Server> server;
  net::Address address;
  std::vector<Request> requests;
  std::vector<ExchangePtr> exchanges;
};

// Bytes in which a lost, repeated or misplaced piece shows.
inline std::string numbered_bytes(std::size_t size) {
  std::string bytes;
  for (int i = 0; bytes.size() < size; ++i) bytes += std::to_string(i) + std::string(250, '.');
  return bytes.substr(0, size);
}

}  // namespace mpp::http
