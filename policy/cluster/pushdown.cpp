#include "policy/cluster/pushdown.h"

#include <re2/re2.h>

#include <algorithm>

namespace mpp {
namespace {

using Selector = mesos::AttributeConstraint::Selector;
using Predicate = mesos::AttributeConstraint::Predicate;

// Nothing for what the allocator cannot test, such as an agent's resources.
std::optional<Selector> selector_for(const Condition& condition) {
  using Subject = Condition::Subject;
  Selector selector;
  if (condition.subject == Subject::kAttribute) selector.set_attribute_name(condition.name);
  if (condition.subject == Subject::kHostname) selector.set_pseudoattribute_type(Selector::HOSTNAME);
  if (condition.subject == Subject::kRegion) selector.set_pseudoattribute_type(Selector::REGION);
  if (condition.subject == Subject::kZone) selector.set_pseudoattribute_type(Selector::ZONE);
  if (!selector.has_attribute_name() && !selector.has_pseudoattribute_type()) return std::nullopt;
  return selector;
}

Predicate& add_test(ConstraintGroups::Group& group, const Selector& selector) {
  auto& constraint = *group.add_attribute_constraints();
  *constraint.mutable_selector() = selector;
  return *constraint.mutable_predicate();
}

// By the master's default limits.
bool master_compiles(const RE2& regex) {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(4096);
  const RE2 limited(regex.pattern(), options);
  return limited.ok() && limited.ProgramSize() <= 100;
}

// The master looks at the first attribute of a name. If that one has a forbidden value, the agent
// fails here too, so negative tests are always safe. Positive ones are only while no name repeats.
ConstraintGroups translate(const Condition& condition, bool negated, const ClusterView& view) {
  using Test = Condition::Test;
  const auto selector = selector_for(condition);
  if (!selector) return {};
  const bool by_regex = condition.test == Test::kMatches && master_compiles(*condition.regex);
  ConstraintGroups groups;
  if (negated) {
    if (condition.test == Test::kExists) {
      add_test(*groups.add_groups(), *selector).mutable_not_exists();
    } else if (by_regex) {
      add_test(*groups.add_groups(), *selector)
          .mutable_text_not_matches()
          ->set_regex(condition.regex->pattern());
    } else if (condition.test == Test::kEquals) {
      auto& group = *groups.add_groups();
      for (const auto& value : condition.values) {
        add_test(group, *selector).mutable_text_not_equals()->set_value(value.text);
      }
    }
    return groups;
  }
  const bool single = !selector->has_attribute_name() ||
                      (view.known() && !view.agent_list().repeated_attributes().contains(condition.name));
  const auto is_number = [](const Condition::Value& value) { return value.number.has_value(); };
  if (single && by_regex) {
    add_test(*groups.add_groups(), *selector).mutable_text_matches()->set_regex(condition.regex->pattern());
  } else if (single && condition.test == Test::kEquals &&
             std::ranges::none_of(condition.values, is_number)) {  // -1 equals -1.0
    for (const auto& value : condition.values) {
      add_test(*groups.add_groups(), *selector).mutable_text_equals()->set_value(value.text);
    }
  } else {
    add_test(*groups.add_groups(), *selector).mutable_exists();
  }
  return groups;
}

template <typename Items, typename Translate>
ConstraintGroups any_passes(const Items& items, Translate translate_one) {
  std::optional<ConstraintGroups> groups;
  for (const auto& item : items) groups = groups ? either(*groups, translate_one(item)) : translate_one(item);
  return groups.value_or(ConstraintGroups());
}

template <typename Items, typename Translate>
ConstraintGroups all_pass(const Items& items, Translate translate_one) {
  ConstraintGroups groups;
  for (const auto& item : items) groups = both(std::move(groups), translate_one(item));
  return groups;
}

}  // namespace

ConstraintGroups push_down(std::span<const Constraint> constraints, const ClusterView& view) {
  return all_pass(constraints, [&](const Constraint& constraint) {
    return any_passes(constraint.any,
                      [&](const Condition& one) { return translate(one, one.negated, view); });
  });
}

ConstraintGroups push_down_negation(std::span<const Constraint> constraints, const ClusterView& view) {
  return any_passes(constraints, [&](const Constraint& constraint) {
    return all_pass(constraint.any, [&](const Condition& one) { return translate(one, !one.negated, view); });
  });
}

ConstraintGroups push_down_exclusion(std::span<const std::string> hostnames) {
  ConstraintGroups groups;
  if (hostnames.empty()) return groups;
  Selector selector;
  selector.set_pseudoattribute_type(Selector::HOSTNAME);
  auto& group = *groups.add_groups();
  for (const std::string& hostname : hostnames)
    add_test(group, selector).mutable_text_not_equals()->set_value(hostname);
  return groups;
}

Amounts least_offer(std::span<const Constraint> constraints) {
  Amounts least;
  for (const Constraint& constraint : constraints) {
    if (constraint.any.size() != 1) continue;
    const Condition& condition = constraint.any.front();
    const bool floor =
        condition.test == Condition::Test::kAtLeast || condition.test == Condition::Test::kGreater;
    // Other names may be pools, of which the master knows nothing.
    const bool standard = is_standard_resource(condition.name) && condition.name != "ports";
    if (condition.subject != Condition::Subject::kOffer || condition.negated || !floor || !standard) continue;
    const Milli amount = to_milli(condition.values.front().number.value_or(0));
    if (amount > 0) least[condition.name] = std::max(least[condition.name], amount);
  }
  return least;
}

}  // namespace mpp
