#include "policy/cluster/upkeep_status.h"

#include <algorithm>
#include <string_view>

#include "policy/text/words.h"

namespace mpp {
namespace {

constexpr std::string_view kNotYetApplied = "it has yet to be applied";
constexpr std::string_view kNotYetTakenBack = "its entry is gone, and it has yet to be taken back";

bool holds_quota(const QuotaStatus& held, const Quota& quota) {
  Amounts guarantee = quota.guarantee;
  std::erase_if(guarantee, [](const auto& entry) { return entry.second == 0; });
  if (!is_kept_by_master(quota)) return guarantee.empty();
  return held.guarantee == guarantee && held.limit == quota.limit;
}

bool asks_for_the_same(const ReservationRule& left, const ReservationRule& right) {
  return left.role == right.role && left.count == right.count && left.each == right.each &&
         left.schedule.from() == right.schedule.from() && left.schedule.until() == right.schedule.until() &&
         std::ranges::equal(left.constraints, right.constraints, {}, &Constraint::text, &Constraint::text);
}

}  // namespace

std::string flag_text(const Amounts& amounts) {
  return words::join(amounts, ";", [](const auto& one) { return one.first + ':' + milli_text(one.second); });
}

std::map<std::string, std::string> quotas_not_in_force(const Policy& policy, const UpkeepStatus& status) {
  std::map<std::string, std::string> causes;
  for (const auto& [role, held] : status.quotas) {
    if (held.own) causes[role] = kNotYetTakenBack;
  }
  const QuotaStatus none;
  for (const Quota& quota : policy.quotas) {
    const auto held = status.quotas.find(quota.role);
    if (holds_quota(held == status.quotas.end() ? none : held->second, quota)) {
      causes.erase(quota.role);
    } else {
      causes[quota.role] = kNotYetApplied;
    }
  }
  for (const auto& [role, held] : status.quotas) {
    if (!held.problem.empty()) causes[role] = held.problem;
  }
  return causes;
}

std::map<std::string, std::string> reservations_not_in_force(const Policy& policy,
                                                             const UpkeepStatus& status) {
  std::map<std::string, std::string> causes;
  std::map<std::string_view, const ReservationRule*> planned;
  if (status.reservations_policy) {
    for (const ReservationRule& entry : status.reservations_policy->reservations)
      planned[entry.name] = &entry;
  }
  for (const ReservationRule& entry : policy.reservations) {
    const auto before = planned.extract(entry.name);
    if (!before || !asks_for_the_same(*before.mapped(), entry)) causes[entry.name] = kNotYetApplied;
  }
  for (const auto& [name, entry] : planned) causes[entry->name] = kNotYetTakenBack;
  for (const std::string& name : status.changing_reservations)
    causes[name] = "its sets are being reserved or released";
  for (const ReservationStatus& reservation : status.reservations) {
    if (!reservation.problem.empty()) causes[reservation.name] = reservation.problem;
  }
  return causes;
}

}  // namespace mpp
