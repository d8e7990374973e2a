#pragma once

// The master's answers to reads, as a framework may see them: agents and amounts, with the proxy as
// leader. Each is built from a list of allowed fields, and is nothing if the answer is unreadable.

#include <optional>
#include <string>
#include <string_view>

#include "proxy/http/message.h"
#include "proxy/master/proxy_address.h"
#include "proxy/wire/encoding.h"

namespace mpp {

// What the proxy tells a tool that asks it for something that only a master has.
inline constexpr std::string_view kAskAMaster =
    "This is mesos-policy-proxy, which lists no frameworks or tasks and has none of the Mesos web pages. "
    "Give "
    "tools the masters' own address, and start Marathon with --mesos_leader_ui_url.";

// What stands for a list of frameworks or tasks. It is never an empty list, which a tool would believe.
enum class HiddenLists {
  kLeftOut,
  kSentence,  // kAskAMaster, for a client that reads a missing list as empty, and fails on a wrong type
};

// Of /state, /state-summary or /slaves.
[[nodiscard]] std::optional<std::string> public_page(std::string json, const ProxyAddress& proxy,
                                                     HiddenLists lists = HiddenLists::kLeftOut);

// A /state that names only the leader, with kAskAMaster for its agents and frameworks.
[[nodiscard]] std::string leader_page(const ProxyAddress& proxy);

// The answer that carries a page: JSON, or as at a master a script, if `query` has `jsonp=FUNCTION`.
[[nodiscard]] http::Response page_response(std::string json, std::string_view query);

// Of GET_AGENTS, GET_MASTER, GET_VERSION or GET_HEALTH, which came as protobuf.
[[nodiscard]] std::optional<std::string> public_response(std::string_view protobuf, const ProxyAddress& proxy,
                                                         wire::Encoding encoding);

}  // namespace mpp
