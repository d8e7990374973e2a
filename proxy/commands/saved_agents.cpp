#include <rapidjson/document.h>
#include <rapidjson/error/en.h>
#include <rapidjson/pointer.h>

#include <charconv>

#include "config/file.h"
#include "policy/analysis/agent_text.h"
#include "policy/text/words.h"
#include "proxy/commands/check.h"
#include "proxy/files/json_problem.h"
#include "proxy/wire/codec.h"

namespace mpp {
namespace {

using SavedAgents = mesos::OperatorResponse::GetAgents;

// A string or a number, as the agent's flag would spell it. Empty for anything else.
std::string saved_value_text(const rapidjson::Value* value) {
  if (value && value->IsString()) return {value->GetString(), value->GetStringLength()};
  if (!value || !value->IsNumber()) return "";
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), value->GetDouble()).ptr};
}

// /slaves has a JSON of its own, with names for keys and the flags' spellings for values.
template <typename T>
bool add_saved_values(const rapidjson::Value* object,
                      std::optional<T> (*make)(std::string_view, std::string_view),
                      google::protobuf::RepeatedPtrField<T>& values) {
  if (!object) return true;
  if (!object->IsObject()) return false;
  for (const auto& member : object->GetObject()) {
    auto value = make(saved_value_text(&member.name), saved_value_text(&member.value));
    if (!value) return false;
    values.Add(std::move(*value));
  }
  return true;
}

bool add_saved_agent(const rapidjson::Value& slave, SavedAgents& agents) {
  const auto at = [&](const char* path) { return rapidjson::Pointer(path).Get(slave); };
  SavedAgents::Agent& agent = *agents.add_agents();
  agent.set_active(true);
  agent.set_version(saved_value_text(at("/version")));
  mesos::AgentInfo& info = *agent.mutable_agent_info();
  info.set_hostname(saved_value_text(at("/hostname")));
  info.mutable_id()->set_value(saved_value_text(at("/id")));
  if (at("/domain/fault_domain")) {
    auto& domain = *info.mutable_domain()->mutable_fault_domain();
    domain.mutable_region()->set_name(saved_value_text(at("/domain/fault_domain/region/name")));
    domain.mutable_zone()->set_name(saved_value_text(at("/domain/fault_domain/zone/name")));
  }
  return !info.hostname().empty() && !info.id().value().empty() &&
         add_saved_values(at("/attributes"), attribute_from_text, *info.mutable_attributes()) &&
         add_saved_values(at("/resources"), resource_from_text, *agent.mutable_total_resources());
}

}  // namespace

SavedAgents read_saved_agents(const std::string& file) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 30;  // 50,000 agents take about a fifth
  const auto failure = [&](const std::string& message) {
    return std::runtime_error(config::to_text({.file = file, .message = message}));
  };
  const std::string other = "this is no saved reply to /slaves or GET_AGENTS";
  const std::string bytes = config::or_throw(config::read_file(file, kMostBytes));
  const std::string text = config::plain_text(bytes);
  mesos::OperatorResponse response;
  if (!words::trim(text).starts_with('{')) {
    if (wire::decode(bytes, wire::Encoding::kProtobuf, response)) throw failure(other);
  } else {
    rapidjson::Document json;
    json.Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseFullPrecisionFlag>(text.c_str());
    if (json.HasParseError()) {
      const std::string cause = rapidjson::GetParseError_En(json.GetParseError());
      throw std::runtime_error(config::to_text(json_problem(file, text, json.GetErrorOffset(), cause)));
    }
    if (const auto* slaves = rapidjson::Pointer("/slaves").Get(json); slaves && slaves->IsArray()) {
      SavedAgents agents;
      for (const rapidjson::Value& slave : slaves->GetArray()) {
        if (add_saved_agent(slave, agents)) continue;
        throw failure(
            "agent " + std::to_string(agents.agents_size()) +
            " lacks an id or a hostname, or has attributes or resources that Mesos would not write");
      }
      return agents;
    }
    if (const auto error = wire::decode(text, wire::Encoding::kJson, response))
      throw failure(other + ": " + *error);
  }
  if (!response.has_get_state() && !response.has_get_agents()) throw failure(other);
  return response.has_get_state() ? response.get_state().get_agents() : response.get_agents();
}

}  // namespace mpp
