#include "metrics/metrics.h"

#include "metrics/exposition.h"
#include "metrics/series.h"
#include "policy/explain/ungoverned.h"
#include "policy/protocol/governor.h"

namespace mpp {
namespace {

// The upper bounds of the buckets, in seconds.
std::vector<double> work_buckets() {
  return {1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 1e-2, 2.5e-2, 0.1, 0.5};
}

void expose_condition(Exposition& out, const ProxyCondition& condition, const Governor* governor) {
  const auto found = lapses(condition, governor);
  out.gauge("policy_in_force", "0 while the policy file, or a part of it, is not applied.")
      .add({}, found.empty());
  out.gauge("policy_lapse", "1 for each cause that keeps policy_in_force at 0.");
  for (const std::string_view kind : kLapseKinds)
    out.add({{"cause", kind}}, std::ranges::count(found, kind, &report::Explanation::Cause::kind));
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

Metrics::Metrics()
    : to_master_(work_buckets()),
      to_framework_(work_buckets()),
      stalls_({0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 2.5, 10.0}),
      reloads_(zero_counts({"ok", "error"})),
      limits_(zero_counts({"header_bytes", "body_bytes", "nesting", "connections", "http2_streams",
                           "http2_resets", "request_time", "queued_calls", "queued_bytes", "record_bytes",
                           "file_descriptors", "malformed_http", "body_memory", "tls_handshake"})),
      driver_errors_(zero_counts({"malformed", "unknown_message", "not_owner", "dial_refused", "dial_failed",
                                  "authentication", "standby", "silent", "inactive"})) {
  for (int type = 0; type < mesos::Call::Type_ARRAYSIZE; ++type) {
    if (!mesos::Call::Type_IsValid(type)) continue;
    const int usual = type == mesos::Call::UNKNOWN                                              ? 400
                      : type == mesos::Call::SUBSCRIBE || type == mesos::Call::UPDATE_FRAMEWORK ? 200
                                                                                                : 202;
    calls_[static_cast<std::size_t>(type)][usual] = 0;
  }
}

void Metrics::count_reload(std::string error) {
  ++reloads_[error.empty() ? "ok" : "error"];
  condition_.reload_error = std::move(error);
}

std::string Metrics::scrape(const Governor* governor, Time now) const {
  const Policy& policy = *policy_;
  Exposition out;
  expose_rules(out, governor, now);
  expose_allocated(out, policy, governor);
  expose_limits(out, policy, governor);
  expose_waiting(out, policy, governor, now);
  expose_ending(out, policy, governor, now);
  out.gauge("build_info", "Always 1. The label has the proxy's version.").add({{"version", MPP_VERSION}}, 1);
  out.gauge("policy_info", "Always 1. The label has the hash of the policy in force.");
  const std::string& hash =
      governor || condition_.group_policy.empty() ? policy.hash : condition_.group_policy;
  if (!hash.empty()) out.add({{"hash", hash}}, 1);
  expose_condition(out, condition_, governor);
  expose_cluster(out, governor);

  out.counter("calls_total", "Calls from frameworks, by the HTTP status that they got.");
  for (std::size_t type = 0; type < calls_.size(); ++type) {
    for (const auto& [status, count] : calls_[type]) {
      const std::string& name = mesos::Call::Type_Name(static_cast<mesos::Call::Type>(type));
      out.add({{"type", name}, {"code", std::to_string(status)}}, count);
    }
  }
  out.start("processing_seconds", "The proxy's own time on one call or event.", Exposition::Type::Histogram);
  out.add({{"direction", "to_master"}}, to_master_.Collect());
  out.add({{"direction", "to_framework"}}, to_framework_.Collect());
  out.start("loop_stall_seconds", "How long all frameworks had to wait for the proxy, sampled every 50 ms.",
            Exposition::Type::Histogram)
      .add({}, stalls_.Collect());
  out.counter("policy_reloads_total", "Reloads of the policy file.");
  for (const auto& [word, count] : reloads_) out.add({{"result", word}}, count);
  out.counter("limit_breaches_total", "Requests and connections refused for passing a limit.");
  for (const auto& [word, count] : limits_) out.add({{"limit", word}}, count);
  out.counter("driver_errors_total", "Messages of v0 drivers that were refused, and drivers not reached.");
  for (const auto& [word, count] : driver_errors_) out.add({{"reason", word}}, count);
  out.counter("state_write_errors_total", "Failed writes of the stored state.").add({}, state_write_errors_);
  out.counter("decision_log_lost_total", "Lines that did not reach the decision log.")
      .add({}, lost_decisions_);
  return out.text();
}

}  // namespace mpp
