#include "policy/mesos/offer_wishes.h"

#include <re2/re2.h>

#include <algorithm>

namespace mpp {
namespace {

struct Selected {
  bool present = false;
  std::optional<std::string_view> text;
};

Selected selected_by(const mesos::AttributeConstraint::Selector& selector, const AgentFacts& agent) {
  using Selector = mesos::AttributeConstraint::Selector;
  if (selector.has_attribute_name()) {
    for (const auto& attribute : *agent.attributes) {
      if (attribute.name() != selector.attribute_name()) continue;
      return attribute.has_text() ? Selected{true, attribute.text().value()} : Selected{true};
    }
    return {};
  }
  if (selector.pseudoattribute_type() == Selector::HOSTNAME) return {true, agent.hostname};
  if (!agent.domain || !agent.domain->has_fault_domain()) return {};
  const auto& domain = agent.domain->fault_domain();
  return {true, selector.pseudoattribute_type() == Selector::REGION ? domain.region().name()
                                                                    : domain.zone().name()};
}

}  // namespace

ConstraintGroups either(const ConstraintGroups& left, const ConstraintGroups& right) {
  if (left.groups().empty() || right.groups().empty()) return {};
  ConstraintGroups joined = left;
  joined.mutable_groups()->MergeFrom(right.groups());
  return joined;
}

ConstraintGroups both(ConstraintGroups left, const ConstraintGroups& right) {
  constexpr std::int64_t kMostGroups = 64;
  if (left.groups().empty()) return right;
  const std::int64_t size = std::int64_t{left.groups_size()} * right.groups_size();
  if (size == 0 || size > kMostGroups) return left;
  if (right.groups_size() == 1) {
    for (auto& group : *left.mutable_groups()) group.MergeFrom(right.groups(0));
    return left;
  }
  ConstraintGroups joined;
  for (const auto& first : left.groups()) {
    for (const auto& second : right.groups()) {
      auto& group = *joined.add_groups();
      group = first;
      group.MergeFrom(second);
    }
  }
  return joined;
}

OfferWishes::OfferWishes(const mesos::Call::Subscribe& subscribe, const std::string& role) {
  const auto& constraints = subscribe.offer_constraints().role_constraints();
  if (const auto own = constraints.find(role); own != constraints.end()) groups_ = own->second;
  const auto& filters = subscribe.framework_info().offer_filters();
  if (const auto own = filters.find(role); own != filters.end()) {
    minimum_ = own->second.min_allocatable_resources();
    has_minimum_ = own->second.has_min_allocatable_resources();
  }
}

bool OfferWishes::allow(const AgentFacts& agent) const {
  const auto any_in_full = [](const auto& alternatives, auto parts_of, auto is_met) {
    return alternatives.empty() || std::ranges::any_of(alternatives, [&](const auto& one) {
             return std::all_of(parts_of(one).begin(), parts_of(one).end(), is_met);
           });
  };
  if (agent.offered && !minimum_.quantities().empty()) {
    Amounts offered = amounts_of(*agent.offered);
    const auto enough = [&](const auto& least) {
      return offered[least.first] >= to_milli(least.second.value());
    };
    if (!any_in_full(
            minimum_.quantities(), [](const auto& one) -> auto& { return one.quantities(); }, enough)) {
      return false;
    }
  }
  return any_in_full(
      groups_.groups(), [](const auto& group) -> auto& { return group.attribute_constraints(); },
      [&](const auto& constraint) { return passes(constraint, agent); });
}

bool OfferWishes::passes(const mesos::AttributeConstraint& constraint, const AgentFacts& agent) const {
  const auto& test = constraint.predicate();
  const bool negated = test.has_not_exists() || test.has_text_not_equals() || test.has_text_not_matches();
  const Selected value = selected_by(constraint.selector(), agent);
  if (!value.present || test.has_exists() || test.has_not_exists()) return value.present != negated;
  if (!value.text) return true;  // Mesos lets numbers and ranges pass every test of text
  if (test.has_text_equals()) return *value.text == test.text_equals().value();
  if (test.has_text_not_equals()) return *value.text != test.text_not_equals().value();
  const std::string& pattern = negated ? test.text_not_matches().regex() : test.text_matches().regex();
  auto& regex = regexes_[pattern];
  if (!regex) regex = std::make_shared<const RE2>(pattern, RE2::Quiet);
  return RE2::FullMatch({value.text->data(), value.text->size()}, *regex) != negated;
}

}  // namespace mpp
