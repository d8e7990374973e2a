#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "config/problem.h"
#include "config/yaml/expressions.h"
#include "config/yaml/slips.h"
#include "config/yaml/tree.h"
#include "policy/mesos/amounts.h"

namespace mpp::config {

// Reads typed values from one YAML file and collects what is wrong. After a problem each function
// gives an empty value, so that a loader goes on and finds the other problems too.
class Reader {
 public:
  struct Field {
    std::string_view key;
    std::function<void(const Node&)> read;
    bool required = false;
  };
  static constexpr bool kRequired = true;
  // What a text is for, which decides what is odd in it.
  enum class Use {
    kName,        // it is compared or passed on as it is
    kRoleTarget,  // the same, after its placeholders are filled in
    kSetting,     // any text, with placeholders
    kProse,       // any text, for people
  };

  Reader(std::string_view bytes, std::string file);
  Reader(Reader&&) = delete;

  // Null, with a problem, if the file cannot be parsed or is empty. With `comments_will_do`, a file
  // of comments is an empty mapping.
  [[nodiscard]] const Node* root(bool comments_will_do = false);

  void fail(const Node& node, std::string message);
  [[nodiscard]] std::size_t problem_count() const { return problems_.size(); }
  // The value loads, and may not mean what its writer thinks. Only a value's first warning is kept.
  void warn(const Node& node, const std::optional<std::string>& message);
  // False when an alias leads to the node again, so that a costly look at it is taken once.
  [[nodiscard]] bool first_visit(const Node& node) { return visited_.insert(&node).second; }
  [[nodiscard]] Expressions& expressions() { return expressions_; }

  template <typename T>
  [[nodiscard]] Loaded<T> finish(T value) {
    if (problems_.empty()) return {.value = std::move(value), .warnings = warnings()};
    return {.problems = sorted_problems()};
  }

  // A mapping with these keys and no others, except those that start with `ignored_prefix`. They are
  // read in the order given.
  void fields(const Node& node, const std::vector<Field>& fields, std::string_view ignored_prefix = {});
  // Makes the `read` of a field whose value is `read(reader, node, extra...)`.
  template <typename T, typename Read, typename... Extra>
  [[nodiscard]] auto into(T& target, Read read, Extra... extra) {
    return [=, this, &target](const Node& node) { target = std::invoke(read, *this, node, extra...); };
  }
  // A mapping whose keys are the writer's.
  [[nodiscard]] std::span<const Node::Entry> entries(const Node& node);
  // A list, or one value that stands for a list of one.
  [[nodiscard]] std::vector<const Node*> list(const Node& node);
  // The same, with at least one entry.
  [[nodiscard]] std::vector<const Node*> some(const Node& node);
  // These two also refuse `key: a, b`, which is one value to YAML and two to most writers.
  [[nodiscard]] std::vector<const Node*> values(const Node& node) { return list(unjoined(node)); }
  [[nodiscard]] std::vector<const Node*> some_values(const Node& node) { return some(unjoined(node)); }

  [[nodiscard]] std::optional<std::string> text_or_empty(const Node& node, Use use = Use::kName);
  // Never empty, unless there is a problem.
  [[nodiscard]] std::string text(const Node& node, Use use = Use::kName);
  [[nodiscard]] std::string choice(const Node& node, const std::vector<std::string>& choices);
  [[nodiscard]] bool flag(const Node& node);
  [[nodiscard]] std::size_t whole(const Node& node, std::size_t least, std::size_t most);
  // Zero or more, in thousandths.
  [[nodiscard]] Milli amount(const Node& node);
  [[nodiscard]] std::string role(const Node& node);
  [[nodiscard]] std::vector<std::string> roles(const Node& node);
  // A name that `taken` does not hold yet.
  [[nodiscard]] std::string unique_name(const Node& node, std::set<std::string>& taken);

  // For a `parse(text, extra...)` that gives a value, or what is wrong with the text.
  template <typename T, typename... Parameters, typename... Extra>
  [[nodiscard]] std::optional<T> parsed(const Node& node,
                                        std::variant<T, std::string> (*parse)(std::string_view,
                                                                              Parameters...),
                                        const Extra&... extra) {
    const std::string written = text(node, Use::kProse);  // a warning might quote a password
    if (written.empty()) return std::nullopt;
    auto result = parse(written, extra...);
    if (result.index() == 0) return std::move(std::get<0>(result));
    fail(node, std::move(std::get<1>(result)));
    return std::nullopt;
  }

 private:
  bool expect(const Node& node, Node::Kind kind);
  const Node& unjoined(const Node& node);
  void unknown_key(const Node& map, const Node::Entry& entry, const std::vector<std::string>& known);
  void review_text(const Node& node, Use use);
  std::vector<Problem> sorted_problems();
  [[nodiscard]] std::vector<Problem> warnings() const;

  std::string file_;
  bool blank_ = false;
  Tree tree_;
  std::set<int> slipped_lines_;
  std::map<std::pair<int, int>, Suspicion> suspicions_;
  std::vector<Problem> problems_;
  std::map<std::pair<int, int>, Problem> warnings_;  // by the value's line and column
  std::set<const Node*> visited_;
  Expressions expressions_;
};

}  // namespace mpp::config
