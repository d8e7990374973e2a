#include "proxy/zookeeper/znode_medium.h"

#include <utility>

namespace mpp {
namespace {

constexpr std::size_t kZnodeBlock = 32 << 10;
// A transaction counts against the same limit as a znode.
constexpr std::size_t kWritesPerTransaction = 16;
constexpr const char* kHeaderZnode = "header";

}  // namespace

ZnodeMedium::ZnodeMedium(std::shared_ptr<ZooKeeperSession> session, std::string path, std::string fence,
                         std::shared_ptr<const std::atomic<bool>> revoked)
    : session_(std::move(session)),
      path_(std::move(path)),
      fence_(std::move(fence)),
      revoked_(std::move(revoked)) {}

ZooKeeperSession& ZnodeMedium::session() const {
  if (*revoked_) throw ZooKeeperError("ZooKeeper: this proxy is no longer the active one");
  return *session_;
}

// Learns what is there, after whatever earlier writes have come to. Gives the header.
std::optional<std::string> ZnodeMedium::survey() {
  session().transact(fence_, {});
  const std::vector<std::string> children = session().children(path_);
  children_ = {children.begin(), children.end()};
  std::optional<std::string> header = session().get(path_ + "/" + kHeaderZnode);
  if (header && !header->empty()) {
    area_ = header->back();
    header->pop_back();
  }
  return header;
}

std::optional<std::string> ZnodeMedium::read() {
  std::optional<std::string> image = survey();
  for (std::size_t index = 0; image; ++index) {
    const auto block = session().get(path_ + "/" + area_ + std::to_string(index));
    if (!block) break;
    *image += *block;
  }
  return image;
}

void ZnodeMedium::append(std::string_view header, std::size_t offset, std::string_view records) {
  const std::size_t block = offset / kZnodeBlock;
  std::string bytes;
  if (const std::size_t kept = offset % kZnodeBlock; kept > 0) {
    bytes = session().get(path_ + "/" + area_ + std::to_string(block)).value_or("");
    if (bytes.size() < kept) throw StateError("something else removed or cut a part of " + name());
    bytes.resize(kept);
  }
  write(header, block, bytes.append(records));
}

void ZnodeMedium::replace(std::string_view header, std::string_view records) {
  session().ensure(path_, ZooKeeperSession::Access::kPrivate);
  survey();
  area_ = area_ == 'a' ? 'b' : 'a';
  write(header, 0, records);
  clear_other_area();
}

ZnodeMedium::Write ZnodeMedium::put(const std::string& child, std::string data) {
  const bool is_new = children_.insert(child).second;
  return {is_new ? Write::Kind::kCreate : Write::Kind::kSet, path_ + "/" + child, std::move(data)};
}

void ZnodeMedium::write(std::string_view header, std::size_t first_block, std::string_view bytes) {
  std::vector<Write> writes;
  for (std::size_t at = 0; at < bytes.size(); at += kZnodeBlock) {
    if (writes.size() == kWritesPerTransaction) session().transact(fence_, std::exchange(writes, {}));
    writes.push_back(put(area_ + std::to_string(first_block++), std::string(bytes.substr(at, kZnodeBlock))));
  }
  writes.push_back(put(kHeaderZnode, std::string(header) + area_));
  session().transact(fence_, writes);
}

void ZnodeMedium::clear_other_area() {
  std::vector<Write> writes;
  for (const std::string& child : std::set(children_)) {
    if (child == kHeaderZnode || child.front() == area_) continue;
    if (writes.size() == kWritesPerTransaction) session().transact(fence_, std::exchange(writes, {}));
    writes.push_back({Write::Kind::kRemove, path_ + "/" + child, {}});
    children_.erase(child);
  }
  session().transact(fence_, writes);
}

}  // namespace mpp
