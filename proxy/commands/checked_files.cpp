#include "proxy/commands/checked_files.h"

#include <algorithm>

#include "config/file.h"
#include "config/review.h"
#include "policy/analysis/lint.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"
#include "proxy/files/credentials.h"
#include "proxy/server/preflight.h"

namespace mpp {
namespace {

// Finds what a `match` asks for and the config lets no framework have.
class MatchesAgainstConfig {
 public:
  MatchesAgainstConfig(const config::Config& config, std::vector<Warning>& warnings) : warnings_(warnings) {
    for (const config::ListenerConfig& listener : config.listeners) {
      listeners_.push_back(listener.name);
      verifies_certificates_ |= listener.tls && !listener.tls->client_ca_file.empty();
    }
    if (config.credentials_file.empty()) return;
    for (const auto& [principal, secret] :
         load_credentials(config.credentials_file).value.value_or(Credentials()))
      principals_.push_back(principal);
  }

  void check(const Match& match, const Place& place, const std::string& subject) {
    const auto warn = [&](const std::string& text) {
      warnings_.push_back({place, subject + " matches " + text});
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
    among(match.listener, listeners_, "the listener ", "the config");
    if (!principals_.empty()) among(match.principal, principals_, "the principal ", "'credentials_file'");
    if (!match.certificate.empty() && !verifies_certificates_)
      warn("on 'certificate', and no listener asks for one; give a listener 'tls.client_ca_file'");
  }

 private:
  std::vector<Warning>& warnings_;
  std::vector<std::string> listeners_;
  std::vector<std::string> principals_;
  bool verifies_certificates_ = false;
};

void hold_against(const Policy& policy, const config::Config& config, std::vector<Warning>& warnings) {
  MatchesAgainstConfig matches(config, warnings);
  for (const Rule& rule : policy.rules)
    matches.check(rule.match, rule.place, "rule " + words::quote(rule.name));
  for (const Guard& guard : policy.guards) {
    const std::string subject = "guard " + words::quote(guard.name);
    matches.check(guard.match, guard.place, subject);
    for (const Exception& exception : guard.except)
      matches.check(exception.match, exception.place, "an exception of " + subject);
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

CheckedFiles check_files(const CheckOptions& options, Time now) {
  CheckedFiles checked;
  auto reviewed = config::load_with(
      [](std::string_view text, const std::string& file) { return config::review_policy(text, file); },
      options.policy_file);
  checked.errors = std::move(reviewed.problems);
  if (reviewed) {
    checked.policy = reviewed->value;
    checked.warnings = lint(*checked.policy, now);
    for (const config::Problem& warning : reviewed->warnings)
      checked.warnings.push_back({{warning.line, warning.column}, warning.message});
    if (describes_a_server(options.config)) hold_against(*checked.policy, options.config, checked.warnings);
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
