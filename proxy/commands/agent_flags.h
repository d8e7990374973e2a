#pragma once

#include <memory>
#include <string>
#include <vector>

#include "policy/analysis/survey_agent_flags.h"
#include "proxy/net/dialer.h"

namespace mpp {

struct AskedAgents {
  FlagsByAgent flags;
  std::vector<std::string> unread;  // a sentence for each cause, with the agents' host names
};

// Asks each agent for its flags, 256 at a time, for a second each and five in all. It sends no credentials,
// since any machine may have registered as an agent. `tls` is null for plain HTTP.
[[nodiscard]] AskedAgents ask_agents_for_flags(const mesos::OperatorResponse::GetAgents& agents,
                                               const std::shared_ptr<const net::TlsContext>& tls);

}  // namespace mpp
