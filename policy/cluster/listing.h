#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "policy/job.h"
#include "policy/mesos/operator.pb.h"

namespace mpp {

// A master's snapshot, or its list of agents, with each entry still serialised. Parsed all at once, it would
// take several times the memory.
class Listing {
 public:
  using Entries = std::vector<std::string_view>;

  Listing() = default;
  explicit Listing(const mesos::OperatorResponse::GetAgents& listed);
  explicit Listing(const mesos::OperatorResponse::GetState& state);
  Listing(Listing&&) = delete;

  // Named as in GetState.
  Entries agents, recovered_agents;
  Entries frameworks, completed_frameworks;
  Entries tasks, pending_tasks, unreachable_tasks, completed_tasks;
  Entries executors;
  bool has_executors = false;
  double heartbeat_interval_seconds = 0;
  std::deque<std::string> bytes;  // owns the memory into which the entries point
};

// Calls `visit` with each entry. All are parsed into one message, so `visit` must copy what it keeps.
template <typename Message, typename Visit>
Job parse_in_steps(const Listing::Entries& entries, Visit visit) {
  Message message;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    message.ParsePartialFromArray(entries[index].data(), static_cast<int>(entries[index].size()));
    visit(message);
    if (index % 8 == 7) co_yield Job::kPause;
  }
}

}  // namespace mpp
