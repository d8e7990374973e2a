#include "policy/protocol/role_detour.h"

#include <algorithm>
#include <utility>

#include "policy/mesos/roles.h"

namespace mpp {

void RoleDetour::divert(mesos::Call::Subscribe& subscribe, const FrameworkRecord& record,
                        const std::set<std::string>& guessed) {
  // If this SUBSCRIBE gets no answer, the next may go to another master, and starts over.
  const Keep keep = std::exchange(next_, Keep::kAll);
  mesos::FrameworkInfo& info = *subscribe.mutable_framework_info();
  const std::vector<std::string> wanted = roles_of(info);
  std::set<std::string> roles(wanted.begin(), wanted.end());
  if (keep == Keep::kAll) roles.insert(guessed.begin(), guessed.end());
  if (keep != Keep::kNone) {
    for (const auto& [asked, real] : record.real_roles()) roles.insert(real);
  }
  in_flight_ = roles.size() > wanted.size() ? keep : Keep::kNone;
  if (in_flight_ == Keep::kNone) return;

  constexpr auto kMultiRole = mesos::FrameworkInfo::Capability::MULTI_ROLE;
  if (std::ranges::count(info.capabilities(), kMultiRole, &mesos::FrameworkInfo::Capability::type) == 0)
    info.add_capabilities()->set_type(kMultiRole);
  info.clear_role();
  info.mutable_roles()->Assign(roles.begin(), roles.end());
}

bool RoleDetour::on_answer(bool subscribed) {
  const Keep kept = std::exchange(in_flight_, Keep::kNone);
  if (kept == Keep::kNone) return false;
  next_ = !subscribed && kept == Keep::kAll ? Keep::kRecorded : Keep::kNone;
  return true;
}

}  // namespace mpp
