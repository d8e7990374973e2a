
#include "config/sections.h"
#include "policy/mesos/resources.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

// Other text in braces stays as it is, so that a value may hold JSON or a shell's ${NAME}.
void check_placeholders(Reader& reader, const Node& node) {
  const std::vector<std::string> known = {"principal", "user", "role"};
  const std::string& text = node.text;
  for (std::size_t open = text.find('{'); open != std::string::npos; open = text.find('{', open + 1)) {
    const std::size_t close = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", open + 1);
    if (close == std::string::npos || text[close] != '}' || (open > 0 && text[open - 1] == '$')) continue;
    const std::string word = text.substr(open + 1, close - open - 1);
    if (const auto meant = nearest(word, known); meant && *meant != word) {
      reader.fail(node, "{" + word + "} is not filled in; did you mean {" + *meant + "}?");
    }
  }
}

Settings read_settings(Reader& reader, const Node& node, bool variables) {
  Settings settings;
  for (const Node::Entry& entry : reader.entries(node)) {
    const std::string name = reader.text(*entry.key);
    if (variables && name.find_first_of("= \t\n") != std::string::npos) {
      reader.fail(*entry.key, "a variable's name cannot hold '=' or white space");
    } else if (!variables && name.starts_with(kProxyLabelPrefix)) {
      reader.fail(*entry.key,
                  "labels that start with " + words::quote(kProxyLabelPrefix) + " belong to the proxy");
    }
    settings.emplace_back(name, reader.text_or_empty(*entry.value, Reader::Use::kSetting).value_or(""));
    check_placeholders(reader, *entry.value);
  }
  return settings;
}

Amounts read_task_size(Reader& reader, const Node& node) {
  require_amounts(reader, node);
  Amounts most = read_amounts(reader, node);
  for (const char* name : {"cpus", "mem"}) {
    if (const Node* amount = node.find(name); amount && most[name] == 0)
      reader.warn(*amount, std::string("0 refuses every task; leave '") + name + "' out for no bound");
  }
  return most;
}

std::vector<std::pair<std::string, Patterns>> read_required_labels(Reader& reader, const Node& node) {
  for (const Node::Entry& entry : node.entries) {
    const std::string word = words::lower(entry.value->text);
    if (!entry.value->quoted && (word == "true" || word == "yes" || word == "required" || word == "any")) {
      reader.warn(*entry.value, "the label must have the value " + words::quote(entry.value->text) +
                                    "; for any value, write \"?*\", or quote the word if it is meant");
    }
  }
  if (node.kind != Node::Kind::kList && node.kind != Node::Kind::kText)
    return read_label_patterns(reader, node);
  reader.fail(node, "'require_labels' takes labels with a pattern each, as in {owner: \"?*\"} for any value");
  return {};
}

}  // namespace

TaskRule read_task_rule(Reader& reader, const Node& node) {
  TaskRule rule;
  reader.fields(node, {{"max", reader.into(rule.max, read_task_size)},
                       {"max_run_time", reader.into(rule.max_run_time, read_ending_time)},
                       {"require_labels", reader.into(rule.require_labels, read_required_labels)},
                       {"set_labels", reader.into(rule.set_labels, read_settings, false)},
                       {"set_env", reader.into(rule.set_env, read_settings, true)}});
  return rule;
}

}  // namespace mpp::config
