#include "config/config.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>

#include "config/address.h"
#include "config/problem.h"
#include "config/sections.h"
#include "config/units.h"
#include "config/yaml/reader.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

std::optional<std::string> path_doubt(const std::string& path) {
  static const RE2 kSwitch("(?i)true|false|yes|no|on|off|none|-|stdout|stderr|syslog|journal|journald");
  static const RE2 kUnexpanded(R"(^~|\*|%[A-Za-z]|^\w+://)");
  if (RE2::FullMatch(path, kSwitch)) {
    return "this is a file named " + words::quote(path) +
           " beside the config; leave the key out for none, or write a path";
  }
  if (!RE2::PartialMatch(path, kUnexpanded)) return std::nullopt;
  return "a path is taken as it is typed, with no ~, *, % or URL expanded; write it in full";
}

class ConfigLoader {
 public:
  ConfigLoader(std::string_view text, const std::string& file)
      : reader_(text, file), folder_(std::filesystem::path(file).parent_path()) {}

  Loaded<Config> load() {
    const std::vector<std::string> log_levels = {"debug", "info", "warning", "error"};
    if (const Node* root = reader_.root(true)) {
      reader_.fields(*root, {{"credentials_file", path(config_.credentials_file)},
                             {"master", section(&ConfigLoader::master)},
                             {"listeners", section(&ConfigLoader::listeners)},
                             {"admin", section(&ConfigLoader::admin)},
                             {"drivers", section(&ConfigLoader::drivers)},
                             {"failover_grace", duration(config_.failover_grace, 0)},
                             {"absence_timeout", duration(config_.absence_timeout, 1)},
                             {"limits", section(&ConfigLoader::limits)},
                             {"high_availability", section(&ConfigLoader::high_availability)},
                             {"state_dir", path(config_.state_dir)},
                             {"decision_log", path(config_.decision_log)},
                             {"log_level", reader_.into(config_.log_level, &Reader::choice, log_levels)}});
    }
    return reader_.finish(std::move(config_));
  }

 private:
  using Read = std::function<void(const Node&)>;

  // Each of these makes the function that reads one key into `target`.

  Read section(void (ConfigLoader::*read)(const Node&)) {
    return [this, read](const Node& node) { (this->*read)(node); };
  }

  Read path(std::string& target) {
    return [&](const Node& node) {
      std::string text = reader_.text(node);
      if (text.starts_with(kFileScheme)) text.erase(0, kFileScheme.size());  // as Mesos's flags name a file
      target = (folder_ / text).string();
      reader_.warn(node, path_doubt(text));
    };
  }

  Read address(HostPort& target) {
    return [&](const Node& node) { target = reader_.parsed(node, parse_host_port).value_or(HostPort()); };
  }

  Read duration(std::chrono::milliseconds& target, long least_milliseconds) {
    return [&, least_milliseconds](const Node& node) {
      target = reader_.parsed(node, parse_duration).value_or(target);
      if (target.count() < least_milliseconds)
        reader_.fail(node, "the least is " + std::to_string(least_milliseconds) + "ms");
    };
  }

  // Protobuf counts a message's bytes in an int.
  Read size(std::size_t& target) {
    return [&](const Node& node) {
      target = reader_.parsed(node, parse_size).value_or(target);
      if (target < 1024 || target >= std::size_t{2} << 30)
        reader_.fail(node, "a size must be at least 1KiB and below 2GiB");
    };
  }

  Read count(std::size_t& target, std::size_t least = 1, std::size_t most = 100'000'000) {
    return reader_.into(target, &Reader::whole, least, most);
  }

  Read server_tls(std::optional<ServerTls>& target) {
    return [&](const Node& node) {
      ServerTls& tls = target.emplace();
      reader_.fields(node, {{"certificate_file", path(tls.certificate_file), Reader::kRequired},
                            {"key_file", path(tls.key_file), Reader::kRequired},
                            {"client_ca_file", path(tls.client_ca_file)}});
    };
  }

  void client_tls(const Node& node, ClientTls& tls, std::vector<Reader::Field> fields) {
    fields.push_back({"ca_file", path(tls.ca_file)});
    fields.push_back({"certificate_file", path(tls.certificate_file), node.find("key_file") != nullptr});
    fields.push_back({"key_file", path(tls.key_file), node.find("certificate_file") != nullptr});
    reader_.fields(node, fields);
  }

  void master(const Node& node) {
    MasterConfig& master = config_.master;
    const auto addresses = [&](const Node& value) {
      const std::vector<const Node*> items = reader_.some(value);
      for (const Node* item : items) {
        const auto one = reader_.parsed(*item, load_master_address, folder_);
        if (!one) continue;
        if (one->uses_zookeeper() && items.size() > 1)
          reader_.fail(*item, "a zk:// address must stand alone");
        if (!master.address) master.address = MasterAddress{.zookeeper = one->zookeeper};
        master.address->endpoints.insert(master.address->endpoints.end(), one->endpoints.begin(),
                                         one->endpoints.end());
      }
    };
    const auto framework_credentials = [&](const Node& value) {
      path(master.framework_credentials_file)(value);
      if (!config_.credentials_file.empty()) return;
      reader_.fail(value,
                   "'framework_credentials_file' needs the top-level 'credentials_file', or anyone could use "
                   "these secrets");
    };
    client_tls(node, master.tls,
               {{"address", addresses},
                {"operator_credential_file", path(master.operator_credential_file)},
                {"framework_credentials_file", framework_credentials}});
    const auto plain = [](const MasterEndpoint& endpoint) { return !endpoint.tls; };
    if (master.address && !(master.tls.ca_file + master.tls.certificate_file).empty() &&
        std::ranges::any_of(master.address->endpoints, plain)) {
      reader_.warn(
          *node.find("address"),
          "the master is dialled without TLS, whatever certificates are given; write https://host:port");
    }
  }

  void listeners(const Node& node) {
    config_.listeners.clear();
    std::set<std::string> names;
    const std::vector<const Node*> items = reader_.some(node);
    for (const Node* item : items) {
      ListenerConfig& listener = config_.listeners.emplace_back();
      const auto own_address = [&](const Node& value) {
        address(listener.address)(value);
        const auto clashes = [&](const auto& other) {
          return addresses_clash(other.address, listener.address);
        };
        if (std::ranges::count_if(config_.listeners, clashes) > 1)
          reader_.fail(value, "an earlier listener has this address");
      };
      const auto advertise = [&](const Node& value) {
        const auto& given = listener.advertise = reader_.parsed(value, parse_host_port);
        if (given && (given->port == 0 || given->host == "0.0.0.0" || given->host == "::")) {
          reader_.fail(value, "'advertise' must be an address that frameworks can connect to");
        }
      };
      const auto name = [&](const Node& value) { listener.name = reader_.unique_name(value, names); };
      reader_.fields(*item, {{"name", name, items.size() > 1},
                             {"address", own_address, Reader::kRequired},
                             {"advertise", advertise},
                             {"tls", server_tls(listener.tls)},
                             {"driver_tls", reader_.into(listener.driver_tls, &Reader::flag)}});
    }
  }

  void admin(const Node& node) {
    AdminConfig& admin = config_.admin;
    reader_.fields(node, {{"address", address(admin.address)},
                          {"token_file", path(admin.token_file)},
                          {"operators_file", path(admin.operators_file)},
                          {"tls", server_tls(admin.tls)},
                          {"client_tls",
                           [&](const Node& value) { client_tls(value, admin.client_tls.emplace(), {}); }}});
    if (admin.address.host == "0.0.0.0" && admin.token_file.empty() && admin.operators_file.empty() &&
        (!admin.tls || admin.tls->client_ca_file.empty())) {
      reader_.warn(*node.find("address"),
                   "other hosts get only /metrics, /health and /ready; for the status page and 'explain', "
                   "add 'token_file'");
    }
  }

  void drivers(const Node& node) {
    DriversConfig& drivers = config_.drivers;
    const auto dial_back = [&](const Node& value) {
      drivers.dial_back = read_networks(reader_, reader_.values(value));
    };
    reader_.fields(node, {{"dial_back", dial_back},
                          {"tls", [&](const Node& value) { client_tls(value, drivers.tls.emplace(), {}); }}});
  }

  void limits(const Node& node) {
    Limits& limits = config_.limits;
    reader_.fields(node,
                   {{"header_bytes", size(limits.header_bytes)},
                    {"body_bytes", size(limits.body_bytes)},
                    {"nesting", count(limits.nesting, 16, 200)},  // a launch needs 16; Mesos stops at 200
                    {"connections", count(limits.connections)},
                    {"http2_streams", count(limits.http2_streams, 2)},  // a subscription and a call
                    {"http2_resets", count(limits.http2_resets)},
                    {"request_time", duration(limits.request_time, 100)},
                    {"queued_calls", count(limits.queued_calls)},
                    {"queued_bytes", size(limits.queued_bytes)},
                    {"record_bytes", size(limits.record_bytes)}});
  }

  void high_availability(const Node& node) {
    HighAvailability& settings = config_.high_availability.emplace();
    const auto zookeeper = [&](const Node& value) {
      settings.zookeeper = reader_.parsed(value, parse_zookeeper_address).value_or(ZooKeeperAddress());
      const ZooKeeperAddress masters = config_.master.address.value_or(MasterAddress()).zookeeper;
      if (settings.zookeeper.path == "/" ||
          (!masters.servers.empty() && masters.text() == settings.zookeeper.text())) {
        reader_.fail(value, "the proxies need a path of their own, as in zk://host:2181/mesos-policy-proxy");
      }
    };
    reader_.fields(node, {{"zookeeper", zookeeper, Reader::kRequired},
                          {"session_timeout", duration(settings.session_timeout, 1000)}});
  }

  Reader reader_;
  std::filesystem::path folder_;
  Config config_;
};

}  // namespace

Loaded<Config> parse_config(std::string_view text, const std::string& file) {
  return ConfigLoader(text, file).load();
}

}  // namespace mpp::config
