#include "policy/cluster/listing.h"

namespace mpp {
namespace {

void add_entries(Listing& listing, Listing::Entries& entries, const auto& messages) {
  for (const auto& message : messages)
    entries.emplace_back(listing.bytes.emplace_back(message.SerializePartialAsString()));
}

}  // namespace

Listing::Listing(const mesos::OperatorResponse::GetAgents& listed) {
  add_entries(*this, agents, listed.agents());
  add_entries(*this, recovered_agents, listed.recovered_agents());
}

Listing::Listing(const mesos::OperatorResponse::GetState& state) : Listing(state.get_agents()) {
  has_executors = state.has_get_executors();
  add_entries(*this, frameworks, state.get_frameworks().frameworks());
  add_entries(*this, completed_frameworks, state.get_frameworks().completed_frameworks());
  add_entries(*this, tasks, state.get_tasks().tasks());
  add_entries(*this, pending_tasks, state.get_tasks().pending_tasks());
  add_entries(*this, unreachable_tasks, state.get_tasks().unreachable_tasks());
  add_entries(*this, completed_tasks, state.get_tasks().completed_tasks());
  add_entries(*this, executors, state.get_executors().executors());
}

}  // namespace mpp
