#include <chrono>
#include <map>
#include <variant>

#include "config/address.h"
#include "policy/text/words.h"
#include "proxy/commands/check.h"
#include "proxy/http/client.h"
#include "proxy/wire/codec.h"

namespace mpp {
namespace {

// Why the answer has no flags. Empty if it has some.
std::string read_flags(const http::Result& result, mesos::AgentFlags& flags) {
  if (!result.ok()) return result.error;
  const int status = result.response.status;
  if (status == 401 || status == 403) return "/flags needs credentials, and check sends agents none";
  const bool read = status == 200 && !wire::decode(result.response.body, wire::Encoding::kJson, flags);
  return read && !flags.flags().empty() ? "" : "the answer is not that of a Mesos agent";
}

}  // namespace

FlagsByAgent ask_agents_for_flags(const mesos::OperatorResponse::GetAgents& agents,
                                  const std::shared_ptr<const net::TlsContext>& tls, report::Check& out) {
  constexpr std::size_t kMostAtOnce = 256;
  constexpr Duration kPatience = std::chrono::seconds(1);
  FlagsByAgent all;
  std::map<std::string, std::multiset<std::string>> unread;  // host names by cause
  net::Loop loop;
  std::map<const mesos::AgentInfo*, std::shared_ptr<http::Fetch>> fetches;
  const Time end = loop.now() + std::chrono::seconds(5);
  for (const auto& agent : agents.agents()) {
    const mesos::AgentInfo* info = &agent.agent_info();
    const auto take = [&, info](http::Result&& result) {
      mesos::AgentFlags flags;
      const std::string cause = read_flags(result, flags);
      if (cause.empty()) all[info->id().value()] = std::move(flags);
      if (!cause.empty()) unread[cause].insert(info->hostname());
      fetches.erase(info);
    };
    loop.run_until([&] { return fetches.size() < kMostAtOnce; }, kPatience);
    // The pid, as in "slave(1)@10.0.0.7:5051", has the address at which the master reaches it.
    auto parsed = config::parse_host_port(agent.pid().substr(agent.pid().find('@') + 1));
    auto* address = std::get_if<config::HostPort>(&parsed);
    if (!address || loop.now() + kPatience >= end) {
      unread[address ? "there was no time left to ask" : "the master gives no address"].insert(
          info->hostname());
      continue;
    }
    if (tls) address->host = info->hostname();  // which its certificate names
    fetches[info] = http::fetch(loop, {.address = *address, .tls = tls}, {.path = "/flags"}, kPatience, take);
  }
  loop.run_until([&] { return fetches.empty(); }, 2 * kPatience);
  for (const auto& open : fetches) unread["no answer"].insert(open.first->hostname());
  for (const auto& [cause, hosts] : unread) {
    out.add_unchecked("The flags of " + words::count(hosts.size(), "agent") + " (" +
                      words::some_of(hosts, 20) + ") cannot be read: " + cause);
  }
  return all;
}

}  // namespace mpp
