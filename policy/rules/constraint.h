#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "policy/mesos/agent_facts.h"
#include "policy/rules/place.h"

namespace re2 {
class RE2;
}

namespace mpp {

// One comparison, such as `rack in (r1, r2)`.
struct Condition {
  enum class Subject { kAttribute, kHostname, kAgentId, kRegion, kZone, kOffer, kTotal };
  enum class Test { kExists, kEquals, kMatches, kLess, kAtMost, kAtLeast, kGreater };
  struct Value {
    std::string text;
    std::optional<double> number;  // if the text reads as one
  };

  Subject subject = Subject::kAttribute;
  std::string name;  // of the attribute or resource
  Test test = Test::kExists;
  bool negated = false;                   // `!=`, `not in`, `!~` and `missing`
  std::vector<Value> values;              // several for `in`; the pattern for kMatches
  std::shared_ptr<const re2::RE2> regex;  // for kMatches, compiled with RE2's default options

  [[nodiscard]] bool is_amount() const { return subject == Subject::kOffer || subject == Subject::kTotal; }
};

// An entry of a constraint list. It holds when one of its conditions does.
struct Constraint {
  std::vector<Condition> any;
  std::string text;  // as written
  Place place = {};
};

// The condition, or what is wrong with the text.
[[nodiscard]] std::variant<Condition, std::string> parse_condition(std::string_view text);

// Without an offer in `agent`, a condition on `offer.NAME` holds. Without totals, one on
// `total.NAME` fails, negated or not. A resource that is absent has the amount zero.
[[nodiscard]] bool holds(const Condition& condition, const AgentFacts& agent);
[[nodiscard]] bool holds(const Constraint& constraint, const AgentFacts& agent);
// Null if all hold.
[[nodiscard]] const Constraint* first_failure(std::span<const Constraint> constraints,
                                              const AgentFacts& agent);

// The subject as a constraint spells it: "rack", "agent.hostname", "total.mem".
[[nodiscard]] std::string subject_text(const Condition& condition);
// As an agent's --attributes would spell the value.
[[nodiscard]] std::string attribute_text(const mesos::Attribute& attribute);
// What the agent has for the subject, as text: one entry for each attribute of that name, none if
// it has nothing.
[[nodiscard]] std::vector<std::string> actual_values(const Condition& condition, const AgentFacts& agent);
// The same for people, over all of a constraint's subjects: "rack is r3, ssd is missing".
[[nodiscard]] std::string actual_text(const Constraint& constraint, const AgentFacts& agent);

[[nodiscard]] bool mentions(const Constraint& constraint, Condition::Subject subject);
[[nodiscard]] bool mentions(std::span<const Constraint> constraints, Condition::Subject subject);

}  // namespace mpp
