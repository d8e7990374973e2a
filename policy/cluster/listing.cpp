#include "policy/cluster/listing.h"

namespace mpp {

Listing::Listing(const mesos::OperatorResponse::GetState& state) {
  const auto fill = [this](Entries& entries, const auto& messages) {
    for (const auto& message : messages)
      entries.emplace_back(bytes.emplace_back(message.SerializePartialAsString()));
  };
  fill(agents, state.get_agents().agents());
  fill(recovered_agents, state.get_agents().recovered_agents());
  has_executors = state.has_get_executors();
  fill(frameworks, state.get_frameworks().frameworks());
  fill(completed_frameworks, state.get_frameworks().completed_frameworks());
  fill(tasks, state.get_tasks().tasks());
  fill(pending_tasks, state.get_tasks().pending_tasks());
  fill(unreachable_tasks, state.get_tasks().unreachable_tasks());
  fill(completed_tasks, state.get_tasks().completed_tasks());
  fill(executors, state.get_executors().executors());
}

mesos::OperatorResponse::GetAgents Listing::parsed_agents() const {
  mesos::OperatorResponse::GetAgents all;
  const auto parse = [](const Entries& entries, auto& messages) {
    for (const std::string_view entry : entries)
      messages.Add()->ParsePartialFromArray(entry.data(), static_cast<int>(entry.size()));
  };
  parse(agents, *all.mutable_agents());
  parse(recovered_agents, *all.mutable_recovered_agents());
  return all;
}

}  // namespace mpp
