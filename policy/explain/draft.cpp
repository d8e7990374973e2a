#include "policy/explain/draft.h"

#include <algorithm>

#include "policy/explain/clipped.h"
#include "policy/explain/limit_status.h"
#include "policy/text/words.h"

namespace mpp {

bool is_own(const FrameworkRecord& framework, const Peer& user) {
  const Peer& peer = framework.peer();
  if (peer.has_principal()) return user.has_principal() && user.principal() == peer.principal();
  const auto is_shown = [&](const std::string& name) {
    return std::ranges::count(user.certificate(), name) > 0;
  };
  return !peer.opaque_credentials() && peer.source() == user.source() &&
         std::ranges::all_of(peer.certificate(), is_shown);
}

void Draft::blame_if(bool decisive, std::string_view kind, std::string text) {
  if (decisive) conclude(text);
  report::Explanation::Cause& cause = *out.add_causes();
  cause.set_kind(std::string(kind));
  cause.set_text(std::move(text));
}

void Draft::conclude(const std::string& verdict) {
  if (!out.has_verdict()) out.set_verdict(verdict);
}

std::string Draft::framework_text(std::string_view other) const {
  const FrameworkRecord* record = governor.frameworks().record(other);
  if (user != nullptr && (record == nullptr || !is_own(*record, *user))) return "";
  return words::quote(framework_info(governor, other).name()) + " (" + clipped(other) + ')';
}

}  // namespace mpp
