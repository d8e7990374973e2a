#include <algorithm>

#include "config/policy_file.h"
#include "config/problem.h"
#include "policy/analysis/keys.h"
#include "policy/analysis/warnings.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"
#include "proxy/commands/check.h"
#include "proxy/files/credentials.h"
#include "proxy/server/preflight.h"

namespace mpp {
namespace {

// Finds what a `match` asks for and the config lets no framework have.
void check_matches_against(const Policy& policy, const config::Config& config,
                           std::vector<Warning>& warnings) {
  const auto listeners = words::texts(config.listeners, &config::ListenerConfig::name);
  const bool verifies_certificates = std::ranges::any_of(config.listeners, [](const auto& listener) {
    return listener.tls && !listener.tls->client_ca_file.empty();
  });
  Credentials credentials;
  if (!config.credentials_file.empty())
    credentials = load_credentials(config.credentials_file).value.value_or(credentials);
  const auto principals = words::texts(credentials, &Credentials::value_type::first);
  for (const PlacedMatch& one : matches_of(policy)) {
    const auto warn = [&](const std::string& text) {
      warnings.push_back({one.place, one.subject + " matches " + text});
    };
    const auto among = [&](const Patterns& patterns, const std::vector<std::string>& names, const char* noun,
                           const char* source) {
      for (const Pattern& pattern : patterns) {
        if (std::ranges::any_of(names, [&](const std::string& name) { return pattern.matches(name); }))
          continue;
        warn(noun + words::quote(pattern.text()) + ", which " + source + " does not have" +
             did_you_mean(pattern.text(), names));
      }
    };
    among(one.match.listener, listeners, "the listener ", "the config");
    if (!principals.empty()) among(one.match.principal, principals, "the principal ", "'credentials_file'");
    if (!one.match.certificate.empty() && !verifies_certificates)
      warn("on 'certificate', and no listener asks for one; give a listener 'tls.client_ca_file'");
  }
}

// With no listeners or credentials of its own, a config may be no more than this command's way to the master.
bool describes_a_server(const config::Config& config) {
  const config::ListenerConfig standard;
  const config::ListenerConfig& first = config.listeners.front();
  return !config.credentials_file.empty() || first.name != standard.name ||
         first.address != standard.address || config.listeners.size() > 1;
}

}  // namespace

Checked check_files(const Options& options, Time now) {
  Checked checked;
  config::LoadedPolicy loaded = config::load_policy(options.policy_file);
  checked.errors = std::move(loaded.problems);
  if (loaded) {
    checked.policy = *loaded;
    checked.warnings = lint(*checked.policy, now);
    for (const config::Problem& warning : loaded.warnings)
      checked.warnings.push_back({{warning.line, warning.column}, warning.message});
    if (describes_a_server(options.config))
      check_matches_against(*checked.policy, options.config, checked.warnings);
  }
  if (options.config_file.empty()) return checked;
  checked.config_warnings = options.config_warnings;
  const Preflight start = preflight(options.config);
  for (const std::string& text : start.errors)
    checked.errors.push_back({.file = options.config_file, .message = text});
  for (const std::string& text : start.warnings)
    checked.config_warnings.push_back({.file = options.config_file, .message = text});
  return checked;
}

}  // namespace mpp
