#include "policy/orders/entries.h"

#include <set>
#include <stdexcept>

#include "policy/explain/reporting.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

template <typename T>
T stored_part(std::variant<T, std::string> parsed, const Order& order) {
  if (const auto* error = std::get_if<std::string>(&parsed))
    throw std::runtime_error("the stored order " + words::quote(order.name()) + " is damaged: " + *error);
  return std::get<T>(std::move(parsed));
}

Guard holding_guard(const Order& order, const Selector& selector, const Place& place) {
  Guard guard;
  guard.name = order.name();
  guard.place = place;
  guard.schedule.end_at(Time(from_seconds(order.until())));
  if (selector.key == Selector::Key::kAgent) {
    guard.constraints.emplace_back(all_agents_but(selector.value)).place = place;
  } else {
    guard.match = match_of(selector, order.framework_id());
    guard.withholds = "Held by " + to_text(place) + ": " + order.reason();
  }
  return guard;
}

ReservationRule ordered_reservation(const Order& order, const Place& place) {
  ReservationRule rule{.name = order.name(),
                       .place = place,
                       .role = order.role(),
                       .count = order.count(),
                       .each = read_amounts(order.each())};
  for (const std::string& text : order.constraints())
    rule.constraints.push_back({{stored_part(parse_condition(text), order)}, text, place});
  if (order.has_from()) rule.schedule.begin_at(Time(from_seconds(order.from())));
  rule.schedule.end_at(Time(from_seconds(order.until())));
  if (order.has_evict_after()) rule.evict_after = from_seconds(order.evict_after());
  return rule;
}

std::string order_time_text(double seconds, const Policy& policy) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S %Z", absl::FromChrono(Time(from_seconds(seconds))), policy.zone);
}

std::string reservation_effect(const Order& order, const Policy& policy) {
  std::string text = "reserves ";
  text += order.each().empty()
              ? words::count(order.count(), "whole agent")
              : std::to_string(order.count()) + " x (" + amounts_text(read_amounts(order.each())) + ')';
  text += " for role " + words::quote(order.role());
  if (!order.constraints().empty()) text += " where " + words::join(order.constraints(), " and ");
  if (order.has_from()) text += ", from " + order_time_text(order.from(), policy);
  if (order.has_evict_after()) {
    text += ", and ends tasks that are in the way after " +
            absl::FormatDuration(absl::Seconds(order.evict_after()));
  }
  return text;
}

}  // namespace

StandingOrder::StandingOrder(Order given)
    : order(std::move(given)),
      note(std::make_shared<const OrderNote>(OrderNote{order.name(), order.author(), order.reason()})) {
  listed.Swap(order.mutable_listed());
  const Place place{.order = note};
  if (order.kind() == kReserveOrder) {
    reservation = ordered_reservation(order, place);
    return;
  }
  selector = stored_part(parse_selector(order.selector()), order);
  if (order.has_until()) guard = holding_guard(order, *selector, place);
}

Match match_of(const Selector& selector, const std::string& framework_id) {
  using enum Selector::Key;
  Match match;
  Patterns& patterns = selector.key == kPrincipal ? match.principal
                       : selector.key == kUser    ? match.user
                       : selector.key == kRole    ? match.role
                                                  : match.id;
  patterns.push_back(Pattern::literal(&patterns == &match.id ? framework_id : selector.value));
  return match;
}

Constraint all_agents_but(const std::string& hostname) {
  const Condition other{.subject = Condition::Subject::kHostname,
                        .test = Condition::Test::kEquals,
                        .negated = true,
                        .values = {{hostname, std::nullopt}}};
  return {{other}, "agent.hostname != " + words::printable(hostname)};
}

std::shared_ptr<const Policy> with_orders(const std::shared_ptr<const Policy>& file,
                                          std::span<const StandingOrder* const> orders) {
  if (orders.empty()) return file;
  // Metrics and the labels of reservations go by name, and a reloaded file may have the name of an order.
  std::set<std::string_view> taken;
  for (const Entry* entry : entries_of(*file)) taken.insert(entry->name);
  for (const ReservationRule& rule : file->reservations) taken.insert(rule.name);
  const auto set_apart = [&](std::string& name) {
    while (taken.contains(name)) name += " (order)";
  };
  auto policy = std::make_shared<Policy>(*file);
  for (const StandingOrder* standing : orders) {
    if (standing->guard) set_apart(policy->guards.emplace_back(*standing->guard).name);
    if (standing->reservation) set_apart(policy->reservations.emplace_back(*standing->reservation).name);
  }
  return policy;
}

Order described(Order order, const Policy& policy) {
  const std::string whom = words::printable(order.selector());
  order.set_ends(order.has_until() ? order_time_text(order.until(), policy) : "when its tasks have ended");
  if (order.kind() == kReserveOrder) {
    order.set_effect(reservation_effect(order, policy));
  } else if (order.kind() == kHoldOrder) {
    order.set_effect("holds " + whom);
  } else {
    order.set_effect("ends " + words::count(order.tasks(), "task") + " of " + whom +
                     (order.has_until() ? ", and holds it" : ""));
  }
  return order;
}

}  // namespace mpp
