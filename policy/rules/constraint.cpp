#include "policy/rules/constraint.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "policy/text/words.h"

namespace mpp {
namespace {

std::string spell_number(double number) {
  char digits[400];  // the longest double, without an exponent
  return {digits, std::to_chars(digits, std::end(digits), number, std::chars_format::fixed).ptr};
}

// The `passes` overloads apply the test without its negation.
bool passes(const Condition& condition, double number) {
  const auto& values = condition.values;
  switch (condition.test) {
    case Condition::Test::kExists:
      return true;
    case Condition::Test::kEquals:
      return std::ranges::any_of(values, [&](const auto& value) { return value.number == number; });
    case Condition::Test::kMatches:
      return RE2::FullMatch(spell_number(number), *condition.regex);
    case Condition::Test::kLess:
      return number < *values.front().number;
    case Condition::Test::kAtMost:
      return number <= *values.front().number;
    case Condition::Test::kAtLeast:
      return number >= *values.front().number;
    case Condition::Test::kGreater:
      return number > *values.front().number;
  }
  return false;
}

bool passes(const Condition& condition, std::string_view text) {
  if (condition.test == Condition::Test::kExists) return true;
  if (condition.test == Condition::Test::kMatches) {
    return RE2::FullMatch(re2::StringPiece(text.data(), text.size()), *condition.regex);
  }
  bool numeric = false;
  for (const Condition::Value& value : condition.values) {
    if (condition.test == Condition::Test::kEquals && value.text == text) return true;
    numeric = numeric || value.number;
  }
  const auto number = numeric ? words::number(text) : std::nullopt;
  return number && passes(condition, *number);
}

bool passes(const Condition& condition, const mesos::Value::Range& range) {
  return std::ranges::any_of(condition.values, [&](const Condition::Value& value) {
    return value.number && *value.number == std::floor(*value.number) &&
           *value.number >= static_cast<double>(range.begin()) &&
           *value.number <= static_cast<double>(range.end());
  });
}

bool passes(const Condition& condition, const mesos::Attribute& attribute) {
  if (condition.test == Condition::Test::kExists) return true;
  const auto one_of = [&](const auto& members) {
    return std::ranges::any_of(members, [&](const auto& one) { return passes(condition, one); });
  };
  switch (attribute.type()) {
    case mesos::Value::TEXT:
      return passes(condition, attribute.text().value());
    case mesos::Value::SCALAR:
      return passes(condition, attribute.scalar().value());
    case mesos::Value::RANGES:
      return condition.test == Condition::Test::kEquals && one_of(attribute.ranges().range());
    case mesos::Value::SET:
      return (condition.test == Condition::Test::kEquals || condition.test == Condition::Test::kMatches) &&
             one_of(attribute.set().item());
  }
  return false;
}

// Nothing while it is unknown.
std::optional<Milli> subject_amount(const Condition& condition, const AgentFacts& agent) {
  if (condition.subject == Condition::Subject::kTotal) {
    return agent.totals ? std::optional(amount_in(*agent.totals, condition.name)) : std::nullopt;
  }
  if (!agent.offered) return std::nullopt;
  Milli sum = 0;
  for (const mesos::Resource& resource : *agent.offered) {
    if (resource.name() == condition.name) sum += size_of(resource);
  }
  return sum;
}

// For the subjects that start with "agent.".
std::optional<std::string_view> subject_fact(const Condition& condition, const AgentFacts& agent) {
  if (condition.subject == Condition::Subject::kHostname) return agent.hostname;
  if (condition.subject == Condition::Subject::kAgentId) return agent.id;
  if (!agent.domain || !agent.domain->has_fault_domain()) return std::nullopt;
  const auto& domain = agent.domain->fault_domain();
  return condition.subject == Condition::Subject::kRegion ? domain.region().name() : domain.zone().name();
}

}  // namespace

bool holds(const Condition& condition, const AgentFacts& agent) {
  bool positive = false;
  if (condition.subject == Condition::Subject::kAttribute) {
    positive = std::ranges::any_of(*agent.attributes, [&](const auto& attribute) {
      return attribute.name() == condition.name && passes(condition, attribute);
    });
  } else if (condition.is_amount()) {
    const auto amount = subject_amount(condition, agent);
    if (!amount) return condition.subject == Condition::Subject::kOffer;
    positive =
        condition.test == Condition::Test::kExists ? *amount > 0 : passes(condition, from_milli(*amount));
  } else {
    const auto fact = subject_fact(condition, agent);
    positive = fact && passes(condition, *fact);
  }
  return positive != condition.negated;
}

bool holds(const Constraint& constraint, const AgentFacts& agent) {
  return std::ranges::any_of(constraint.any,
                             [&](const Condition& condition) { return holds(condition, agent); });
}

const Constraint* first_failure(std::span<const Constraint> constraints, const AgentFacts& agent) {
  for (const Constraint& constraint : constraints) {
    if (!holds(constraint, agent)) return &constraint;
  }
  return nullptr;
}

std::string attribute_text(const mesos::Attribute& attribute) {
  if (attribute.type() == mesos::Value::TEXT) return attribute.text().value();
  if (attribute.type() == mesos::Value::SCALAR) return spell_number(attribute.scalar().value());
  std::vector<std::string> members(attribute.set().item().begin(), attribute.set().item().end());
  if (attribute.type() == mesos::Value::SET) return '{' + words::join(members, ",") + '}';
  for (const mesos::Value::Range& range : attribute.ranges().range()) {
    members.push_back(std::to_string(range.begin()) + '-' + std::to_string(range.end()));
  }
  return '[' + words::join(members, ",") + ']';
}

std::vector<std::string> actual_values(const Condition& condition, const AgentFacts& agent) {
  std::vector<std::string> values;
  if (condition.subject == Condition::Subject::kAttribute) {
    for (const mesos::Attribute& attribute : *agent.attributes) {
      if (attribute.name() == condition.name) values.push_back(attribute_text(attribute));
    }
  } else if (condition.is_amount()) {
    if (const auto amount = subject_amount(condition, agent)) values.push_back(milli_text(*amount));
  } else if (const auto fact = subject_fact(condition, agent)) {
    values.emplace_back(*fact);
  }
  return values;
}

std::string actual_text(const Constraint& constraint, const AgentFacts& agent) {
  std::vector<std::string> parts;
  for (const Condition& condition : constraint.any) {
    const std::vector<std::string> values = actual_values(condition, agent);
    std::string part = subject_text(condition) + " is " + words::join(values, " and ");
    if (values.empty()) part += condition.is_amount() ? "unknown" : "missing";
    if (std::ranges::find(parts, part) == parts.end()) parts.push_back(std::move(part));
  }
  return words::printable(words::join(parts));
}

bool mentions(const Constraint& constraint, Condition::Subject subject) {
  return std::ranges::any_of(constraint.any,
                             [&](const Condition& condition) { return condition.subject == subject; });
}

bool mentions(std::span<const Constraint> constraints, Condition::Subject subject) {
  return std::ranges::any_of(constraints,
                             [&](const Constraint& constraint) { return mentions(constraint, subject); });
}

}  // namespace mpp
