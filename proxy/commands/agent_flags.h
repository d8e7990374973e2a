#pragma once

#include <memory>
#include <string>
#include <vector>

#include "policy/analysis/survey.h"
#include "proxy/net/dialer.h"

namespace mpp {

// Asks each agent for its flags, 256 at a time, for a second each and five in all. It sends no credentials,
// since any machine may have registered as an agent. `tls` is null for plain HTTP. It tells `out` of those
// that it cannot read.
[[nodiscard]] FlagsByAgent ask_agents_for_flags(const mesos::OperatorResponse::GetAgents& agents,
                                                const std::shared_ptr<const net::TlsContext>& tls,
                                                report::Check& out);

}  // namespace mpp
