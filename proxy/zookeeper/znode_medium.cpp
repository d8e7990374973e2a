#include "proxy/zookeeper/znode_medium.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "proxy/zookeeper/policy_mailbox.h"

namespace mpp {
namespace {

constexpr std::size_t kZnodeBlock = 32 << 10;
constexpr std::size_t kMostTailZnodes = 256;
// A transaction counts against the same limit as a znode.
constexpr std::size_t kWritesPerTransaction = 16;
constexpr const char* kHeaderZnode = "header";
constexpr char kTailLetter = 't';

bool is_posted_policy(const std::string& child) { return child.starts_with(PolicyMailbox::kFilePrefix); }

}  // namespace

ZooKeeperSession& ZnodeMedium::session() const {
  if (*term_.revoked) throw ZooKeeperError("ZooKeeper: this proxy is no longer the active one");
  return *term_.session;
}

// Learns what is there, after whatever earlier writes have come to. Gives the header.
std::optional<std::string> ZnodeMedium::survey() {
  session().transact(term_.fence, {});
  children_ = session().children(path_);
  std::erase_if(children_, is_posted_policy);
  children_.erase(std::string(PolicyMailbox::kAnswersZnode));
  std::optional<std::string> header = session().get(path_ + "/" + kHeaderZnode);
  if (!header) return std::nullopt;
  const std::size_t layout_start = header->rfind('\n') + 1;
  std::istringstream layout(header->substr(layout_start));
  header->resize(layout_start);
  // Version 0.1.0 wrote the area alone: all its blocks count, and it has no tail.
  if (!(layout >> area_ >> blocks_ >> tail_znodes_)) {
    blocks_ = children_.size();
    tail_znodes_ = 0;
  }
  return header;
}

// Stops at a znode that is missing. StateLog then finds the records cut short.
std::string ZnodeMedium::concatenate(char letter, std::size_t count) const {
  std::string bytes;
  for (std::size_t index = 0; index < count; ++index) {
    const auto part = session().get(path_ + "/" + letter + std::to_string(index));
    if (!part) break;
    bytes += *part;
  }
  return bytes;
}

std::optional<std::string> ZnodeMedium::read() {
  const std::optional<std::string> header = survey();
  if (!header) return std::nullopt;
  tail_ = concatenate(kTailLetter, tail_znodes_);
  return *header + concatenate(area_, blocks_) + tail_;
}

void ZnodeMedium::append(std::string_view header, std::size_t, std::string_view records) {
  tail_ += records;
  if (tail_.size() >= kZnodeBlock || tail_znodes_ == kMostTailZnodes)
    return add_blocks(header, std::exchange(tail_, {}));
  std::vector<Write> writes{put(kTailLetter + std::to_string(tail_znodes_++), std::string(records))};
  writes.push_back(put_header(header));
  session().transact(term_.fence, writes);
}

void ZnodeMedium::replace(std::string_view header, std::string_view records) {
  session().ensure(path_, ZooKeeperSession::Access::kPrivate);
  survey();
  area_ = area_ == 'a' ? 'b' : 'a';
  blocks_ = 0;
  tail_.clear();
  add_blocks(header, records);
  remove_children_outside(area_);
}

void ZnodeMedium::close_to_world() {
  if (!session().exists(path_)) return;
  session().close_to_world(path_, ZooKeeperSession::Access::kPrivate);
  for (const std::string& child : session().children(path_)) {
    if (is_posted_policy(child)) continue;  // it may vanish at any time
    session().close_to_world(path_ + "/" + child, ZooKeeperSession::Access::kPrivate);
  }
}

void ZnodeMedium::remove() {
  if (survey()) transact_in_parts({{Write{Write::Kind::kRemove, path_ + "/" + kHeaderZnode, {}}}});
  remove_children_outside('\0');
  transact_in_parts({{Write{Write::Kind::kRemove, path_, {}}}});
}

ZnodeMedium::Write ZnodeMedium::put(const std::string& child, std::string data) {
  const bool is_new = children_.insert(child).second;
  return {is_new ? Write::Kind::kCreate : Write::Kind::kSet, path_ + "/" + child, std::move(data)};
}

ZnodeMedium::Write ZnodeMedium::put_header(std::string_view header) {
  return put(kHeaderZnode, fmt::format("{}{} {} {}", header, area_, blocks_, tail_znodes_));
}

// The new blocks take the place of the tail when the header is written, which comes last.
void ZnodeMedium::add_blocks(std::string_view header, std::string_view bytes) {
  std::vector<Write> writes;
  for (std::size_t at = 0; at < bytes.size(); at += kZnodeBlock)
    writes.push_back(put(area_ + std::to_string(blocks_++), std::string(bytes.substr(at, kZnodeBlock))));
  tail_znodes_ = 0;
  writes.push_back(put_header(header));
  transact_in_parts(writes);
}

// Removes every child but the header and the blocks of this area.
void ZnodeMedium::remove_children_outside(char area) {
  std::vector<Write> writes;
  for (const std::string& child : std::set(children_)) {
    if (child == kHeaderZnode || child.front() == area) continue;
    writes.push_back({Write::Kind::kRemove, path_ + "/" + child, {}});
    children_.erase(child);
  }
  transact_in_parts(writes);
}

void ZnodeMedium::transact_in_parts(std::span<const Write> writes) const {
  for (std::size_t at = 0; at < writes.size(); at += kWritesPerTransaction)
    session().transact(term_.fence, writes.subspan(at, std::min(kWritesPerTransaction, writes.size() - at)));
}

}  // namespace mpp
