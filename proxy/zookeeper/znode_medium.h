#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "proxy/state/medium.h"
#include "proxy/zookeeper/session.h"

namespace mpp {

// The state as the children of one znode. The records are cut into blocks, far below ZooKeeper's limit
// of 1 MB, which lie in one of two areas: a0, a1, ... or b0, b1, ... The child `header` names the area.
//
// Every write holds only while the znode `fence` exists, so a deposed proxy can change nothing.
class ZnodeMedium final : public Medium {
 public:
  // Once `revoked` is set, from any thread, every call fails at once.
  ZnodeMedium(std::shared_ptr<ZooKeeperSession> session, std::string path, std::string fence,
              std::shared_ptr<const std::atomic<bool>> revoked);

  [[nodiscard]] std::string name() const override { return "the znode " + path_; }
  [[nodiscard]] std::optional<std::string> read() override;
  void append(std::string_view header, std::size_t offset, std::string_view records) override;
  void replace(std::string_view header, std::string_view records) override;

 private:
  using Write = ZooKeeperSession::Write;

  [[nodiscard]] ZooKeeperSession& session() const;
  std::optional<std::string> survey();
  [[nodiscard]] Write put(const std::string& child, std::string data);
  void write(std::string_view header, std::size_t first_block, std::string_view bytes);
  void clear_other_area();

  std::shared_ptr<ZooKeeperSession> session_;
  std::string path_;
  std::string fence_;
  std::shared_ptr<const std::atomic<bool>> revoked_;
  char area_ = 'a';
  std::set<std::string> children_;
};

}  // namespace mpp
