#pragma once

#include <string>
#include <string_view>

#include "config/problem.h"
#include "policy/mesos/operator.pb.h"

namespace mpp {

// The agents in a saved reply to /slaves or /state, or to GET_AGENTS or GET_STATE in either encoding.
[[nodiscard]] config::Loaded<mesos::OperatorResponse::GetAgents> parse_saved_agents(std::string_view bytes,
                                                                                    const std::string& file);

}  // namespace mpp
