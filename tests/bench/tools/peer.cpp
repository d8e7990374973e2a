#include "tests/bench/tools/peer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <strings.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <sstream>
#include <vector>

namespace mpp::bench {
namespace {

const int poller = epoll_create1(0);
std::vector<Peer*> unflushed;
constexpr int kOn = 1;

int checked(int result, const char* what) {
  if (result < 0) fail(std::string(what) + ": " + std::strerror(errno));
  return result;
}

// Applies bind or connect to a new socket.
int loopback_socket(int port, int (*attach)(int, const sockaddr*, socklen_t)) {
  const int fd = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &kOn, sizeof kOn);
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &kOn, sizeof kOn);
  const sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  checked(attach(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind or connect");
  return fd;
}

class Acceptor final : public Peer {
 public:
  Acceptor(int descriptor, std::function<void(int)> on_accept)
      : Peer(descriptor), on_accept_(std::move(on_accept)) {}

 private:
  void on_input(std::string_view&) override {}
  void on_readable() override { on_accept_(checked(accept(fd_, nullptr, nullptr), "accept")); }

  std::function<void(int)> on_accept_;
};

class Commands final : public Peer {
 public:
  explicit Commands(const std::function<void(std::istream&)>& obey) : Peer(STDIN_FILENO), obey_(obey) {}

 private:
  void on_input(std::string_view& input) override {
    for (std::size_t end = 0; (end = input.find('\n')) != std::string_view::npos;) {
      std::istringstream line{std::string(input.substr(0, end))};
      input.remove_prefix(end + 1);
      obey_(line);
      if (!line) fail("a command lacks an argument: " + line.str());
    }
  }

  const std::function<void(std::istream&)>& obey_;
};

}  // namespace

void fail(std::string_view why) {
  std::cerr << program_invocation_short_name << ": " << why << '\n';
  std::_Exit(1);
}

void reply(std::initializer_list<std::pair<const char*, double>> figures) {
  std::cout.precision(15);
  std::cout << '{';
  for (const auto& figure : figures) {
    std::cout << (&figure == figures.begin() ? "\"" : ",\"") << figure.first << "\":" << figure.second;
  }
  std::cout << "}\n" << std::flush;
}

Peer::Peer(int descriptor) : fd_(descriptor) { watch(EPOLL_CTL_ADD); }

void Peer::watch(int operation) {
  epoll_event event{(reading_ ? EPOLLIN : 0U) | (blocked_ ? EPOLLOUT : 0U), {.ptr = this}};
  checked(epoll_ctl(poller, operation, fd_, &event), "epoll_ctl");
}

void Peer::set_reading(bool reading) {
  if (std::exchange(reading_, reading) != reading && !closed()) watch(EPOLL_CTL_MOD);
}

void Peer::close() {
  if (!closed()) ::close(std::exchange(fd_, -1));
}

std::string& Peer::output() {
  if (!blocked_ && !std::exchange(listed_, true)) unflushed.push_back(this);
  return output_;
}

void Peer::flush() {
  constexpr std::size_t kMostAtOnce = 1 << 20;  // a huge event must not hold up the other sockets
  listed_ = false;
  if (closed()) return;
  const ssize_t size =
      send(fd_, output_.data() + sent_, std::min(unsent(), kMostAtOnce), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (size > 0) sent_ += static_cast<std::size_t>(size);
  if (unsent() == 0 || (size < 0 && errno != EAGAIN)) {
    output_.clear();
    sent_ = 0;
  }
  if (std::exchange(blocked_, unsent() > 0) != (unsent() > 0)) watch(EPOLL_CTL_MOD);
}

void Peer::on_readable() {
  static std::array<char, 256 << 10> buffer;
  const ssize_t size = read(fd_, buffer.data(), buffer.size());
  if (size <= 0) {
    close();
    return on_close();
  }
  std::string_view input(buffer.data(), static_cast<std::size_t>(size));
  const bool continued = !input_.empty();
  if (continued) input = input_.append(input);
  on_input(input);
  continued ? input_.erase(0, input_.size() - input.size()) : input_.assign(input);
}

void Peer::run(const std::function<void(std::istream&)>& on_command, const std::function<void()>& on_turn) {
  const Commands commands(on_command);
  std::array<epoll_event, 256> events{};
  while (!commands.closed()) {
    const int count = epoll_wait(poller, events.data(), events.size(), 1000);
    for (int index = 0; index < count; ++index) {
      Peer& peer = *static_cast<Peer*>(events[index].data.ptr);
      if ((events[index].events & EPOLLOUT) != 0) peer.flush();
      if ((events[index].events & ~EPOLLOUT) != 0 && !peer.closed()) peer.on_readable();
    }
    on_turn();
    for (Peer* peer : unflushed) peer->flush();
    unflushed.clear();
  }
}

int dial(int port) { return loopback_socket(port, connect); }

void listen_on(int port, std::function<void(int)> on_accept) {
  const int fd = loopback_socket(port, bind);
  checked(listen(fd, SOMAXCONN), "listen");
  static const Acceptor acceptor(fd, std::move(on_accept));
}

std::string_view HttpMessage::header(std::string_view name) const {
  for (std::size_t at = 0; (at = head.find('\n', at)) != std::string_view::npos;) {
    const std::string_view line = head.substr(++at);
    if (line.size() > name.size() && strncasecmp(line.data(), name.data(), name.size()) == 0) {
      return line.substr(name.size() + 1, line.find('\r') - name.size() - 1);
    }
  }
  return {};
}

std::optional<HttpMessage> take_message(std::string_view& input) {
  const std::size_t end = input.find("\r\n\r\n");
  if (end == std::string_view::npos) return std::nullopt;
  HttpMessage message{input.substr(0, end + 2), {}};
  const std::string_view length = message.header("content-length:");
  const std::size_t size = length.empty() ? 0 : std::strtoul(length.data(), nullptr, 10);
  if (input.size() < end + 4 + size) return std::nullopt;
  message.body = input.substr(end + 4, size);
  input.remove_prefix(end + 4 + size);
  return message;
}

}  // namespace mpp::bench
