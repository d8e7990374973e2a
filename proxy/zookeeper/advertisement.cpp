#include "proxy/zookeeper/advertisement.h"

#include <rapidjson/document.h>
#include <rapidjson/pointer.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>
#include <spdlog/fmt/fmt.h>

#include <random>
#include <variant>

#include "proxy/wire/codec.h"

namespace mpp {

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
  rapidjson::Value& named = rapidjson::Pointer("/proxy_listeners").Create(json).SetObject();
  for (const auto& [name, place] : listeners)
    named.AddMember(rapidjson::Value(name.c_str(), memory), rapidjson::Value(place.text().c_str(), memory),
                    memory);
  rapidjson::Pointer("/proxy_admin/host").Set(json, admin.host.c_str());
  rapidjson::Pointer("/proxy_admin/url").Set(json, admin.url.c_str());
  rapidjson::Pointer("/proxy_admin/on_loopback").Set(json, admin.on_loopback);
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer> writer(buffer);
  json.Accept(writer);
  return buffer.GetString();
}

std::optional<Advertised> read_advertisement(const std::string& advertisement) {
  rapidjson::Document json;
  json.Parse<rapidjson::kParseIterativeFlag>(advertisement.c_str());
  const auto at = [&](const char* path) -> const rapidjson::Value* {
    return rapidjson::Pointer(path).Get(json);
  };
  const auto* listeners = at("/proxy_listeners");
  if (!listeners || !listeners->IsObject()) return std::nullopt;
  Advertised read;
  for (const auto& member : listeners->GetObject()) {
    if (!member.value.IsString()) continue;
    const auto parsed = config::parse_host_port(member.value.GetString());
    if (const auto* place = std::get_if<config::HostPort>(&parsed))
      read.listeners[member.name.GetString()] = *place;
  }
  const auto *host = at("/proxy_admin/host"), *url = at("/proxy_admin/url"),
             *local = at("/proxy_admin/on_loopback");
  if (host && host->IsString() && url && url->IsString() && local)
    read.admin = {host->GetString(), url->GetString(), local->IsTrue()};
  return read;
}

}  // namespace mpp
