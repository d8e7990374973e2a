#include <algorithm>
#include <optional>
#include <set>

#include "policy/explain/parts.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

constexpr std::size_t kMaxRemedies = 3;

struct Mend {
  std::string text;
  Condition condition;
  bool slip = false;  // the author most likely meant this
};

using ValueCounts = std::map<std::string, std::size_t>;

std::optional<Mend> mend_name(Condition condition, std::span<const AgentFacts> agents) {
  std::set<std::string_view> names;
  for (const AgentFacts& agent : agents) {
    for (const mesos::Attribute& attribute : *agent.attributes) names.insert(attribute.name());
  }
  const auto meant = nearest(condition.name, words::texts(names));
  if (!meant) return std::nullopt;
  std::string text = "change " + words::quote(condition.name) + " to " + words::quote(*meant);
  condition.name = *meant;
  return Mend{std::move(text), std::move(condition), true};
}

Mend mend_value(Condition condition, const ValueCounts& counts) {
  const auto values = words::texts(counts, &ValueCounts::value_type::first);
  for (Condition::Value& value : condition.values) {
    // A number that is one digit off is another number, not a slip.
    const auto meant = value.number ? std::nullopt : nearest(value.text, values);
    if (!meant) continue;
    std::string text = "change " + words::quote(value.text) + " to " + words::quote(*meant);
    value = {*meant, words::number(*meant)};
    return {std::move(text), std::move(condition), true};
  }
  const std::string& commonest =
      std::ranges::max_element(counts, {}, &ValueCounts::value_type::second)->first;
  condition.values.push_back({commonest, words::number(commonest)});
  return {"also allow " + words::quote(commonest), std::move(condition)};
}

std::optional<Mend> mend_bound(Condition condition, const ValueCounts& counts) {
  const bool lower =
      condition.test == Condition::Test::kAtLeast || condition.test == Condition::Test::kGreater;
  std::optional<Condition::Value> closest;
  for (const auto& entry : counts) {
    const auto number = words::number(entry.first);
    if (number && (!closest || (lower ? *number > *closest->number : *number < *closest->number))) {
      closest = Condition::Value{entry.first, number};
    }
  }
  if (!closest) return std::nullopt;
  condition.test = lower ? Condition::Test::kAtLeast : Condition::Test::kAtMost;
  condition.values = {*closest};
  return Mend{std::string("relax the bound to ") + (lower ? ">= " : "<= ") + closest->text,
              std::move(condition)};
}

// `agents` all fail the condition.
std::optional<Mend> mend_condition(const Condition& condition, std::span<const AgentFacts> agents) {
  if (condition.negated) return std::nullopt;
  ValueCounts counts;
  for (const AgentFacts& agent : agents) {
    for (std::string& value : actual_values(condition, agent)) ++counts[std::move(value)];
  }
  if (counts.empty()) {
    return condition.subject == Condition::Subject::kAttribute ? mend_name(condition, agents) : std::nullopt;
  }
  if (condition.test == Condition::Test::kEquals) return mend_value(condition, counts);
  if (condition.test == Condition::Test::kExists || condition.test == Condition::Test::kMatches) {
    return std::nullopt;
  }
  return mend_bound(condition, counts);
}

// Says how to change the constraint, and keeps the agents that would then pass it.
std::string change_constraint(const Constraint& constraint, std::vector<AgentFacts>& agents) {
  if (constraint.place.order) return "lift " + to_text(constraint.place);
  std::optional<Mend> best;
  for (const Condition& condition : constraint.any) {
    auto mend = mend_condition(condition, agents);
    if (!mend || (best && (best->slip || !mend->slip))) continue;
    if (std::ranges::any_of(agents, [&](const AgentFacts& agent) { return holds(mend->condition, agent); })) {
      best = std::move(mend);
    }
  }
  const std::string place = to_text(constraint.place) + " (" + constraint.text + ")";
  if (!best) return "remove " + place;
  std::erase_if(agents, [&](const AgentFacts& agent) { return !holds(best->condition, agent); });
  return best->text + " in " + place;
}

}  // namespace

std::vector<report::Explanation::Remedy> smallest_changes(std::span<const Constraint> constraints,
                                                          const AgentsByFailures& failures) {
  std::vector<const AgentsByFailures::value_type*> groups;
  for (const auto& group : failures) groups.push_back(&group);
  std::ranges::stable_sort(groups, [](const auto* left, const auto* right) {
    return std::pair(left->first.size(), right->second.size()) <
           std::pair(right->first.size(), left->second.size());
  });

  std::vector<report::Explanation::Remedy> remedies;
  for (const auto* group : groups) {
    if (remedies.size() == kMaxRemedies || group->first.size() > groups.front()->first.size()) break;
    std::vector<AgentFacts> agents = group->second;
    const auto change = [&](std::size_t index) { return change_constraint(constraints[index], agents); };
    report::Explanation::Remedy& remedy = remedies.emplace_back();
    remedy.set_text(words::join(group->first, ", and ", change));
    if (const int line = constraints[group->first.front()].place.line) remedy.set_line(line);
    remedy.set_agents(static_cast<int>(agents.size()));
  }
  return remedies;
}

}  // namespace mpp
