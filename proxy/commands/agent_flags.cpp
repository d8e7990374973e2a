#include "proxy/commands/agent_flags.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <variant>

#include "config/address.h"
#include "policy/text/words.h"
#include "proxy/http/client.h"
#include "proxy/wire/codec.h"

namespace mpp {
namespace {

class AgentRound {
 public:
  using Agent = mesos::OperatorResponse::GetAgents::Agent;

  AgentRound(const mesos::OperatorResponse::GetAgents& agents,
             const std::shared_ptr<const net::TlsContext>& tls)
      : agents_(agents.agents()), tls_(tls) {}

  AskedAgents run() {
    constexpr std::size_t kMostAtOnce = 256;
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(5);
    for (const Agent& agent : agents_) {
      loop_.run_until([this] { return fetches_.size() < kMostAtOnce; }, kPatience);
      if (std::chrono::steady_clock::now() + kPatience < end) {
        ask(agent);
      } else {
        note(agent, "there was no time left to ask");
      }
    }
    loop_.run_until([this] { return fetches_.empty(); }, 2 * kPatience);
    for (const auto& open : fetches_) note(*open.first, "no answer");

    for (auto& [cause, hosts] : unread_) {
      std::ranges::sort(hosts);
      asked_.unread.push_back("The flags of " + words::count(hosts.size(), "agent") + " (" +
                              words::some_of(hosts, 20) + ") cannot be read: " + cause);
    }
    return std::move(asked_);
  }

 private:
  static constexpr Duration kPatience = std::chrono::seconds(1);

  void note(const Agent& agent, const std::string& cause) {
    unread_[cause].push_back(agent.agent_info().hostname());
  }

  // The pid, as in "slave(1)@10.0.0.7:5051", has the address at which the master reaches it.
  void ask(const Agent& agent) {
    auto parsed = config::parse_host_port(agent.pid().substr(agent.pid().find('@') + 1));
    auto* address = std::get_if<config::HostPort>(&parsed);
    if (!address) return note(agent, "the master gives no address");
    if (tls_) address->host = agent.agent_info().hostname();  // which its certificate names
    fetches_[&agent] = http::fetch(loop_, {.address = *address, .tls = tls_}, {.path = "/flags"}, kPatience,
                                   [this, &agent](http::Result&& result) {
                                     take(agent, result);
                                     fetches_.erase(&agent);
                                   });
  }

  void take(const Agent& agent, const http::Result& result) {
    if (!result.ok()) return note(agent, result.error);
    const int status = result.response.status;
    if (status == 401 || status == 403)
      return note(agent, "/flags needs credentials, and check sends agents none");
    mesos::AgentFlags flags;
    if (status != 200 || wire::decode(result.response.body, wire::Encoding::kJson, flags) ||
        flags.flags().empty())
      return note(agent, "the answer is not that of a Mesos agent");
    asked_.flags[agent.agent_info().id().value()] = std::move(flags);
  }

  const google::protobuf::RepeatedPtrField<Agent>& agents_;
  std::shared_ptr<const net::TlsContext> tls_;
  net::Loop loop_;
  std::map<const Agent*, std::shared_ptr<http::Fetch>> fetches_;
  std::map<std::string, std::vector<std::string>> unread_;  // host names by cause
  AskedAgents asked_;
};

}  // namespace

AskedAgents ask_agents_for_flags(const mesos::OperatorResponse::GetAgents& agents,
                                 const std::shared_ptr<const net::TlsContext>& tls) {
  return AgentRound(agents, tls).run();
}

}  // namespace mpp
