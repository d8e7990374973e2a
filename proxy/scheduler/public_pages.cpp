#include "proxy/scheduler/public_pages.h"

#include <rapidjson/document.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>
#include <re2/re2.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "policy/cluster/public_agents.h"
#include "proxy/wire/codec.h"

namespace mpp {
namespace {

using PageWriter = rapidjson::Writer<rapidjson::StringBuffer, rapidjson::UTF8<>, rapidjson::UTF8<>,
                                     rapidjson::CrtAllocator, rapidjson::kWriteNanAndInfFlag>;

enum class Shown {
  kAsIs,
  kHiddenList,
  kEmptyObject,
  kAllAmounts,
  kAgents,
  kLeaderInfo,
  kProxyPid,
  kProxyHost,
  kProxyPort
};

struct PageField {
  std::string_view key;
  Shown shown = Shown::kAsIs;
};

struct PageReader {
  const ProxyAddress& proxy;
  HiddenLists lists;
};

constexpr PageField kTopFields[] = {
    {"version"},
    {"git_sha"},
    {"git_branch"},
    {"git_tag"},
    {"build_date"},
    {"build_time"},
    {"build_user"},
    {"start_time"},
    {"elected_time"},
    {"id"},
    {"cluster"},
    {"capabilities"},
    {"domain"},
    {"activated_slaves"},
    {"deactivated_slaves"},
    {"unreachable_slaves"},
    {"pid", Shown::kProxyPid},
    {"leader", Shown::kProxyPid},
    {"hostname", Shown::kProxyHost},
    {"leader_info", Shown::kLeaderInfo},
    {"flags", Shown::kEmptyObject},
    {"slaves", Shown::kAgents},
    {"recovered_slaves", Shown::kAgents},
    {"frameworks", Shown::kHiddenList},
    {"completed_frameworks", Shown::kHiddenList},
    {"orphan_tasks", Shown::kHiddenList},
    {"unregistered_frameworks", Shown::kHiddenList},
};
constexpr PageField kLeaderFields[] = {
    {"id"},
    {"domain"},
    {"pid", Shown::kProxyPid},
    {"hostname", Shown::kProxyHost},
    {"port", Shown::kProxyPort},
};
constexpr PageField kAgentFields[] = {
    {"id"},
    {"hostname"},
    {"port"},
    {"pid"},
    {"attributes"},
    {"domain"},
    {"registered_time"},
    {"reregistered_time"},
    {"active"},
    {"deactivated"},
    {"version"},
    {"capabilities"},
    {"resources"},
    {"used_resources"},
    {"offered_resources"},
    {"reserved_resources", Shown::kEmptyObject},
    {"unreserved_resources", Shown::kAllAmounts},
    {"framework_ids", Shown::kHiddenList},
};

// Copying recurses, so the depth has a limit. No allowed field comes near it.
bool is_shallow_json(const rapidjson::Value& value, int depth = 8) {
  if (depth == 0) return false;
  if (value.IsArray()) {
    return std::all_of(value.Begin(), value.End(),
                       [&](const auto& each) { return is_shallow_json(each, depth - 1); });
  }
  return !value.IsObject() || std::all_of(value.MemberBegin(), value.MemberEnd(), [&](const auto& each) {
    return is_shallow_json(each.value, depth - 1);
  });
}

// False if the page is not shaped as a master's.
bool write_allowed(const rapidjson::Value& object, std::span<const PageField> fields,
                   const PageReader& reader, PageWriter& out);

bool write_shown(const rapidjson::Value& value, Shown shown, const rapidjson::Value& parent,
                 const PageReader& reader, PageWriter& out) {
  switch (shown) {
    case Shown::kAsIs:
      return is_shallow_json(value) && value.Accept(out);
    case Shown::kHiddenList:
      return out.String(kAskAMaster.data(), kAskAMaster.size());
    case Shown::kEmptyObject:
      return out.StartObject() && out.EndObject();
    case Shown::kAllAmounts:
      // Less than all would tell how much is reserved.
      return parent.HasMember("resources") &&
             write_shown(parent["resources"], Shown::kAsIs, parent, reader, out);
    case Shown::kAgents:
      return value.IsArray() && out.StartArray() &&
             std::all_of(
                 value.Begin(), value.End(),
                 [&](const auto& agent) { return write_allowed(agent, kAgentFields, reader, out); }) &&
             out.EndArray();
    case Shown::kLeaderInfo:
      return write_allowed(value, kLeaderFields, reader, out);
    case Shown::kProxyPid:
      return out.String(reader.proxy.pid().c_str());
    case Shown::kProxyHost:
      return out.String(reader.proxy.hostname.c_str());
    case Shown::kProxyPort:
      break;
  }
  return out.Uint(reader.proxy.port);
}

bool write_allowed(const rapidjson::Value& object, std::span<const PageField> fields,
                   const PageReader& reader, PageWriter& out) {
  if (!object.IsObject()) return false;
  out.StartObject();
  for (const PageField& field : fields) {
    const auto member = object.FindMember(field.key.data());
    if (member == object.MemberEnd()) continue;
    if (field.shown == Shown::kHiddenList && reader.lists == HiddenLists::kLeftOut) continue;
    out.Key(field.key.data());
    if (!write_shown(member->value, field.shown, object, reader, out)) return false;
  }
  return out.EndObject();
}

}  // namespace

std::optional<std::string> public_page(std::string json, const ProxyAddress& proxy, HiddenLists lists) {
  rapidjson::Document page;
  page.ParseInsitu<rapidjson::kParseIterativeFlag | rapidjson::kParseFullPrecisionFlag |
                   rapidjson::kParseNanAndInfFlag>(json.data());
  rapidjson::StringBuffer buffer;
  PageWriter out(buffer);
  if (page.HasParseError() || !write_allowed(page, kTopFields, {proxy, lists}, out)) return std::nullopt;
  return std::string(buffer.GetString(), buffer.GetSize());
}

std::string leader_page(const ProxyAddress& proxy) {
  const std::string sentence = '"' + std::string(kAskAMaster) + '"';
  return R"({"leader":")" + proxy.pid() + R"(","slaves":)" + sentence + R"(,"frameworks":)" + sentence + "}";
}

http::Response page_response(std::string json, std::string_view query) {
  const auto function = http::query_parameter(query, "jsonp");
  if (!function) return {200, {{"Content-Type", "application/json"}}, std::move(json)};
  // A master echoes any text, so a link could make it serve a script of the link's author.
  static const RE2 kName(R"([A-Za-z_$][\w$.]{0,127})");
  if (!RE2::FullMatch(*function, kName))
    return http::text_response(400, "Expecting 'jsonp' to be the name of a function");
  return {200, {{"Content-Type", "text/javascript"}}, *function + "(" + json + ")"};
}

std::optional<std::string> public_response(std::string_view protobuf, const ProxyAddress& proxy,
                                           wire::Encoding encoding) {
  mesos::OperatorResponse given;
  if (wire::decode(protobuf, wire::Encoding::kProtobuf, given)) return std::nullopt;
  mesos::OperatorResponse shown;
  shown.set_type(given.type());
  switch (given.type()) {
    case mesos::OperatorResponse::GET_AGENTS:
      *shown.mutable_get_agents() = public_agents(given.get_agents());
      break;
    case mesos::OperatorResponse::GET_MASTER:
      *shown.mutable_get_master() = given.get_master();
      point_at_proxy(*shown.mutable_get_master()->mutable_master_info(), proxy);
      break;
    case mesos::OperatorResponse::GET_VERSION:
      *shown.mutable_get_version() = given.get_version();
      break;
    case mesos::OperatorResponse::GET_HEALTH:
      *shown.mutable_get_health() = given.get_health();
      break;
    default:
      return std::nullopt;
  }
  shown.DiscardUnknownFields();
  return wire::encode(shown, encoding);
}

}  // namespace mpp
