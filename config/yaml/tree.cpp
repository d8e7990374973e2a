#include "config/yaml/tree.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "policy/text/words.h"

namespace mpp::config {
namespace {

constexpr std::size_t kMaxYamlWeight = 2'000'000;  // a value weighs one, and one more for each 32 bytes

// Between brackets yaml-cpp ends a value at any '?', and YAML does not. So the parser is given a control
// character in its place, which no file can hold.
constexpr char kHiddenQuestionMark = '\x1a';

std::string with_question_marks_hidden(std::string text) {
  const auto separates = [&](std::size_t at, std::string_view others) {
    return at >= text.size() || words::kSpace.find(text[at]) != std::string_view::npos ||
           others.find(text[at]) != std::string_view::npos;
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool starts_key = (at == 0 || separates(at - 1, "[{,")) && separates(at + 1, "");
    if (text[at] == '?' && !starts_key) text[at] = kHiddenQuestionMark;
  }
  return text;
}

// Builds from events, because yaml-cpp's own nodes hide repeated keys and forget how a null was spelt.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(Tree& tree, std::string_view text, const std::string& file)
      : tree_(tree), text_(text), file_(file) {}

  const Node* document = nullptr;
  YAML::Mark document_start;

  void OnDocumentStart(const YAML::Mark& mark) override { document_start = mark; }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // The mark of a missing value is that of whatever comes next, which may be a key.
    const std::string_view rest = text_.substr(std::min<std::size_t>(mark.pos, text_.size()));
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t\n,]}"));
    if (words::lower(word) == (expects_key() ? "null:" : "null")) {
      return OnScalar(mark, "?", anchor, std::string(word.substr(0, 4)));
    }
    Node& node = make(Node::Kind::kEmpty, mark);
    if (!open_.empty()) {
      const Node& owner = open_.back().key ? *open_.back().key : *open_.back().node;
      node.line = owner.line;
      node.column = owner.column;
    }
    finish(node, anchor, weight_ - 1);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const std::size_t before = weight_;
    Node& node = make(Node::Kind::kText, mark);
    weigh(mark, value.size() / 32);
    node.text = value;
    std::ranges::replace(node.text, kHiddenQuestionMark, '?');
    node.quoted = tag != "?";
    finish(node, anchor, before);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::Exception(mark, "an alias cannot stand inside its own anchor");
    weigh(mark, found->second.weight);
    const Node& node = *found->second.node;
    const bool spliced =
        node.kind == Node::Kind::kList && !open_.empty() && open_.back().node->kind == Node::Kind::kList;
    if (!spliced) return attach(node);
    for (const Node* item : node.items) attach(*item);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(Node::Kind::kList, mark, anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(Node::Kind::kMap, mark, anchor, style);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node* node;
    YAML::anchor_t anchor;
    std::size_t weight_before;
    const Node* key = nullptr;  // waiting for its value
    std::map<std::string_view, const Node*> keys = {};
    std::vector<const Node*> merged = {};
  };
  struct Anchored {
    const Node* node;
    std::size_t weight;
  };

  bool expects_key() const {
    return !open_.empty() && open_.back().node->kind == Node::Kind::kMap && !open_.back().key;
  }

  void fail(const Node& node, std::string message) {
    tree_.problems.push_back({file_, node.line, node.column, std::move(message)});
  }

  void weigh(const YAML::Mark& mark, std::size_t more) {
    weight_ += more;
    if (weight_ <= kMaxYamlWeight) return;
    throw YAML::Exception(mark, "the file has more than " + std::to_string(kMaxYamlWeight) +
                                    " values, counting an alias at each use");
  }

  Node& make(Node::Kind kind, const YAML::Mark& mark) {
    weigh(mark, 1);
    Node& node =
        tree_.nodes.emplace_back(Node{.kind = kind, .line = mark.line + 1, .column = mark.column + 1});
    if (!open_.empty()) node.name = open_.back().key ? open_.back().key->text : open_.back().node->name;
    return node;
  }

  void open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor, YAML::EmitterStyle::value style) {
    if (open_.size() == kMaxYamlDepth) {
      throw YAML::Exception(mark, "nested more than " + std::to_string(kMaxYamlDepth) + " deep");
    }
    Node& node = make(kind, mark);
    node.in_brackets = style == YAML::EmitterStyle::Flow;
    open_.push_back({&node, anchor, weight_ - 1});
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    // A mapping's own keys win over merged ones, and earlier merges over later ones.
    for (const Node* source : done.merged) {
      if (source->kind != Node::Kind::kMap) fail(*source, "'<<' takes a mapping, or a list of mappings");
      for (const Node::Entry& entry : source->entries) {
        if (done.keys.emplace(entry.key->text, entry.key).second) done.node->entries.push_back(entry);
      }
    }
    finish(*done.node, done.anchor, done.weight_before);
  }

  void finish(const Node& node, YAML::anchor_t anchor, std::size_t weight_before) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {&node, weight_ - weight_before};
    attach(node);
  }

  void attach(const Node& node) {
    if (open_.empty()) {
      document = &node;
    } else if (open_.back().node->kind == Node::Kind::kList) {
      open_.back().node->items.push_back(&node);
    } else if (expects_key()) {
      open_.back().key = &node;
    } else {
      add_entry(open_.back(), *std::exchange(open_.back().key, nullptr), node);
    }
  }

  void add_entry(Open& map, const Node& key, const Node& value) {
    if (key.kind != Node::Kind::kText) return fail(key, "a key must be text");
    if (const auto [first, fresh] = map.keys.emplace(key.text, &key); !fresh) {
      return fail(key, "repeated key " + words::quote(key.text) + "; the first is on line " +
                           std::to_string(first->second->line));
    }
    if (key.text != "<<" || key.quoted) return map.node->entries.push_back({&key, &value});
    map.merged = value.kind == Node::Kind::kList ? value.items : std::vector{&value};
  }

  Tree& tree_;
  std::string_view text_;
  const std::string& file_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Anchored> anchors_;
  std::size_t weight_ = 0;
};

// The parser's complaints, in terms of what the writer did.
std::string explain_parser_error(const YAML::Exception& error, std::string_view text) {
  const auto lines = words::split(text, '\n');
  const std::string_view line = lines[std::clamp<std::size_t>(error.mark.line, 0, lines.size() - 1)];
  const std::string& message = error.msg;
  if (message.starts_with(YAML::ErrorMsg::INVALID_ESCAPE) || message == YAML::ErrorMsg::INVALID_HEX) {
    return "a backslash in double quotes starts an escape; use single quotes";
  }
  if (message == YAML::ErrorMsg::END_OF_MAP_FLOW || message == YAML::ErrorMsg::END_OF_SEQ_FLOW ||
      message == YAML::ErrorMsg::FLOW_END) {
    return "a comma or a closing bracket is missing before this, or the brackets do not pair";
  }
  const bool layout = message == YAML::ErrorMsg::MAP_VALUE || message == YAML::ErrorMsg::BLOCK_ENTRY ||
                      message == YAML::ErrorMsg::END_OF_MAP || message == YAML::ErrorMsg::END_OF_SEQ;
  if (!layout) return message;
  if (line.find('\t') != std::string_view::npos) return "a tab where YAML takes only spaces";
  if (message == YAML::ErrorMsg::MAP_VALUE) {
    return "a key cannot stand here: check the indentation, and that the line before has its colon and a "
           "space "
           "after it; a value with ': ' in it needs quotes";
  }
  return "the indentation of this line does not fit that of the lines before; one of them is off";
}

}  // namespace

const Node* Node::find(std::string_view key) const {
  const auto found = std::ranges::find_if(entries, [&](const Entry& e) { return e.key->text == key; });
  return found == entries.end() ? nullptr : found->value;
}

Tree parse_tree(const std::string& text, const std::string& file) {
  Tree tree;
  TreeBuilder builder(tree, text, file);
  std::istringstream stream(with_question_marks_hidden(text));
  try {
    YAML::Parser parser(stream);
    const Node* root = &tree.nodes.emplace_back();
    // Empty documents do no harm. On a stray comma the parser yields them for ever, without moving.
    for (int previous = -1; parser.HandleNextDocument(builder); previous = builder.document_start.pos) {
      const YAML::Mark& start = builder.document_start;
      if (start.pos == previous) throw YAML::Exception(start, "a stray character");
      if (builder.document->kind == Node::Kind::kEmpty) continue;
      if (root->kind != Node::Kind::kEmpty) {
        throw YAML::Exception(start, text.compare(start.pos, 3, "---") == 0
                                         ? "a second document starts here, and the file must hold one"
                                         : "YAML takes this for a second document; check the indentation");
      }
      root = builder.document;
    }
    tree.root = root;
  } catch (const YAML::Exception& error) {
    tree.problems.push_back({file, std::max(error.mark.line, 0) + 1, std::max(error.mark.column, 0) + 1,
                             explain_parser_error(error, text)});
  }
  return tree;
}

}  // namespace mpp::config
