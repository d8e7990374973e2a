#include "metrics/condition.h"

#include "policy/protocol/governor.h"

namespace mpp {
namespace {

std::string lagging_frameworks(const Governor& governor) {
  for (const auto& [id, session] : governor.sessions()) {
    if (!session->negotiation().refusal().empty()) {
      return "the master refused the new roles of framework " + id + ": " + session->negotiation().refusal();
    }
  }
  return governor.policy_applied() ? "" : "some frameworks have yet to take the new policy over";
}

}  // namespace

std::map<Lapse, std::string> lapses(const ProxyCondition& condition, const Governor* governor) {
  std::map<Lapse, std::string> found;
  const auto add = [&](Lapse lapse, const std::string& prefix, const std::string& problem) {
    if (problem.empty()) return;
    std::string& text = found[lapse];
    text += (text.empty() ? "" : "\n") + prefix + problem;
  };
  add(Lapse::kFile, "", condition.reload_error);
  if (governor == nullptr) return found;

  add(Lapse::kFrameworks, "", lagging_frameworks(*governor));
  if (!governor->view().known() && needs_view(*governor->policy())) {
    add(Lapse::kView, "the policy needs the master's operator API: ",
        condition.view_error.empty() ? "it has not answered yet" : condition.view_error);
  }
  add(Lapse::kView, "", governor->ledgers().unlisted.problem());
  for (const auto& [role, cause] : quotas_not_in_force(*governor->policy(), condition.upkeep)) {
    add(Lapse::kQuotas, "quota of " + role + ": ", cause);
  }
  for (const auto& [name, cause] : reservations_not_in_force(*governor->policy(), condition.upkeep)) {
    add(Lapse::kReservations, "reservation " + name + ": ", cause);
  }
  return found;
}

std::string_view name_of(Lapse lapse) {
  constexpr std::string_view kNames[] = {"file", "frameworks", "view", "quotas", "reservations"};
  return kNames[static_cast<std::size_t>(lapse)];
}

}  // namespace mpp
