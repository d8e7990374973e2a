// To find out whether `level > 3` and `level < 2` can both hold, a few sample values are tried: each value
// that the constraints name, the numbers just beside those, some other text, and no value at all. Any other
// value would pass and fail the same constraints as one of these.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "policy/analysis/warnings.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

using Alternatives = std::span<const Condition>;

struct Sample {
  std::optional<std::string> text;  // nothing for a subject that is missing
  std::optional<double> number;
  bool any_spelling = false;  // it stands for many texts, and a regular expression may match some
};

bool is_amount_subject(const Condition& condition) {
  return condition.subject == Condition::Subject::kOffer || condition.subject == Condition::Subject::kTotal;
}

std::vector<Sample> samples_for(const std::vector<Alternatives>& all) {
  const Condition& any = all.front().front();
  std::vector<Sample> samples = {{"\n", std::nullopt, true}};
  if (any.subject != Condition::Subject::kHostname && any.subject != Condition::Subject::kAgentId)
    samples.emplace_back();
  std::set<double> numbers = {0};
  for (const Alternatives alternatives : all) {
    for (const Condition& condition : alternatives) {
      for (const Condition::Value& value : condition.values) {
        if (value.number) numbers.insert(*value.number);
        if (!value.number && condition.test == Condition::Test::kEquals) samples.push_back({value.text});
      }
    }
  }
  for (const double number : numbers) {
    for (const double near : {std::nextafter(number, -HUGE_VAL), number, std::nextafter(number, HUGE_VAL)}) {
      samples.push_back({"", near, true});
    }
  }
  if (is_amount_subject(any))
    std::erase_if(samples, [](const Sample& sample) { return sample.number.value_or(-1) < 0; });
  return samples;
}

// `tests` come from `on_nameless_attribute`, so one made-up attribute serves every subject.
bool may_hold(const std::vector<Condition>& tests, const Sample& sample) {
  Attributes attributes;
  if (sample.text) {
    mesos::Attribute& attribute = *attributes.Add();
    attribute.set_type(sample.number ? mesos::Value::SCALAR : mesos::Value::TEXT);
    attribute.mutable_scalar()->set_value(sample.number.value_or(0));
    attribute.mutable_text()->set_value(*sample.text);
  }
  return std::ranges::any_of(tests, [&](const Condition& test) {
    return (sample.any_spelling && test.test == Condition::Test::kMatches) ||
           holds(test, {.attributes = &attributes});
  });
}

std::vector<Condition> on_nameless_attribute(Alternatives alternatives) {
  std::vector<Condition> tests(alternatives.begin(), alternatives.end());
  for (Condition& test : tests) {
    if (is_amount_subject(test) && test.test == Condition::Test::kExists) {
      test.test = Condition::Test::kGreater;
      test.values = {{"0", 0}};
    }
    test.subject = Condition::Subject::kAttribute;
    test.name.clear();
  }
  return tests;
}

bool are_opposite_regexes(Alternatives left, Alternatives right) {
  return left.size() == 1 && right.size() == 1 && left[0].regex && right[0].regex &&
         left[0].negated != right[0].negated && left[0].values[0].text == right[0].values[0].text;
}

bool can_hold_together(const std::vector<const Constraint*>& constraints, const Condition& more) {
  std::vector<Alternatives> all = {{&more, 1}};
  for (const Constraint* constraint : constraints) all.emplace_back(constraint->any);
  // Each sample is compared with every value, so long lists of them get the benefit of the doubt.
  constexpr std::size_t kMostValues = 256;
  std::size_t values = 0;
  for (const Alternatives alternatives : all) {
    for (const Condition& condition : alternatives) values += 1 + condition.values.size();
  }
  if (values > kMostValues) return true;
  std::vector<std::vector<Condition>> tests;
  for (const Alternatives alternatives : all) {
    if (are_opposite_regexes(all.front(), alternatives)) return false;
    tests.push_back(on_nameless_attribute(alternatives));
  }
  const std::vector<Sample> samples = samples_for(all);
  return std::ranges::any_of(samples, [&](const Sample& sample) {
    return std::ranges::all_of(tests, [&](const auto& test) { return may_hold(test, sample); });
  });
}

using SubjectKey = std::pair<Condition::Subject, std::string>;

SubjectKey subject_key(const Condition& condition) { return {condition.subject, condition.name}; }

bool has_one_subject(const Constraint& constraint) {
  return std::ranges::all_of(constraint.any, [&](const Condition& each) {
    return subject_key(each) == subject_key(constraint.any.front());
  });
}

Warning contradiction_warning(const Constraint& constraint, const std::set<const Constraint*>& others) {
  std::vector<std::string> named;
  const auto is_membership = [](const Condition& condition) {
    return condition.subject == Condition::Subject::kAttribute &&
           condition.test != Condition::Test::kExists && !condition.negated;
  };
  bool all_are_positive = is_membership(constraint.any.front());
  for (const Constraint* other : others) {
    named.push_back(words::quote(other->text) + " on " + to_text(other->place));
    all_are_positive = all_are_positive && is_membership(other->any.front());
  }
  if (named.empty()) return {constraint.place, words::quote(constraint.text) + " can never hold"};
  return {constraint.place,
          words::quote(constraint.text) + " contradicts " + words::join(named, " and ") +
              (all_are_positive ? ", unless an agent has several values; for either one, use 'in' or 'any'"
                                : ": no agent can pass")};
}

}  // namespace

std::vector<Warning> find_contradictions(std::span<const Constraint> constraints) {
  constexpr std::size_t kMostPerSubject = 32;  // keeps the work linear in the size of the list
  std::map<SubjectKey, std::vector<const Constraint*>> settled;
  std::vector<Warning> warnings;
  // One that spans several subjects is tried last, against all the others.
  for (const bool single : {true, false}) {
    for (const Constraint& constraint : constraints) {
      if (has_one_subject(constraint) != single) continue;
      std::set<const Constraint*> others;
      const bool possible = std::ranges::any_of(constraint.any, [&](const Condition& condition) {
        const auto& before = settled[subject_key(condition)];
        if (can_hold_together(before, condition)) return true;
        if (can_hold_together({}, condition)) others.insert(before.begin(), before.end());
        return false;
      });
      auto& same_subject = settled[subject_key(constraint.any.front())];
      if (!possible) {
        warnings.push_back(contradiction_warning(constraint, others));
      } else if (single && same_subject.size() < kMostPerSubject) {
        same_subject.push_back(&constraint);
      }
    }
  }
  return warnings;
}

}  // namespace mpp
