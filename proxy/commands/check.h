#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/problem.h"
#include "policy/analysis/survey.h"
#include "proxy/commands/commands.h"
#include "proxy/net/dialer.h"

namespace mpp {

// What `check` has found so far.
struct Checked {
  std::shared_ptr<const Policy> policy;  // null if it has errors
  std::vector<config::Problem> errors;
  std::vector<Warning> warnings;  // of the policy
  std::vector<config::Problem> config_warnings;
  report::Check report;  // the cluster, and what could not be checked
};

// Reads the policy, the config and the files that it names, and checks that they fit each other.
[[nodiscard]] Checked check_files(const Options& options, Time now);

// Checks a policy without errors against the master or the saved agents, if `options` name either. Throws
// std::runtime_error if the cluster that a flag names cannot be read.
void check_cluster(const Options& options, Time now, Checked& checked);

// Asks each agent for its flags, 256 at a time, for a second each and five in all. It sends no credentials,
// since any machine may have registered as an agent. `tls` is null for plain HTTP. It tells `out` of those
// that it cannot read.
[[nodiscard]] FlagsByAgent ask_agents_for_flags(const mesos::OperatorResponse::GetAgents& agents,
                                                const std::shared_ptr<const net::TlsContext>& tls,
                                                report::Check& out);

// The agents in a saved reply to /slaves or /state, or to GET_AGENTS or GET_STATE in either encoding. Throws
// std::runtime_error if the file is none of those.
[[nodiscard]] mesos::OperatorResponse::GetAgents read_saved_agents(const std::string& file);

}  // namespace mpp
