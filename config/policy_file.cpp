#include "config/policy_file.h"

#include "config/file.h"
#include "config/sections.h"
#include "config/times.h"
#include "config/yaml/reader.h"
#include "policy/engine/terms.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

std::vector<std::string> read_accounting(Reader& reader, const Node& node) {
  constexpr std::size_t kMostLabels = 10;
  std::vector<std::string> keys;
  const auto labels = [&](const Node& value) {
    std::set<std::string> taken;
    for (const Node* item : reader.values(value)) {
      const std::string& key = keys.emplace_back(reader.unique_name(*item, taken));
      if (key.find_first_of("*?,=") != std::string::npos || key.starts_with("label:"))
        reader.warn(*item,
                    words::quote(key) + " is one label's whole key; list plain keys, as in [team, app]");
    }
    if (keys.size() > kMostLabels) reader.fail(value, "accounts are kept by at most 10 labels");
  };
  reader.fields(node, {{"labels", labels}});
  return keys;
}

void read_policy(Reader& reader, const Node& root, Policy& policy) {
  const auto version = [&](const Node& value) { (void)reader.choice(value, {"1"}); };
  const auto unmatched = [&](const Node& value) {
    policy.unmatched.place = {value.line, value.column};
    if (reader.choice(value, {"pass", "reject"}) == "reject") {
      policy.unmatched.reject = "No rule of the policy matches this framework";
    }
  };
  std::set<std::string> names = {policy.unmatched.name, all_audited().name};
  const auto time_zone = [&](const Node& value) {
    policy.zone = reader.parsed(value, load_time_zone).value_or(absl::TimeZone());
    if (value.text.starts_with("Etc/GMT") && value.text.find_first_of("123456789") != std::string::npos)
      reader.warn(value,
                  "in tzdata Etc/GMT+1 is an hour behind UTC, not ahead; name a city, as in Europe/Berlin");
  };
  const auto guards = [&](const Node& value) {
    for (const Node* item : reader.list(value))
      policy.guards.push_back(read_guard(reader, *item, policy.zone, names));
  };
  const auto rules = [&](const Node& value) {
    PoolsByName pools;
    for (const Pool& pool : policy.pools) pools.emplace(pool.name, &pool);
    for (const Node* item : reader.list(value))
      policy.rules.push_back(read_rule(reader, *item, pools, names));
  };
  reader.fields(
      root,
      {{"version", version, Reader::kRequired},
       {"unmatched", unmatched},
       {"pools", reader.into(policy.pools, read_pools)},
       {"rules", rules},
       {"timezone", time_zone},
       {"guards", guards},
       {"quotas", reader.into(policy.quotas, read_quotas)},
       {"reservations",
        [&](const Node& value) { policy.reservations = read_reservations(reader, value, policy.zone); }},
       {"abandon_volumes", reader.into(policy.abandon_volumes, &Reader::roles)},
       {"accounting", reader.into(policy.accounting_labels, read_accounting)}},
      "x-");
  settle_bounds_on_pools(reader, policy);
}

}  // namespace

LoadedPolicy parse_policy(std::string_view text, const std::string& file, std::string hash) {
  auto policy = std::make_shared<Policy>();
  policy->file = file;
  policy->hash = std::move(hash);
  policy->text = text;
  Reader reader(text, file);
  if (const Node* root = reader.root()) read_policy(reader, *root, *policy);
  return reader.finish(std::shared_ptr<const Policy>(std::move(policy)));
}

LoadedPolicy load_policy(const std::string& path) {
  return load_with([](std::string_view text, const std::string& file) { return parse_policy(text, file); },
                   path);
}

}  // namespace mpp::config
