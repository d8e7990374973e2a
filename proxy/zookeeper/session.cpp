#include "proxy/zookeeper/session.h"

#define THREADED  // declares the blocking calls
#include <zookeeper/zookeeper.h>
#undef THREADED

#include <mutex>
#include <string_view>
#include <utility>

#include "proxy/net/handle.h"

namespace mpp {
namespace {

constexpr int kLargestZnode = 128 << 10;

void check_zookeeper(int code, std::string_view action, const std::string& path) {
  if (code == ZOK) return;
  const std::string text = "ZooKeeper: cannot " + std::string(action) + " " + path + ": ";
  if (code == ZNOAUTH)
    throw ZooKeeperRefusal(text + "the ACL does not allow it; check the user and password");
  if (code == ZINVALIDACL || code == ZNOCHILDRENFOREPHEMERALS) throw ZooKeeperRefusal(text + zerror(code));
  throw ZooKeeperError(text + zerror(code));
}

const ACL_vector* znode_acl(bool authenticated, ZooKeeperSession::Access access) {
  static ACL entries[] = {{ZOO_PERM_READ, ZOO_ANYONE_ID_UNSAFE}, {ZOO_PERM_ALL, ZOO_AUTH_IDS}};
  static const ACL_vector readable{2, entries};
  if (!authenticated) return &ZOO_OPEN_ACL_UNSAFE;
  return access == ZooKeeperSession::Access::kPublic ? &readable : &ZOO_CREATOR_ALL_ACL;
}

void on_zookeeper_event(zhandle_t*, int, int, const char*, void* on_event) noexcept {
  (*static_cast<std::function<void()>*>(on_event))();
}

}  // namespace

ZooKeeperSession::ZooKeeperSession(const std::string& servers, const std::string& digest,
                                   std::chrono::milliseconds timeout, std::function<void()> on_event)
    : on_event_(std::move(on_event)), authenticated_(!digest.empty()) {
  // The client would write to stderr, at every retry. Its errors come back through the calls.
  static std::once_flag silenced;
  std::call_once(silenced, [] { zoo_set_debug_level(ZooLogLevel{}); });
  handle_ = zookeeper_init(servers.c_str(), on_zookeeper_event, static_cast<int>(timeout.count()), nullptr,
                           &on_event_, 0);
  if (!handle_) throw ZooKeeperError("ZooKeeper: cannot use " + servers);
  zoo_set_servers_resolution_delay(handle_, -1);  // or it parses the addresses again at every poll
  if (authenticated_) {
    // Goes out first on each connection. If it is refused, the session ends.
    zoo_add_auth(handle_, "digest", digest.data(), static_cast<int>(digest.size()), nullptr, nullptr);
  }
}

ZooKeeperSession::~ZooKeeperSession() { zookeeper_close(handle_); }

std::chrono::milliseconds ZooKeeperSession::timeout() const {
  return std::chrono::milliseconds(zoo_recv_timeout(handle_));
}

bool ZooKeeperSession::ended() const { return is_unrecoverable(handle_) != ZOK; }

void ZooKeeperSession::set_servers(const std::string& servers) {
  check_zookeeper(zoo_set_servers(handle_, servers.c_str()), "use", servers);
}

std::set<std::string> ZooKeeperSession::children(const std::string& path, bool watch) {
  String_vector found{};
  const int code = zoo_get_children(handle_, path.c_str(), watch, &found);
  if (code == ZNONODE) {
    Stat stat{};
    const int exists = zoo_exists(handle_, path.c_str(), watch, &stat);
    if (exists == ZNONODE) return {};
    check_zookeeper(exists, "list", path);
    return children(path, watch);
  }
  check_zookeeper(code, "list", path);
  std::set<std::string> names(found.data, found.data + found.count);
  deallocate_String_vector(&found);
  return names;
}

std::optional<std::string> ZooKeeperSession::get(const std::string& path) {
  std::string data(kLargestZnode, '\0');
  int length = kLargestZnode;
  Stat stat{};
  const int code = zoo_get(handle_, path.c_str(), 0, data.data(), &length, &stat);
  if (code == ZNONODE) return std::nullopt;
  check_zookeeper(code, "read", path);
  data.resize(length < 0 ? 0 : static_cast<std::size_t>(length));
  return data;
}

bool ZooKeeperSession::exists(const std::string& path) {
  Stat stat{};
  const int code = zoo_exists(handle_, path.c_str(), 0, &stat);
  if (code != ZNONODE) check_zookeeper(code, "look for", path);
  return code == ZOK;
}

void ZooKeeperSession::ensure(const std::string& path, Access access) {
  // Looking first spares the need for a right to create beside what is already there.
  if (path.size() <= 1 || exists(path)) return;
  ensure(path.substr(0, path.rfind('/')), Access::kPublic);
  const int code = zoo_create(handle_, path.c_str(), "", 0, znode_acl(authenticated_, access), 0, nullptr, 0);
  if (code != ZNODEEXISTS) check_zookeeper(code, "create", path);
}

void ZooKeeperSession::close_to_world(const std::string& path, Access access) {
  if (!authenticated_) return;
  ACL_vector found{};
  Stat stat{};
  check_zookeeper(zoo_get_acl(handle_, path.c_str(), &found, &stat), "read the ACL of", path);
  const net::Handle<ACL_vector, deallocate_ACL_vector> owner(&found);

  const int allowed = access == Access::kPublic ? ZOO_PERM_READ : 0;
  const ACL_vector& wanted = *znode_acl(true, access);
  std::vector<ACL> entries(wanted.data, wanted.data + wanted.count);
  bool open = false;
  for (const ACL& entry : std::span(found.data, static_cast<std::size_t>(found.count))) {
    if (std::string_view(entry.id.scheme) != "world") {
      entries.push_back(entry);
    } else if ((entry.perms & ~allowed) != 0) {
      open = true;
    }
  }
  if (!open) return;
  const ACL_vector closed{static_cast<int>(entries.size()), entries.data()};
  const int code = zoo_set_acl(handle_, path.c_str(), stat.aversion, &closed);
  if (code == ZNOAUTH) {
    throw StateError("high_availability: the znode " + path +
                     " is open to all, and its ACL does not let the proxy's user change that. Give that user "
                     "all rights to it");
  }
  check_zookeeper(code, "set the ACL of", path);
}

std::string ZooKeeperSession::create_member(const std::string& prefix, const std::string& data) {
  std::string path(prefix.size() + 16, '\0');
  check_zookeeper(zoo_create(handle_, prefix.c_str(), data.data(), static_cast<int>(data.size()),
                             znode_acl(authenticated_, Access::kPublic), ZOO_EPHEMERAL_SEQUENTIAL,
                             path.data(), static_cast<int>(path.size())),
                  "create", prefix);
  path.resize(path.find('\0'));
  return path;
}

void ZooKeeperSession::transact(const std::string& fence, std::span<const Write> writes) {
  std::vector<zoo_op_t> operations(1 + writes.size());
  zoo_op_t* next = operations.data();
  zoo_check_op_init(next++, fence.c_str(), -1);
  for (const Write& write : writes) {
    const char* path = write.path.c_str();
    const int size = static_cast<int>(write.data.size());
    switch (write.kind) {
      case Write::Kind::kCreate:
      case Write::Kind::kCreateEphemeral:
        zoo_create_op_init(next++, path, write.data.data(), size, znode_acl(authenticated_, Access::kPrivate),
                           write.kind == Write::Kind::kCreate ? 0 : ZOO_EPHEMERAL, nullptr, 0);
        break;
      case Write::Kind::kSet:
        zoo_set_op_init(next++, path, write.data.data(), size, -1, nullptr);
        break;
      case Write::Kind::kRemove:
        zoo_delete_op_init(next++, path, -1);
        break;
    }
  }
  std::vector<zoo_op_result_t> results(operations.size());
  const auto sent = std::chrono::steady_clock::now();
  check_zookeeper(zoo_multi(handle_, static_cast<int>(operations.size()), operations.data(), results.data()),
                  writes.empty() ? "confirm" : "write as", fence);
  for (auto known = confirmed_.load(); known < sent && !confirmed_.compare_exchange_weak(known, sent);) {
  }
}

}  // namespace mpp
