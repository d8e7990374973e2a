#include "proxy/admin/status.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "policy/analysis/keys.h"
#include "policy/explain/ending_status.h"
#include "policy/explain/limit_rows.h"
#include "policy/explain/roster.h"
#include "policy/explain/usage_report.h"

namespace mpp {
namespace {

void report_policy(const ProxyCondition& condition, const Governor* governor, const RecentFindings& recent,
                   report::Status::Policy& out) {
  if (const auto& policy = recent.policy()) {
    out.set_file(policy->file);
    out.set_hash(policy->hash);
    out.set_rules(static_cast<int>(policy->rules.size()));
    out.set_loaded(epoch_seconds(recent.policy_time()));
    std::error_code error;
    if (!std::filesystem::exists(policy->file, error) && !error) out.set_file_missing(true);
  }
  if (!condition.stale_file.empty()) out.set_stale(condition.stale_file);
  for (auto& lapse : lapses(condition, governor)) *out.add_lapses() = std::move(lapse);
  out.set_in_force(out.lapses().empty());
}

void report_frameworks(const Governor& governor, const RecentFindings& recent, std::string_view filter,
                       Time now, report::Status& out) {
  std::vector<RosterEntry> entries = roster(governor, recent, now);
  for (const RosterEntry& entry : entries) ++(*out.mutable_states())[std::string(name_of(entry.state))];
  keep_found(entries, filter, governor);
  out.set_matches(static_cast<int>(entries.size()));
  keep_first(entries, kMaxListedFrameworks, std::identity());
  for (const RosterEntry& entry : entries) *out.add_frameworks() = summary_of(entry, governor);
}

void report_guards(const Policy& policy, const Governor* governor, Time now, report::Status& out) {
  std::map<std::string_view, int> frameworks;  // by name, since sessions take a new policy over one by one
  const Governor::Sessions none;
  for (const auto& [id, session] : governor && !policy.guards.empty() ? governor->sessions() : none) {
    std::set<std::string_view> names;
    for (const auto& [asked, role] : session->terms()->roles) {
      for (const EntryInForce& in_force : role.entries) names.insert(in_force.entry->name);
      for (const RoleTerms& trial : role.trials) names.insert(trial.audited->name);
    }
    for (const std::string_view name : names) ++frameworks[name];
  }
  for (const Guard& guard : policy.guards) {
    report::Status::Guard& row = *out.add_guards();
    row.set_name(guard.name);
    row.set_line(guard.place.line);
    row.set_audit(guard.audit);
    row.set_in_force(guard.schedule.includes(now));
    Time edge = guard.schedule.next_edge(now);
    while (edge != Time::max() && guard.schedule.includes(edge) == row.in_force())
      edge = guard.schedule.next_edge(edge);
    if (edge != Time::max()) row.set_changes(epoch_seconds(edge));
    if (governor) row.set_frameworks(frameworks[guard.name]);
    for (std::string& effect : effects_of(guard)) row.add_effects(std::move(effect));
  }
}

// One row for each resource. `wanted` is the policy's quota where that is not in force, and else null.
void report_quota(const std::string& role, const QuotaStatus& held, const Quota* wanted,
                  const std::string& problem, report::Status& out) {
  std::map<std::string, report::Status::Quota> rows;
  for (const auto& [name, amount] : held.guarantee) rows[name].set_guarantee(from_milli(amount));
  for (const auto& [name, amount] : held.limit) rows[name].set_limit(from_milli(amount));
  if (wanted) {
    for (const auto& [name, amount] : wanted->guarantee) rows[name].set_wanted_guarantee(from_milli(amount));
    for (const auto& [name, amount] : wanted->limit) rows[name].set_wanted_limit(from_milli(amount));
  }
  for (auto& [name, row] : rows) {
    row.set_role(role);
    row.set_resource(name);
    if (row.has_guarantee() || row.has_limit()) row.set_consumed(from_milli(amount_in(held.consumed, name)));
    if (!problem.empty()) row.set_problem(problem);
    *out.add_quotas() = std::move(row);
  }
}

void report_quotas(const Governor& governor, const UpkeepStatus& upkeep, report::Status& out) {
  const Policy& policy = *governor.policy();
  auto held = upkeep.quotas;
  auto problems = quotas_not_in_force(policy, upkeep);
  std::map<std::string_view, const Quota*> in_policy;
  for (const Quota& quota : policy.quotas) {
    held.try_emplace(quota.role);
    in_policy[quota.role] = &quota;
  }
  for (const auto& [role, quota] : held) {
    const Quota* own = in_policy[role];
    const Quota* wanted = problems.contains(role) ? own : nullptr;
    report_quota(role, quota, wanted, problems[role], out);
    if (own != nullptr && !own->limit.empty()) continue;  // the usage report tells who fills it
    Amounts named = quota.limit;
    named.insert(quota.guarantee.begin(), quota.guarantee.end());
    if (!named.empty()) *out.add_other_quotas() = quota_row(governor, role, named);
  }
}

}  // namespace

report::Status status_report(const ProxyCondition& condition, const Governor* governor,
                             const RecentFindings& recent, std::string_view filter, Time now) {
  report::Status out;
  out.set_time(epoch_seconds(now));
  out.set_version(MPP_VERSION);
  out.set_active(condition.active);
  out.set_master_up(condition.master_up);
  report_policy(condition, governor, recent, *out.mutable_policy());
  if (recent.policy()) report_guards(*recent.policy(), governor, now, out);
  if (governor == nullptr) return out;

  if (governor->view().known()) out.set_agents(static_cast<int>(governor->view().agents().size()));
  report_frameworks(*governor, recent, filter, now, out);
  for (const PoolStatus& pool : governor->ledgers().pools.status()) {
    report::Status::Pool& row = *out.add_pools();
    row.set_name(pool.name);
    row.set_capacity(from_milli(pool.capacity));
    row.set_used(from_milli(pool.used));
    row.set_reserved(from_milli(pool.reserved));
  }
  *out.mutable_usage() = usage_report(*governor, {}, kMaxListedFrameworks, now);
  report_quotas(*governor, condition.upkeep, out);
  report_ending(*governor, now, out);
  for (const ReservationStatus& reservation : condition.upkeep.reservations) {
    report::Status::Reservation& row = *out.add_reservations();
    row.set_name(reservation.name);
    row.set_role(reservation.role);
    row.set_wanted(reservation.wanted);
    row.set_placed(reservation.placed);
    if (!reservation.problem.empty()) row.set_problem(reservation.problem);
  }
  return out;
}

}  // namespace mpp
