#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "proxy/state/medium.h"

struct _zhandle;  // NOLINT(bugprone-reserved-identifier): the C client's own name

namespace mpp {

// Another try may work.
class ZooKeeperError : public StateError {
 public:
  using StateError::StateError;
};

// ZooKeeper has answered that it will not do this, for example because of an ACL. Nothing was changed.
class ZooKeeperRefusal : public ZooKeeperError {
 public:
  using ZooKeeperError::ZooKeeperError;
};

// One session of ZooKeeper's C client. Every call that is not const blocks, the constructor and the
// destructor too, and throws ZooKeeperError. Any thread may call.
class ZooKeeperSession {
 public:
  // With a digest, what this session creates is closed to others, save for reading
  // where it is public. Without one, it is open to all.
  enum class Access { kPublic, kPrivate };

  struct Write {
    enum class Kind { kCreate, kCreateEphemeral, kSet, kRemove };
    Kind kind;
    std::string path;
    std::string data;
  };

  // `servers` is from ZooKeeperServers, and `digest` is "user:password" or empty. `on_event` runs on the
  // client's own thread, when a watch fires or the connection changes.
  ZooKeeperSession(const std::string& servers, const std::string& digest, std::chrono::milliseconds timeout,
                   std::function<void()> on_event);
  ZooKeeperSession(ZooKeeperSession&&) = delete;
  ~ZooKeeperSession();

  // As the server has granted it.
  [[nodiscard]] std::chrono::milliseconds timeout() const;
  // Expired or refused, and of no further use.
  [[nodiscard]] bool ended() const;
  // When the last transaction that succeeded was sent. The session was alive at some time after that.
  [[nodiscard]] std::chrono::steady_clock::time_point confirmed() const { return confirmed_; }
  void set_servers(const std::string& servers);

  // None if the node is missing. A watch fires at the next change, also the node's creation.
  [[nodiscard]] std::set<std::string> children(const std::string& path, bool watch = false);
  [[nodiscard]] std::optional<std::string> get(const std::string& path);
  [[nodiscard]] bool exists(const std::string& path);
  // Creates what is missing of the path.
  void ensure(const std::string& path, Access access);
  // With a digest, takes from the node's ACL what it grants the world beyond `access`, and gives it to this
  // session's user. Other entries stay. Throws a plain StateError if ZooKeeper does not allow that.
  void close_to_world(const std::string& path, Access access);
  // A public node that ends with the session. Gives its path, which is `prefix` and a number.
  [[nodiscard]] std::string create_member(const std::string& prefix, const std::string& data);
  // All or nothing, and only while the node `fence` exists. It passes through the ensemble's leader
  // even with no writes, so later reads are current. What it creates is private.
  void transact(const std::string& fence, std::span<const Write> writes);

 private:
  std::function<void()> on_event_;
  bool authenticated_;
  _zhandle* handle_;
  std::atomic<std::chrono::steady_clock::time_point> confirmed_{};
};

}  // namespace mpp
