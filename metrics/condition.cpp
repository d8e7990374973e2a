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

std::vector<report::Explanation::Cause> lapses(const ProxyCondition& condition, const Governor* governor) {
  std::vector<report::Explanation::Cause> found;
  const auto add = [&](const char* kind, const std::string& prefix, const std::string& problem) {
    if (problem.empty()) return;
    if (found.empty() || found.back().kind() != kind) found.emplace_back().set_kind(kind);
    std::string& text = *found.back().mutable_text();
    text += (text.empty() ? "" : "\n") + prefix + problem;
  };
  add("file", "", condition.reload_error);
  if (governor == nullptr) return found;

  add("frameworks", "", lagging_frameworks(*governor));
  if (!governor->view().known() && needs_view(*governor->policy())) {
    add("view", "the policy needs the master's operator API: ",
        condition.view_error.empty() ? "it has not answered yet" : condition.view_error);
  }
  add("view", "", governor->ledgers().unlisted.problem());
  for (const auto& [role, cause] : quotas_not_in_force(*governor->policy(), condition.upkeep)) {
    add("quotas", "quota of " + role + ": ", cause);
  }
  for (const auto& [name, cause] : reservations_not_in_force(*governor->policy(), condition.upkeep)) {
    add("reservations", "reservation " + name + ": ", cause);
  }
  return found;
}

}  // namespace mpp
