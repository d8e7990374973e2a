#include <re2/re2.h>

#include <algorithm>

#include "policy/analysis/survey.h"
#include "policy/engine/launches/checks.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

std::string agent_flag(const mesos::AgentFlags& agent, const std::string& name) {
  const auto found = agent.flags().find(name);
  return found == agent.flags().end() ? "" : found->second;
}

bool agent_flag_lists(const mesos::AgentFlags& agent, const std::string& name, std::string_view item) {
  const std::string list = agent_flag(agent, name);
  return std::ranges::any_of(words::split(list, ','),
                             [&](std::string_view one) { return words::trim(one) == item; });
}

bool has_mesos_containerizer(const mesos::AgentFlags& agent) {
  return !agent.flags().contains("containerizers") || agent_flag_lists(agent, "containerizers", "mesos");
}

// The flag is a CapabilityInfo in JSON.
bool gives_capabilities(const mesos::AgentFlags& agent, const ContainerRule& rule) {
  static const RE2 kName("\"([A-Z_]+)\"");
  const std::string json =
      agent_flag(agent, "effective_capabilities") + agent_flag(agent, "allowed_capabilities");
  re2::StringPiece rest(json);
  for (std::string name; RE2::FindAndConsume(&rest, kName, &name);) {
    if (std::ranges::count(rule.allowed_capabilities(), name) == 0) return rule.forbid_privileged();
  }
  return false;
}

struct WeakFlag {
  const char* flag;
  const char* text;
  bool (*defeats)(const mesos::AgentFlags& agent, const ContainerRule& rule);
};

constexpr WeakFlag kWeakFlags[] = {
    {"switch_user", "with --no-switch_user, tasks and the fetcher keep the agent's own user",
     [](const mesos::AgentFlags& agent, const ContainerRule&) {
       return agent_flag(agent, "switch_user") == "false";
     }},
    {"isolation", "without linux/nnp in --isolation, a setuid program makes a task root",
     [](const mesos::AgentFlags& agent, const ContainerRule&) {
       return has_mesos_containerizer(agent) && !agent_flag_lists(agent, "isolation", "linux/nnp");
     }},
    {"authenticate_http_readwrite",
     "without --authenticate_http_readwrite, any task can ask the agent's API for a root container",
     [](const mesos::AgentFlags& agent, const ContainerRule&) {
       return has_mesos_containerizer(agent) && agent_flag(agent, "authenticate_http_readwrite") != "true";
     }},
    {"effective_capabilities", "--effective_capabilities gives every task capabilities that are not allowed",
     gives_capabilities},
    {"default_container_info",
     "the image in --default_container_info gives a task with no container a root executor, unseen by the "
     "proxy",
     [](const mesos::AgentFlags& agent, const ContainerRule&) {
       return agent_flag(agent, "default_container_info").find("\"image\"") != std::string::npos;
     }},
};

}  // namespace

void survey_agent_flags(Survey& survey, const FlagsByAgent& flags) {
  for (const Entry* entry : entries_of(*survey.policy)) {
    if (!keeps_tasks_from_root(*entry)) continue;
    for (const WeakFlag& weak : kWeakFlags) {
      std::vector<std::string> hosts;
      for (const auto& [id, given] : flags) {
        const KnownAgent* agent = survey.view.agent(id);
        // The entry's frameworks get no offer of an agent that fails its constraints.
        if (agent && weak.defeats(given, *entry->container) &&
            !first_failure(entry->constraints, agent->facts()))
          hosts.push_back(agent->hostname());
      }
      if (hosts.empty()) continue;
      std::ranges::sort(hosts);
      report::Check::UnguardedAgents& row = *survey.out.add_unguarded_agents();
      row.set_entry(entry->name);
      row.set_audit(entry->audit);
      row.set_flag(weak.flag);
      row.set_text(weak.text);
      row.mutable_agents()->Assign(hosts.begin(), hosts.end());
      survey.warn(entry->place, title_of(*entry) + " cannot hold on " + words::count(hosts.size(), "agent") +
                                    " (" + words::some_of(hosts, 20) + "): " + weak.text);
    }
  }
}

}  // namespace mpp
