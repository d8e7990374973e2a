#include "policy/explain/usage_report.h"

#include <algorithm>

#include "policy/explain/limit_rows.h"

namespace mpp {
namespace {

constexpr std::string_view kGroupingNames[] = {"rule", "role", "principal", "user", "framework"};
constexpr std::string_view kLabelGrouping = "label:";

struct Group {
  std::string_view name;  // or a framework's id
  int tasks = 0;
  Amounts held = {};
  std::vector<LimitStatus> limits = {};
};

std::string_view group_of(const Governor& governor, const Usage::Holder& holder, Grouping::Kind kind) {
  const Charges& charges = holder.charges;
  const bool governed = !charges.rule.empty();
  switch (kind) {
    case Grouping::Kind::kRule:
      return charges.rule;
    case Grouping::Kind::kRole:
      return holder.role;
    case Grouping::Kind::kPrincipal:
      return governed ? charges.principal : framework_info(governor, holder.framework).principal();
    case Grouping::Kind::kUser:
      return governed ? charges.user : framework_info(governor, holder.framework).user();
    default:
      return holder.framework;
  }
}

// Whether the bound is on the whole of the holder's group, and on nothing else.
bool bounds_group(const Bound& bound, const Usage::Holder& holder, Grouping::Kind kind) {
  using Kind = Grouping::Kind;
  if (bound.quota != nullptr) return kind == Kind::kRole && bound.quota->role == holder.role;
  if (bound.limit == nullptr) return false;
  if (bound.limit->scope == Limit::Scope::kTotal)
    return kind == Kind::kRule && !bound.entry->is_guard && !bound.audited();
  constexpr Kind kOfScope[] = {Kind::kFramework, Kind::kPrincipal, Kind::kUser, Kind::kRole};
  return kind == kOfScope[static_cast<std::size_t>(bound.limit->scope)];
}

std::vector<Group> groups_of(const Governor& governor, Grouping::Kind kind) {
  std::vector<Group> groups;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const auto& [key, holder] : governor.ledgers().usage.holders()) {
    const std::string_view name = group_of(governor, holder, kind);
    const auto [place, fresh] = places.try_emplace(name, groups.size());
    Group& group = fresh ? groups.emplace_back(Group{name}) : groups[place->second];
    group.tasks += holder.tasks;
    add_amounts(group.held, Usage::held_by(holder));
    group.held.erase(kTaskCount);
    for (const LimitStatus& limit : limits_of(holder)) {
      if (bounds_group(*limit.bound, holder, kind) &&
          std::ranges::count(group.limits, limit.account, &LimitStatus::account) == 0) {
        group.limits.push_back(limit);
      }
    }
  }
  return groups;
}

void add_groups(const Governor& governor, const Grouping& by, std::size_t most_rows, report::Usage& out) {
  std::vector<Group> groups;
  std::map<std::string, LabelLedger::Sum> by_value;
  if (by.kind == Grouping::Kind::kLabel) {
    by_value = governor.ledgers().labels.sums(by.label);
    for (auto& [value, sum] : by_value) groups.push_back({value, sum.tasks, std::move(sum.amounts)});
  } else {
    groups = groups_of(governor, by.kind);
  }
  out.set_holders_left_out(keep_first(groups, most_rows, [](const Group& group) {
    return std::pair(-amount_in(group.held, "cpus"), group.name);
  }));
  for (const Group& group : groups) {
    report::Usage::Holder& row = *out.add_holders();
    by.kind == Grouping::Kind::kFramework ? name_framework(governor, group.name, row)
                                          : row.set_name(clipped(group.name));
    row.set_tasks(group.tasks);
    write_amounts(group.held, *row.mutable_allocated());
    for (const LimitStatus& limit : group.limits) *row.add_limits() = limit_row(governor, limit);
  }
}

void add_offer_holders(const Governor& governor, std::size_t most_rows, Time now, report::Usage& out) {
  std::vector<HeldOffers> all = held_offers(governor, [](const HeldOffer& /*offer*/) { return true; });
  out.set_offer_holders_left_out(
      keep_first(all, most_rows, [](const HeldOffers& held) { return held.oldest; }));
  for (const HeldOffers& held : all) {
    report::Usage::OfferHolder& row = *out.add_offer_holders();
    name_framework(governor, held.session->id(), row);
    row.set_rule(held.session->terms()->rule->name);
    row.set_offers(held.offers);
    row.set_oldest_seconds(to_seconds(now - held.oldest));
    write_amounts({{"cpus", held.cpus}, {"mem", held.mem}}, *row.mutable_offered());
  }
}

}  // namespace

std::optional<Grouping> Grouping::parse(std::string_view text) {
  if (text.starts_with(kLabelGrouping) && text.size() > kLabelGrouping.size())
    return Grouping{Kind::kLabel, std::string(text.substr(kLabelGrouping.size())), std::string(text)};
  const auto* const name = std::ranges::find(kGroupingNames, text);
  if (name == std::end(kGroupingNames)) return std::nullopt;
  return Grouping{static_cast<Kind>(name - std::begin(kGroupingNames)), "", std::string(text)};
}

report::Usage usage_report(const Governor& governor, const Grouping& by, std::size_t most_rows, Time now) {
  report::Usage out;
  out.set_time(epoch_seconds(now));
  out.set_by(by.text);
  out.set_current(governor.view().complete());
  out.set_ever_current(governor.ledgers().usage.known());
  add_groups(governor, by, most_rows, out);
  add_limit_rows(governor, most_rows, out);
  add_offer_holders(governor, most_rows, now, out);
  return out;
}

}  // namespace mpp
