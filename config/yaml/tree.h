#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "config/problem.h"

namespace mpp::config {

inline constexpr std::size_t kMaxYamlDepth = 32;

// A YAML value. Scalars are text as typed, aliases and `<<` are resolved, and keys are distinct texts.
// An alias of a list inside a list stands for its items.
struct Node {
  enum class Kind { kEmpty, kText, kList, kMap };
  struct Entry {
    const Node* key;
    const Node* value;
  };

  Kind kind = Kind::kEmpty;
  int line = 1;
  int column = 1;
  std::string text;
  bool quoted = false;
  bool in_brackets = false;  // a list or mapping in flow style
  std::vector<const Node*> items;
  std::vector<Entry> entries;
  std::string_view name;  // of the key that it stands under, for messages

  // Null if it is no mapping or has no such key.
  [[nodiscard]] const Node* find(std::string_view key) const;
};

struct Tree {
  std::deque<Node> nodes;
  const Node* root = nullptr;  // null if the text cannot be parsed
  std::vector<Problem> problems;
};

// Takes `plain_text`. Depth and size are bounded, with aliases counted at each use.
[[nodiscard]] Tree parse_tree(const std::string& text, const std::string& file);

}  // namespace mpp::config
