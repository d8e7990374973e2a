#include "policy/explain/exception_text.h"

#include "policy/text/words.h"

namespace mpp {

std::string to_text(const Exception& exception) {
  std::vector<std::string> keys;
  const auto add = [&](const std::string& key, const auto& values, const auto& text_of) {
    const auto quoted = [&](const auto& value) { return words::quote(text_of(value)); };
    if (!values.empty()) keys.push_back(key + ' ' + words::join(values, " or ", quoted));
  };
  const auto add_patterns = [&](const std::string& key, const Patterns& patterns) {
    add(key, patterns, [](const Pattern& pattern) { return pattern.text(); });
  };
  const Match& match = exception.match;
  add_patterns("id", match.id);
  add_patterns("name", match.name);
  add_patterns("principal", match.principal);
  add_patterns("user", match.user);
  add_patterns("role", match.role);
  add_patterns("rule", match.rule);
  for (const auto& [key, patterns] : match.labels) add_patterns("label " + words::quote(key), patterns);
  add("source", match.source, [](const Network& network) { return network.text; });
  add_patterns("listener", match.listener);
  add_patterns("certificate", match.certificate);
  add_patterns("task", exception.task);
  return keys.empty() ? "everybody" : words::join(keys, " and ");
}

}  // namespace mpp
