#include "metrics/metrics.h"

#include <array>
#include <map>

#include "metrics/ending_series.h"
#include "metrics/exposition.h"
#include "metrics/rule_series.h"
#include "metrics/time_histogram.h"
#include "metrics/usage_series.h"
#include "metrics/word_counts.h"
#include "policy/explain/ungoverned.h"
#include "policy/protocol/governor.h"

namespace mpp {
namespace {

constexpr std::string_view kLimitNames[] = {
    "header_bytes",     "body_bytes",     "nesting",      "connections",  "http2_streams",
    "http2_resets",     "request_time",   "queued_calls", "queued_bytes", "record_bytes",
    "file_descriptors", "malformed_http", "body_memory",  "tls_handshake"};
constexpr std::string_view kDriverErrors[] = {"malformed",    "unknown_message", "not_owner",
                                              "dial_refused", "dial_failed",     "authentication",
                                              "standby",      "silent",          "inactive"};

void expose_condition(Exposition& out, const ProxyCondition& condition, const Governor* governor) {
  const auto found = lapses(condition, governor);
  out.gauge("policy_in_force", "0 while the policy file, or a part of it, is not applied.")
      .add({}, found.empty());
  out.gauge("policy_lapse", "1 for each cause that keeps policy_in_force at 0.");
  for (int i = 0; i <= static_cast<int>(Lapse::kReservations); ++i) {
    const auto lapse = static_cast<Lapse>(i);
    out.add({{"cause", name_of(lapse)}}, found.contains(lapse));
  }
  out.gauge("policy_file_stale", "1 while this host's policy file is not the policy of its group.")
      .add({}, !condition.stale_file.empty());
  out.gauge("orders", "Orders that stand.");
  for (const char* kind : {"hold", "evict", "reserve"}) {
    const int* standing = find_in(condition.orders, kind);
    if (governor != nullptr) out.add({{"kind", kind}}, standing != nullptr ? *standing : 0);
  }
  out.gauge("master_up", "1 while a leading master answers.").add({}, condition.master_up);
  out.gauge("active", "1 on the active proxy, 0 on a standby.").add({}, condition.active);
  out.gauge("certificate_expiry_timestamp_seconds", "When the certificate in use from this file expires.");
  for (const auto& [file, expiry] : condition.certificates) out.add({{"file", file}}, epoch_seconds(expiry));
  out.gauge("reservations_wanted", "Sets that an entry of the policy's reservations asks for.");
  for (const auto& entry : condition.upkeep.reservations)
    out.add({{"reservation", entry.name}}, entry.wanted);
  out.gauge("reservations_placed", "Sets of that entry which are reserved at the master.");
  for (const auto& entry : condition.upkeep.reservations)
    out.add({{"reservation", entry.name}}, entry.placed);
}

void expose_cluster(Exposition& out, const Governor* governor) {
  const bool view_known = governor != nullptr && governor->view().known();
  out.gauge("cluster_view_known", "1 while the proxy follows the master's operator API.").add({}, view_known);
  out.gauge("ungoverned_frameworks", "Frameworks at the master that did not come through the proxy.");
  if (view_known) out.add({}, ungoverned_frameworks(*governor).size());

  const auto pools = governor != nullptr ? governor->ledgers().pools.status() : std::vector<PoolStatus>{};
  out.gauge("pool_capacity", "The pool's amount, or its number of items.");
  for (const PoolStatus& pool : pools) out.add({{"pool", pool.name}}, from_milli(pool.capacity));
  out.gauge("pool_used", "How much of the pool tasks hold.");
  for (const PoolStatus& pool : pools) out.add({{"pool", pool.name}}, from_milli(pool.used));
}

}  // namespace

struct Metrics::Series {
  std::shared_ptr<const Policy> policy;
  RuleSeries rules;
  std::array<std::map<int, std::uint64_t>, mesos::Call::Type_ARRAYSIZE> calls;  // by type and status
  TimeHistogram to_master;
  TimeHistogram to_framework;
  TimeHistogram stalls{TimeHistogram::kWaits};
  std::uint64_t good_reloads = 0;
  std::uint64_t bad_reloads = 0;
  WordCounts limits{kLimitNames};
  WordCounts driver_errors{kDriverErrors};
  std::uint64_t state_write_errors = 0;
  std::uint64_t lost_decisions = 0;
};

Metrics::Metrics() : series_(std::make_unique<Series>()) {
  for (int type = 0; type < mesos::Call::Type_ARRAYSIZE; ++type) {
    if (!mesos::Call::Type_IsValid(type)) continue;
    const int usual = type == mesos::Call::UNKNOWN                                              ? 400
                      : type == mesos::Call::SUBSCRIBE || type == mesos::Call::UPDATE_FRAMEWORK ? 200
                                                                                                : 202;
    series_->calls[static_cast<std::size_t>(type)][usual] = 0;
  }
}

Metrics::~Metrics() = default;

void Metrics::set_policy(std::shared_ptr<const Policy> policy) {
  series_->policy = policy;
  series_->rules.set_policy(std::move(policy));
}

void Metrics::report(const Finding& finding) { series_->rules.count(finding); }

void Metrics::count_call(mesos::Call::Type type, int status) {
  ++series_->calls[static_cast<std::size_t>(type)][status];
}

void Metrics::observe(Direction direction, std::chrono::nanoseconds time) {
  (direction == Direction::kToMaster ? series_->to_master : series_->to_framework).observe(time);
}

void Metrics::observe_stall(std::chrono::nanoseconds time) { series_->stalls.observe(time); }

void Metrics::count_reload(std::string error) {
  ++(error.empty() ? series_->good_reloads : series_->bad_reloads);
  condition_.reload_error = std::move(error);
}

void Metrics::count_limit(std::string_view limit) { series_->limits.count(limit); }

void Metrics::count_driver_error(std::string_view reason) { series_->driver_errors.count(reason); }

void Metrics::count_state_write_error() { ++series_->state_write_errors; }

void Metrics::count_lost_decisions(std::size_t lines) { series_->lost_decisions += lines; }

Job Metrics::survey(const Governor& governor, Time now) { return series_->rules.survey(governor, now); }

std::string Metrics::scrape(const Governor* governor, Time now) const {
  const Series& series = *series_;
  Exposition out;
  series.rules.expose(out, governor, now);
  expose_usage(out, series.policy.get(), governor, now);
  expose_ending(out, series.policy.get(), governor, now);
  out.gauge("build_info", "Always 1. The label has the proxy's version.").add({{"version", MPP_VERSION}}, 1);
  out.gauge("policy_info", "Always 1. The label has the hash of the policy in force.");
  if (governor == nullptr && !condition_.group_policy.empty()) {
    out.add({{"hash", condition_.group_policy}}, 1);
  } else if (series.policy) {
    out.add({{"hash", series.policy->hash}}, 1);
  }
  expose_condition(out, condition_, governor);
  expose_cluster(out, governor);

  out.counter("calls_total", "Calls from frameworks, by the HTTP status that they got.");
  for (std::size_t type = 0; type < series.calls.size(); ++type) {
    for (const auto& [status, count] : series.calls[type]) {
      const std::string& name = mesos::Call::Type_Name(static_cast<mesos::Call::Type>(type));
      out.add({{"type", name}, {"code", std::to_string(status)}}, count);
    }
  }
  out.histogram("processing_seconds", "The proxy's own time on one call or event.");
  out.add({{"direction", "to_master"}}, series.to_master.value());
  out.add({{"direction", "to_framework"}}, series.to_framework.value());
  out.histogram("loop_stall_seconds",
                "How long all frameworks had to wait for the proxy, sampled every 50 ms.")
      .add({}, series.stalls.value());
  out.counter("policy_reloads_total", "Reloads of the policy file.");
  out.add({{"result", "ok"}}, series.good_reloads);
  out.add({{"result", "error"}}, series.bad_reloads);
  out.counter("limit_breaches_total", "Requests and connections refused for passing a limit.");
  for (const auto& [word, count] : series.limits.entries()) out.add({{"limit", word}}, count);
  out.counter("driver_errors_total", "Messages of v0 drivers that were refused, and drivers not reached.");
  for (const auto& [word, count] : series.driver_errors.entries()) out.add({{"reason", word}}, count);
  out.counter("state_write_errors_total", "Failed writes of the stored state.")
      .add({}, series.state_write_errors);
  out.counter("decision_log_lost_total", "Lines that did not reach the decision log.")
      .add({}, series.lost_decisions);
  return out.text();
}

}  // namespace mpp
