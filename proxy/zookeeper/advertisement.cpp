#include "proxy/zookeeper/advertisement.h"

#include <rapidjson/document.h>
#include <rapidjson/pointer.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>
#include <spdlog/fmt/fmt.h>

#include <random>
#include <utility>
#include <variant>

#include "proxy/wire/codec.h"

namespace mpp {
namespace {

constexpr const char* kListenersKey = "proxy_listeners";

}  // namespace

std::string advertisement(const ProxyAddress& address, const ListenerAddresses& listeners,
                          const AdminPlace& admin, const std::string& version) {
  // A driver registers anew only if something in the MasterInfo has changed.
  std::random_device random;
  mesos::MasterInfo info;
  info.set_id(fmt::format("mesos-policy-proxy-{:08x}{:08x}", random(), random()));
  if (!version.empty()) info.set_version(version);
  point_at_proxy(info, address);

  rapidjson::Document json;
  json.Parse(wire::encode(info, wire::Encoding::kJson).c_str());
  auto& memory = json.GetAllocator();
  rapidjson::Value named(rapidjson::kObjectType);
  for (const auto& [name, place] : listeners) {
    named.AddMember(rapidjson::Value(name.c_str(), memory), rapidjson::Value(place.text().c_str(), memory),
                    memory);
  }
  json.AddMember(rapidjson::StringRef(kListenersKey), named, memory);
  rapidjson::Pointer("/proxy_admin/host").Set(json, admin.host.c_str());
  rapidjson::Pointer("/proxy_admin/url").Set(json, admin.url.c_str());
  rapidjson::Pointer("/proxy_admin/on_loopback").Set(json, admin.on_loopback);
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer> writer(buffer);
  json.Accept(writer);
  return buffer.GetString();
}

std::optional<ListenerAddresses> advertised_listeners(const std::string& advertisement) {
  rapidjson::Document json;
  json.Parse<rapidjson::kParseIterativeFlag>(advertisement.c_str());
  if (json.HasParseError() || !json.IsObject() || !json.HasMember(kListenersKey) ||
      !json[kListenersKey].IsObject()) {
    return std::nullopt;
  }
  ListenerAddresses listeners;
  for (const auto& member : std::as_const(json)[kListenersKey].GetObject()) {
    if (!member.value.IsString()) continue;
    const auto parsed = config::parse_host_port(member.value.GetString());
    if (const auto* place = std::get_if<config::HostPort>(&parsed))
      listeners[member.name.GetString()] = *place;
  }
  return listeners;
}

std::optional<AdminPlace> advertised_admin(const std::string& advertisement) {
  rapidjson::Document json;
  json.Parse<rapidjson::kParseIterativeFlag>(advertisement.c_str());
  const rapidjson::Value* host = rapidjson::Pointer("/proxy_admin/host").Get(json);
  const rapidjson::Value* url = rapidjson::Pointer("/proxy_admin/url").Get(json);
  const rapidjson::Value* on_loopback = rapidjson::Pointer("/proxy_admin/on_loopback").Get(json);
  if (!host || !host->IsString() || !url || !url->IsString() || !on_loopback) return std::nullopt;
  return AdminPlace{host->GetString(), url->GetString(), on_loopback->IsTrue()};
}

}  // namespace mpp
