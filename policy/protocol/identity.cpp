#include "policy/protocol/identity.h"

#include <algorithm>

#include "policy/rules/match.h"

namespace mpp {

std::optional<std::string> claim_identity(FrameworkRecord& record, const FrameworkRecord* known,
                                          const mesos::FrameworkInfo* listed) {
  mesos::FrameworkInfo& info = *record.mutable_asked()->mutable_framework_info();
  if (listed) record.clear_user_unconfirmed();
  if (!known && !listed) {
    if (!info.id().value().empty()) record.set_user_unconfirmed(true);
    return std::nullopt;
  }
  const Peer& peer = record.peer();
  const std::string bound = "Framework " + info.id().value() + " is bound to another ";
  if (known) {
    const auto still_named = [&](const std::string& name) {
      return std::ranges::count(peer.certificate(), name) > 0;
    };
    if (known->peer().listener() != peer.listener()) return bound + "listener of the proxy";
    if (!std::ranges::all_of(known->peer().certificate(), still_named)) return bound + "client certificate";
  }

  // A new master has forgotten the owner, and masters up to 1.8 never compare principals.
  const std::string* owner =
      known ? Applicant{known->asked().framework_info(), known->peer()}.principal() : nullptr;
  if (!owner && listed && listed->has_principal()) owner = &listed->principal();
  const std::string* principal = Applicant{info, peer}.principal();
  if (owner && !principal && peer.opaque_credentials()) {
    info.set_principal(*owner);  // the master compares it with the credentials
  } else if (owner ? !principal || *principal != *owner
                   : known && info.has_principal() && !known->peer().opaque_credentials()) {
    return bound + "principal";
  }

  const mesos::FrameworkInfo& first = listed ? *listed : known->asked().framework_info();
  info.set_user(first.user());
  if (info.checkpoint() != first.checkpoint()) info.set_checkpoint(first.checkpoint());
  return std::nullopt;
}

}  // namespace mpp
