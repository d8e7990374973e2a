#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "proxy/state/medium.h"
#include "proxy/zookeeper/session.h"

namespace mpp {

// The time from one election of this proxy until it steps down.
struct Term {
  std::shared_ptr<ZooKeeperSession> session;
  std::string fence;  // every write holds only while this znode exists, so a deposed proxy changes nothing
  std::shared_ptr<const std::atomic<bool>> revoked;  // once set, from any thread, every call fails at once
};

// Beside the group's znode and not in it, because pymesos takes any child there for a master.
[[nodiscard]] inline std::string shared_state_path(const std::string& group) { return group + ".state"; }

// The state as the children of one znode. The records lie in blocks, far below ZooKeeper's limit of 1 MB,
// in one of two areas: a0, a1, ... or b0, b1, ... ZooKeeper logs a znode whole at each change, so a small
// append gets a znode of its own, t0, t1, ..., until this tail makes a block. The child `header` names the
// area, and says how many blocks and how many znodes of the tail count.
class ZnodeMedium final : public Medium {
 public:
  ZnodeMedium(Term term, std::string path) : term_(std::move(term)), path_(std::move(path)) {}

  [[nodiscard]] std::string name() const override { return "the znode " + path_; }
  [[nodiscard]] std::optional<std::string> read() override;
  void append(std::string_view header, std::size_t offset, std::string_view records) override;
  void replace(std::string_view header, std::string_view records) override;

  // See ZooKeeperSession::close_to_world.
  void close_to_world();
  // Deletes the znode and its children, the header first.
  void remove();

 private:
  using Write = ZooKeeperSession::Write;

  [[nodiscard]] ZooKeeperSession& session() const;
  std::optional<std::string> survey();
  [[nodiscard]] std::string concatenate(char letter, std::size_t count) const;
  [[nodiscard]] Write put(const std::string& child, std::string data);
  [[nodiscard]] Write put_header(std::string_view header);
  void add_blocks(std::string_view header, std::string_view bytes);
  void remove_children_outside(char area);
  void transact_in_parts(std::span<const Write> writes) const;

  Term term_;
  std::string path_;
  std::set<std::string> children_;
  char area_ = 'a';
  std::size_t blocks_ = 0;
  std::size_t tail_znodes_ = 0;
  std::string tail_;  // what those hold
};

}  // namespace mpp
