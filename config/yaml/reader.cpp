#include "config/yaml/reader.h"

#include <algorithm>
#include <tuple>

#include "config/file.h"
#include "policy/analysis/doubts.h"
#include "policy/mesos/roles.h"
#include "policy/text/by_name.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

bool is_control_character(unsigned char c) { return (c < 0x20 && c != '\t' && c != '\n') || c == 0x7f; }

std::string name_of_node(const Node& node) {
  return node.name.empty() ? "the file" : words::quote(node.name);
}

constexpr const char* kSplitAdvice =
    "inside brackets YAML splits a value at a comma, so quote the whole of it";

// A key with no value between braces is most often the rest of the value before it.
bool looks_split(const Node& map, const Node::Entry& entry) {
  return map.in_brackets && entry.value->kind == Node::Kind::kEmpty && entry.key != map.entries.front().key;
}

}  // namespace

Reader::Reader(std::string_view bytes, std::string file) : file_(std::move(file)) {
  const std::string content = plain_text(bytes);
  blank_ = words::trim(content).empty();
  // yaml-cpp takes some of these for the end of the file, or for a sign of another encoding.
  const auto control = std::ranges::find_if(content, is_control_character);
  if (control != content.end()) {
    problems_.push_back(
        problem_at(file_, content, control - content.begin(),
                   "a control character, " + words::quote({&*control, 1}) + "; the file must be UTF-8 text"));
    return;
  }
  Slips slips = find_slips(content, file_);
  problems_ = std::move(slips.problems);
  suspicions_ = std::move(slips.suspicions);
  if (slips.fatal) return;
  for (const Problem& slip : problems_) slipped_lines_.insert(slip.line);
  tree_ = parse_tree(content, file_);
  if (!tree_.root) {
    Problem& complaint = tree_.problems.back();
    if (!problems_.empty() && problems_.front().line <= complaint.line) return;  // it follows from the slip
    const std::pair place(complaint.line, complaint.column);
    for (auto cause = suspicions_.lower_bound({place.first - 1, 0});
         cause != suspicions_.end() && cause->first < place; ++cause) {
      if (cause->first.first < place.first && cause->second.kind != Suspicion::Kind::kOddKey) continue;
      complaint = cause->second.problem;
      break;
    }
  }
  problems_.insert(problems_.end(), tree_.problems.begin(), tree_.problems.end());
}

const Node* Reader::root(bool comments_will_do) {
  if (!tree_.root || tree_.root->kind != Node::Kind::kEmpty) return tree_.root;
  if (comments_will_do && !blank_) return &tree_.nodes.emplace_back(Node{.kind = Node::Kind::kMap});
  fail(*tree_.root, blank_ ? "the file is empty" : "the file is empty but for comments");
  return nullptr;
}

void Reader::fail(const Node& node, std::string message) {
  // A mapping starts where its first key does, and what is wrong with the key is told once it is read.
  const Suspicion* suspicion = find_in(suspicions_, std::pair(node.line, node.column));
  if (suspicion && (node.kind == Node::Kind::kText || suspicion->kind == Suspicion::Kind::kCutShort) &&
      slipped_lines_.insert(node.line).second) {
    return problems_.push_back(suspicion->problem);
  }
  problems_.push_back(
      {file_, slipped_lines_.contains(node.line) ? -1 : node.line, node.column, std::move(message)});
}

void Reader::warn(const Node& node, const std::optional<std::string>& message) {
  if (message) warnings_.insert({{node.line, node.column}, {file_, node.line, node.column, *message}});
}

std::vector<Problem> Reader::warnings() const {
  std::vector<Problem> all;
  for (const auto& [place, warning] : warnings_) all.push_back(warning);
  return all;
}

std::vector<Problem> Reader::sorted_problems() {
  // Those on a line with a slip follow from it. An aliased value gives the same one at each use.
  std::set<std::tuple<int, int, std::string>> seen;
  std::vector<Problem> problems;
  for (const Problem& problem : problems_) {
    if (problem.line > 0 && seen.emplace(problem.line, problem.column, problem.message).second) {
      problems.push_back(problem);
    }
  }
  std::ranges::stable_sort(problems, {}, [](const Problem& one) { return std::pair(one.line, one.column); });
  return problems;
}

bool Reader::expect(const Node& node, Node::Kind kind) {
  if (node.kind == kind) return true;
  const std::string wanted = kind == Node::Kind::kMap ? "keys with values" : "one value";
  if (node.kind == Node::Kind::kEmpty) {
    fail(node,
         name_of_node(node) + " has no value; check the indentation of what follows, or leave the key out");
  } else if (node.kind == Node::Kind::kText) {
    const bool glued = node.text.find(':') != std::string::npos && !node.quoted;
    fail(node, name_of_node(node) + " takes " + wanted + ", not text" +
                   (glued ? "; a colon needs a space after it" : ""));
  } else if (node.kind == Node::Kind::kList) {
    const std::string first = node.items.empty() ? "" : node.items.front()->text;
    const bool as_for_docker = kind == Node::Kind::kMap && first.find('=') != std::string::npos;
    fail(node, name_of_node(node) + " takes " + wanted + ", not a list" +
                   (as_for_docker ? "; write NAME: VALUE in place of NAME=VALUE" : ""));
  } else {
    fail(node, name_of_node(node) + " takes " + wanted +
                   ", not a mapping; quote a value that starts with '{' or holds ': '");
  }
  return false;
}

void Reader::unknown_key(const Node& map, const Node::Entry& entry, const std::vector<std::string>& known) {
  const std::string& key = entry.key->text;
  // What follows a colon is a value, and may be a secret.
  if (const std::size_t colon = key.find(':'); colon != std::string::npos) {
    return fail(*entry.key,
                "a space is missing after the colon of " + words::quote(key.substr(0, colon + 1)));
  }
  std::string hint = did_you_mean(key, known);
  if (looks_split(map, entry)) hint = std::string("; ") + kSplitAdvice;
  if (hint.empty()) hint = "; the keys here are " + words::join(known);
  fail(*entry.key, "unknown key " + words::quote(key) + hint);
}

void Reader::fields(const Node& node, const std::vector<Field>& fields, std::string_view ignored_prefix) {
  if (!expect(node, Node::Kind::kMap)) return;
  std::set<std::string, std::less<>> misspelt;
  for (const Node::Entry& entry : node.entries) {
    if (!ignored_prefix.empty() && entry.key->text.starts_with(ignored_prefix)) continue;
    if (std::ranges::count(fields, entry.key->text, &Field::key) > 0) continue;
    const std::vector<std::string> known = words::texts(fields, &Field::key);
    unknown_key(node, entry, known);
    misspelt.insert(nearest(entry.key->text, known).value_or(""));
  }
  for (const Field& field : fields) {
    if (const Node* value = node.find(field.key)) {
      field.read(*value);
    } else if (field.required && !misspelt.contains(field.key)) {
      fail(node, "the key " + words::quote(field.key) + " is missing");
    }
  }
}

std::span<const Node::Entry> Reader::entries(const Node& node) {
  if (!expect(node, Node::Kind::kMap)) return {};
  for (const Node::Entry& entry : node.entries) {
    if (!looks_split(node, entry)) continue;
    fail(*entry.key, words::quote(entry.key->text) + " has no value; " + kSplitAdvice);
    return {};
  }
  return node.entries;
}

std::vector<const Node*> Reader::list(const Node& node) {
  if (node.kind == Node::Kind::kList) return node.items;
  if (node.kind != Node::Kind::kEmpty) return {&node};
  expect(node, Node::Kind::kList);
  return {};
}

std::vector<const Node*> Reader::some(const Node& node) {
  if (node.kind == Node::Kind::kList && node.items.empty()) {
    fail(node, name_of_node(node) + " needs at least one entry");
  }
  return list(node);
}

const Node& Reader::unjoined(const Node& node) {
  if (node.kind == Node::Kind::kText && !node.quoted && node.text.find(", ") != std::string::npos) {
    fail(node,
         "a comma makes a list only in brackets; write [" + node.text + "], or quote it if it is one value");
    slipped_lines_.insert(node.line);
  }
  return node;
}

void Reader::review_text(const Node& node, Use use) {
  if (!node.quoted && (words::lower(node.text) == "null" || node.text == "None")) {
    warn(node, node.text + " is read as the text " + words::quote(node.text) +
                   "; leave the key out for no value, or quote the word if it is meant");
  }
  if (use == Use::kProse) return;
  if (const Suspicion* suspicion = find_in(suspicions_, std::pair(node.line, node.column))) {
    if (suspicion->kind == Suspicion::Kind::kMistyped && use != Use::kSetting) return fail(node, "");
    if (suspicion->kind == Suspicion::Kind::kMistyped || suspicion->kind == Suspicion::Kind::kMisread)
      warnings_.insert({{node.line, node.column}, suspicion->problem});
  }
  warn(node, template_doubt(node.text, use != Use::kName));
  if (use != Use::kSetting || node.text.find('<') != std::string::npos)
    warn(node, printed_value_doubt(node.text));
}

std::optional<std::string> Reader::text_or_empty(const Node& node, Use use) {
  if (!expect(node, Node::Kind::kText)) return std::nullopt;
  if (!words::is_utf8(node.text)) {
    fail(node, "this value is not UTF-8; save the file in that encoding");
  } else if (std::ranges::any_of(node.text, is_control_character)) {
    fail(node, "a backslash in double quotes made a control character; use single quotes");
  } else {
    review_text(node, use);
    // A `|` or `>` value ends with a newline that its writer does not mean.
    return node.text.substr(0, node.text.find_last_not_of('\n') + 1);
  }
  return std::nullopt;
}

std::string Reader::text(const Node& node, Use use) {
  const auto value = text_or_empty(node, use);
  if (value && value->empty()) fail(node, name_of_node(node) + " cannot be empty");
  return value.value_or("");
}

std::string Reader::choice(const Node& node, const std::vector<std::string>& choices) {
  std::string value = text(node);
  if (value.empty() || std::ranges::find(choices, value) != choices.end()) return value;
  fail(node, name_of_node(node) + (choices.size() > 2 ? " must be one of " : " must be ") +
                 words::join(choices, choices.size() > 2 ? ", " : " or ") + ", not " + words::quote(value) +
                 did_you_mean(value, choices));
  return "";
}

bool Reader::flag(const Node& node) {
  const std::string value = words::lower(node.text);
  return (value == "true" || value == "false" ? value : choice(node, {"true", "false"})) == "true";
}

std::size_t Reader::whole(const Node& node, std::size_t least, std::size_t most) {
  const std::string value = text(node);
  const auto number = words::integer<std::size_t>(value);
  if (number && *number >= least && *number <= most) return *number;
  if (!value.empty()) {
    fail(node, name_of_node(node) + " must be a whole number from " + std::to_string(least) + " to " +
                   std::to_string(most) + ", not " + words::quote(value));
  }
  return least;
}

Milli Reader::amount(const Node& node) {
  const std::string value = text(node);
  const auto number = words::number(value);
  if (number && *number >= 0 && from_milli(to_milli(*number)) == *number) return to_milli(*number);
  if (number) {
    fail(node, words::quote(value) + " is no amount: one is from 0 to 10^12, with at most three decimals");
  } else if (!value.empty()) {
    fail(node, words::quote(value) +
                   " is not a number; amounts have no unit or separator, and mem and disk are in MB");
  }
  return 0;
}

std::string Reader::role(const Node& node) {
  std::string value = text(node);
  auto error = role_error(value);
  if (value != kDefaultRole && value.find('*') != std::string::npos)
    error = "this takes a role's name, not a glob";
  if (value.find(',') != std::string::npos)
    warn(node, words::quote(value) + " is one role, comma included; name each role by itself");
  if (!error) return value;
  if (!value.empty()) fail(node, "invalid role " + words::quote(value) + ": " + *error);
  return "";
}

std::vector<std::string> Reader::roles(const Node& node) {
  return words::texts(values(node), [this](const Node* item) { return role(*item); });
}

std::string Reader::unique_name(const Node& node, std::set<std::string>& taken) {
  std::string name = text(node);
  if (words::printable(name) != name) fail(node, "a name must be one line of text");
  if (!name.empty() && !taken.insert(name).second)
    fail(node, "the name " + words::quote(name) + " is already taken");
  return name;
}

}  // namespace mpp::config
