#include "proxy/zookeeper/policy_mailbox.h"

#include <sstream>

namespace mpp {
namespace {

// A file lies in the znodes policy-file-ID.0, .1 and so on. The znode policy-file-ID is made last, and holds
// their number and the host.
constexpr std::size_t kPolicyPartBytes = 96 << 10;

std::string policy_part_name(const std::string& head, std::size_t index) {
  return head + '.' + std::to_string(index);
}

}  // namespace

void PolicyMailbox::post(const SavedPolicy& file) {
  const std::set<std::string> present = session_.children(path_);
  const auto create = [&](const std::string& name, std::string_view data) {
    if (present.contains(name)) return;
    session_.transact(
        path_, {{{ZooKeeperSession::Write::Kind::kCreateEphemeral, path_ + '/' + name, std::string(data)}}});
  };
  const std::string head = std::string(kFilePrefix) + file.id;
  std::size_t parts = 0;
  for (std::size_t at = 0; at < file.text.size(); at += kPolicyPartBytes)
    create(policy_part_name(head, parts++), std::string_view(file.text).substr(at, kPolicyPartBytes));
  create(head, std::to_string(parts) + ' ' + file.host);
}

void PolicyMailbox::withdraw(const std::string& id) {
  for (const std::string& name : session_.children(path_)) {
    if (name.starts_with(std::string(kFilePrefix) + id))
      session_.transact(path_, {{{ZooKeeperSession::Write::Kind::kRemove, path_ + '/' + name, {}}}});
  }
}

std::optional<SavedPolicy> PolicyMailbox::newest(const std::set<std::string>& known) {
  const std::set<std::string> names = session_.children(path_);
  for (auto child = names.rbegin(); child != names.rend(); ++child) {
    const std::string& name = *child;
    if (!name.starts_with(kFilePrefix) || name.find('.') != std::string::npos) continue;
    SavedPolicy file{.id = name.substr(kFilePrefix.size())};
    if (known.contains(file.id)) continue;
    std::istringstream head(session_.get(path_ + '/' + name).value_or(""));
    std::size_t parts = 0;
    bool whole = static_cast<bool>(head >> parts >> file.host);
    for (std::size_t index = 0; whole && index < parts; ++index) {
      const auto part = session_.get(path_ + '/' + policy_part_name(name, index));
      whole = part.has_value();
      file.text += part.value_or("");
    }
    if (whole) return file;
  }
  return std::nullopt;
}

std::optional<std::string> PolicyMailbox::answers() {
  return session_.get(path_ + '/' + std::string(kAnswersZnode));
}

void PolicyMailbox::put_answers(const std::string& fence, const std::string& bytes) {
  using Kind = ZooKeeperSession::Write::Kind;
  const std::string znode = path_ + '/' + std::string(kAnswersZnode);
  session_.transact(fence, {{{session_.exists(znode) ? Kind::kSet : Kind::kCreate, znode, bytes}}});
}

}  // namespace mpp
