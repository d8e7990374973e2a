#include <set>

#include "policy/explain/parts.h"
#include "policy/text/words.h"

namespace mpp {

void add_order_causes(Draft& draft, const Terms& terms) {
  constexpr std::size_t kMostNamed = 20;
  std::set<const Entry*> named;
  for (const bool of_agents : {false, true}) {
    for (const auto& [asked, role] : terms.roles) {
      for (const EntryInForce& in_force : role.entries) {
        const Entry& entry = *in_force.entry;
        if (!entry.place.order || entry.constraints.empty() == of_agents || named.size() == kMostNamed ||
            !named.insert(&entry).second) {
          continue;
        }
        const OrderNote& order = *entry.place.order;
        const std::string by = " by " + to_text(entry.place) +
                               (draft.user == nullptr ? " of " + words::quote(order.author) : "") + ": " +
                               order.reason;
        if (of_agents) {
          const std::string& hostname = entry.constraints.front().any.front().values.front().text;
          draft.mention("order", "Agent " + words::quote(hostname) + " is held" + by);
        } else if (terms.is_held()) {
          draft.blame("order", "It keeps its tasks and gets no offers, as it is held" + by);
        } else {
          draft.mention("order", "In role " + words::quote(asked) + " it is held" + by);
        }
      }
    }
  }
}

}  // namespace mpp
