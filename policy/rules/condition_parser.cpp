// The grammar of a condition: SUBJECT (exists | missing | [not] in (VALUE, ...) | OPERATOR VALUE).

#include <array>

#include "policy/rules/constraint.h"
#include "policy/rules/foreign_constraints.h"
#include "policy/rules/pattern.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

struct ConditionOperator {
  std::string_view text;
  Condition::Test test;
  bool negated = false;
};

// One that starts another comes after it.
constexpr ConditionOperator kConditionOperators[] = {
    {"==", Condition::Test::kEquals},  {"!=", Condition::Test::kEquals, true},
    {"=~", Condition::Test::kMatches}, {"!~", Condition::Test::kMatches, true},
    {"<=", Condition::Test::kAtMost},  {">=", Condition::Test::kAtLeast},
    {"<", Condition::Test::kLess},     {">", Condition::Test::kGreater},
    {"=", Condition::Test::kEquals},
};

struct AgentSubject {
  std::string_view text;
  Condition::Subject subject;
};

constexpr AgentSubject kAgentSubjects[] = {{"agent.hostname", Condition::Subject::kHostname},
                                           {"agent.id", Condition::Subject::kAgentId},
                                           {"agent.region", Condition::Subject::kRegion},
                                           {"agent.zone", Condition::Subject::kZone}};

constexpr std::string_view kEndsSubject = " \t\r\n=!<>~(),\"'";
constexpr std::string_view kEndsValue = " \t\r\n(),\"'";

// Each step returns false once it has set the error.
class ConditionParser {
 public:
  explicit ConditionParser(std::string_view text) : rest_(words::trim(text)) {}

  std::variant<Condition, std::string> parse() {
    if (subject() && test() && end() && numbers()) return std::move(condition_);
    return std::move(error_);
  }

 private:
  struct Token {
    std::string_view text;
    bool quoted = false;
  };

  bool fail(std::string message) {
    error_ = std::move(message);
    return false;
  }

  void skip(std::size_t size) { rest_ = words::trim(rest_.substr(size)); }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    skip(text.size());
    return true;
  }

  bool token(std::string_view ends, Token& token) {
    token.quoted = rest_.starts_with('"') || rest_.starts_with('\'');
    if (token.quoted) {
      const std::size_t close = rest_.find(rest_.front(), 1);
      if (close == std::string_view::npos) return fail("a quote is not closed");
      token.text = rest_.substr(1, close - 1);
      skip(close + 1);
      return true;
    }
    token.text = rest_.substr(0, rest_.find_first_of(ends));
    for (const std::string_view smart : {"“", "”", "‘", "’", "„"}) {
      if (token.text.find(smart) == std::string_view::npos) continue;
      return fail(std::string(smart) + " is a smart quote; use a straight one (\" or ')");
    }
    skip(token.text.size());
    return true;
  }

  bool subject() {
    Token name;
    if (!token(kEndsSubject, name)) return false;
    if (name.text.empty()) return fail("it must start with an attribute's name, as in 'rack == r1'");
    condition_.name = name.text;
    if (name.quoted) return true;
    if (name.text.starts_with("offer.") || name.text.starts_with("total.")) {
      condition_.subject = name.text[0] == 'o' ? Condition::Subject::kOffer : Condition::Subject::kTotal;
      condition_.name = name.text.substr(name.text.find('.') + 1);
      return !condition_.name.empty() || fail("a resource's name must follow " + words::quote(name.text));
    }
    if (!name.text.starts_with("agent.")) return true;
    std::vector<std::string> known;
    for (const AgentSubject& candidate : kAgentSubjects) {
      known.emplace_back(candidate.text);
      if (candidate.text != name.text) continue;
      condition_.subject = candidate.subject;
      condition_.name.clear();
      return true;
    }
    const std::string hint = did_you_mean(name.text, known);
    return fail(
        "unknown subject " + words::quote(name.text) +
        (hint.empty() ? "; there are " + words::join(known) + ", and a quoted one is an attribute" : hint));
  }

  bool test() {
    for (const ConditionOperator& op : kConditionOperators) {
      if (!take(op.text)) continue;
      condition_.test = op.test;
      condition_.negated = op.negated;
      return op.test == Condition::Test::kMatches ? regex() : value();
    }
    Token word;
    if (!token(kEndsSubject, word)) return false;
    if (word.text == "exists" || word.text == "missing") {
      condition_.negated = word.text == "missing";
      return true;
    }
    condition_.negated = word.text == "not";
    if (condition_.negated && !token(kEndsSubject, word)) return false;
    if (word.text == "in") return list();
    if (condition_.negated)
      return fail("'not' goes only before 'in'; the other negations are !=, !~ and 'missing'");
    if (word.text.empty() && rest_.empty()) {
      return fail("a test must follow, as in '" + subject_text(condition_) + " exists' or '" +
                  subject_text(condition_) + " == VALUE'");
    }
    const std::array<std::string, 4> known = {"exists", "missing", "in", "not in"};
    if (const std::string hint = did_you_mean(word.text, known); !hint.empty()) {
      return fail("unknown test " + words::quote(word.text) + hint);
    }
    return fail("after " + words::quote(subject_text(condition_)) +
                " must come ==, !=, in, not in, exists, missing, =~, !~, <, <=, > or >=");
  }

  bool value() {
    Token value;
    if (!token(kEndsValue, value)) return false;
    if (!value.quoted) {
      if (value.text.empty()) return fail("a value is missing");
      if (value.text.find_first_of("=<>~!") == 0) {
        return fail("unknown operator; there are ==, !=, =~, !~, <, <=, > and >=");
      }
      if (value.text.find_first_of("[{") == 0) {
        return fail("a range or set is tested for one value; for several, write 'in (a, b)'");
      }
    }
    condition_.values.push_back({std::string(value.text), words::number(value.text)});
    return true;
  }

  bool list() {
    condition_.test = Condition::Test::kEquals;
    if (!take("(")) return fail("'in' takes its values in round brackets, as in 'rack in (r1, r2)'");
    do {
      if (!value()) return false;
    } while (take(","));
    return take(")") || fail(rest_.empty() ? "a ')' is missing"
                                           : "a comma or ')' must come before " + words::quote(rest_));
  }

  bool regex() {
    Token pattern;
    if (!token(words::kSpace, pattern)) return false;
    if (pattern.text.empty() && !pattern.quoted) return fail("a regular expression is missing");
    auto compiled = compile_regex(pattern.text, false);
    if (auto* error = std::get_if<std::string>(&compiled)) return fail(std::move(*error));
    condition_.regex = std::move(std::get<0>(compiled));
    condition_.values.push_back({std::string(pattern.text), std::nullopt});
    return true;
  }

  bool end() {
    if (rest_.empty()) return true;
    const std::string next = words::lower(rest_.substr(0, rest_.find(' ')));
    if (next == "and" || next == "&&") return fail("for 'and', write each test as an entry of the list");
    if (next == "or" || next == "||") return fail("for 'or', list the tests under 'any'");
    return fail("unexpected " + words::quote(rest_) +
                "; an entry holds one test, and a value with a space, comma or bracket needs quotes");
  }

  bool numbers() {
    const bool amount = condition_.is_amount();
    if (condition_.test == Condition::Test::kMatches) {
      return !amount || fail("an amount is compared with a number, not with a regular expression");
    }
    if (!amount && condition_.test == Condition::Test::kEquals) return true;
    for (const Condition::Value& value : condition_.values) {
      if (value.number) continue;
      return fail(words::quote(value.text) + " is not a number" +
                  (amount ? "; amounts have no unit, and mem and disk are in MB" : ""));
    }
    return true;
  }

  std::string_view rest_;
  Condition condition_;
  std::string error_;
};

}  // namespace

std::variant<Condition, std::string> parse_condition(std::string_view text) {
  auto parsed = ConditionParser(text).parse();
  if (auto translation = parsed.index() == 0 ? std::nullopt : translate_constraints(text))
    return *translation;
  return parsed;
}

std::string subject_text(const Condition& condition) {
  for (const AgentSubject& candidate : kAgentSubjects) {
    if (candidate.subject == condition.subject) return std::string(candidate.text);
  }
  if (condition.subject == Condition::Subject::kAttribute) return condition.name;
  return (condition.subject == Condition::Subject::kOffer ? "offer." : "total.") + condition.name;
}

}  // namespace mpp
