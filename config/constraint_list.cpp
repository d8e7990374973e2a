#include <array>

#include "config/sections.h"
#include "policy/analysis/doubts.h"
#include "policy/rules/foreign_constraints.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

// An app's ["rack", "LIKE", "r1"], or the mapping of a pod or a Metronome job. Empty for anything else.
MarathonConstraint marathon_parts(const Node& node) {
  MarathonConstraint parts = words::texts(node.items, &Node::text);
  for (const char* key : {"fieldName", "field", "attribute", "operator", "value", "parameter"}) {
    if (const Node* value = node.find(key)) parts.push_back(value->text);
  }
  return parts;
}

// For a list or mapping in another tool's form.
std::optional<std::string> translate_structure(const Node& node) {
  if (auto translation = translate_marathon(std::array{marathon_parts(node)})) return translation;
  std::vector<std::string> tests;
  for (const Node::Entry& entry : node.entries) {
    const std::string& name = entry.key->text;
    if (words::lower(name) == "any") return std::nullopt;
    // "rack: LIKE: r1" and "hostname: UNIQUE" are Marathon's text with a space after the colon.
    if (const std::string text = name + ':' + entry.value->text;
        is_marathon_operator(entry.value->text.substr(0, entry.value->text.find_first_of(": ")))) {
      return translate_constraints(text);
    }
    std::vector<std::string> values = {entry.value->text};
    for (const Node* item : entry.value->items) values.push_back(item->text);
    const std::string listed = words::join(values, ",");
    if (entry.value->kind == Node::Kind::kMap || listed.find_first_of(" =<>") != std::string::npos)
      return std::nullopt;
    if (listed.find(';') != std::string::npos) return translate_constraints(name + ':' + entry.value->text);
    tests.push_back(words::quote(equality_test(name, listed)));
  }
  if (tests.empty()) return std::nullopt;
  return "a constraint is a line of text, as in " + words::join(tests, " and ") + ", or 'any' with a list";
}

// Adds the alternatives of one entry of a constraint list, and their texts.
void read_alternatives(Reader& reader, const Node& node, Constraint& constraint,
                       std::vector<std::string>& texts) {
  if (const auto translation = translate_structure(node)) return reader.fail(node, *translation);
  if (node.kind == Node::Kind::kMap) {
    const auto any = [&](const Node& value) {
      for (const Node* item : reader.some(value)) {
        // Aliases could nest these deeper than any stack, and nesting would add nothing.
        if (item->find("any")) {
          reader.fail(*item, "'any' cannot stand inside 'any'; list all the tests in one");
        } else {
          read_alternatives(reader, *item, constraint, texts);
        }
      }
    };
    return reader.fields(node, {{"any", any, Reader::kRequired}});
  }
  const std::string text = reader.text(node);
  if (text.empty()) return;
  const auto& parsed = reader.expressions().condition(text);
  if (const auto* error = std::get_if<std::string>(&parsed)) {
    return reader.fail(node, "constraint " + words::quote(text) + ": " + *error);
  }
  constraint.any.push_back(std::get<Condition>(parsed));
  if (reader.first_visit(node)) reader.warn(node, condition_doubt(constraint.any.back(), text));
  texts.push_back(text);
}

// Between brackets YAML splits Spark's "zone:a,b" at the comma. Joins such items again.
std::optional<std::string> translate_split_text(const Node& list) {
  std::vector<std::string> parts;
  for (const Node* item : list.items) {
    if (item->kind != Node::Kind::kText || item->quoted ||
        item->text.find_first_of(" =<>~") != std::string::npos)
      return std::nullopt;
    // Without a value before its first colon, an item starts a test of its own.
    const bool starts_test = item->text.find(':') < item->text.find(';');
    if (!parts.empty()) parts.emplace_back(starts_test ? ";" : ",");
    parts.push_back(item->text);
  }
  return list.in_brackets && parts.size() > 1 ? translate_constraints(words::join(parts, "")) : std::nullopt;
}

}  // namespace

std::vector<Constraint> read_constraints(Reader& reader, const Node& node, bool of_agents) {
  std::optional<std::string> translation = translate_marathon(std::array{marathon_parts(node)});
  if (!translation) translation = translate_split_text(node);
  if (translation) {
    reader.fail(node, *translation);
    return {};
  }
  std::vector<Constraint> constraints;
  for (const Node* item : reader.list(node)) {
    Constraint& constraint = constraints.emplace_back(Constraint{.place = {item->line, item->column}});
    std::vector<std::string> texts;
    read_alternatives(reader, *item, constraint, texts);
    constraint.text =
        item->kind == Node::Kind::kMap ? "any: [" + words::join(texts) + ']' : words::join(texts);
    if (of_agents && mentions(constraint, Condition::Subject::kOffer)) {
      reader.fail(*item, "this list chooses agents, not offers; use total.NAME in place of offer.NAME");
    }
  }
  return constraints;
}

}  // namespace mpp::config
