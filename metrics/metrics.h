#pragma once

#include <prometheus/histogram.h>

#include <array>
#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "metrics/condition.h"
#include "metrics/exposition.h"
#include "policy/analysis/eligible_agents.h"
#include "policy/findings.h"
#include "policy/mesos/scheduler.pb.h"

namespace mpp {

// Every series of /metrics. It belongs to the loop's thread.
class Metrics final : public Findings {
 public:
  enum class Direction { kToMaster, kToFramework };

  Metrics();

  // Makes the series of the policy's rules and guards. Call it before the governor gets the policy. An entry
  // that keeps its name keeps its counts across reloads, and so do its constraints of one text.
  void set_policy(std::shared_ptr<const Policy> policy);
  void report(const Finding& finding) override;

  // A framework's call, and the HTTP status that it got. A call that could not be read is UNKNOWN.
  void count_call(mesos::Call::Type type, int status) { ++calls_[static_cast<std::size_t>(type)][status]; }
  // The proxy's own time on one call or event.
  void observe(Direction direction, std::chrono::duration<double> time) {
    (direction == Direction::kToMaster ? to_master_ : to_framework_).Observe(time.count());
  }
  // How long something that was due had to wait for the loop.
  void observe_stall(std::chrono::duration<double> time) { stalls_.Observe(time.count()); }
  // Also sets `condition().reload_error`. An empty `error` stands for a good reload.
  void count_reload(std::string error);
  // `limit` is a key of the config's `limits`, or "file_descriptors".
  void count_limit(std::string_view limit) { ++limits_[limit]; }
  // `reason` is a string literal, such as "malformed"; the constructor lists them.
  void count_driver_error(std::string_view reason) { ++driver_errors_[reason]; }
  void count_state_write_error() { ++state_write_errors_; }
  void count_lost_decisions(std::size_t lines) { lost_decisions_ += lines; }

  [[nodiscard]] ProxyCondition& condition() { return condition_; }
  [[nodiscard]] const ProxyCondition& condition() const { return condition_; }

  // The part of a scrape that looks at every agent. `scrape` shows what it has found so far.
  Job survey(const Governor& governor, Time now);
  // In Prometheus's text format. `governor` is null on a standby.
  [[nodiscard]] std::string scrape(const Governor* governor, Time now) const;

 private:
  struct EntryCounts;

  [[nodiscard]] EntryCounts& counts_of(const Entry& entry) const;
  void expose_rules(Exposition& out, const Governor* governor, Time now) const;

  ProxyCondition condition_;
  std::shared_ptr<const Policy> policy_ = std::make_shared<Policy>();
  mutable ByName<std::shared_ptr<EntryCounts>> counts_;
  mutable const decltype(counts_)::value_type* last_ = nullptr;  // findings come in runs for one entry
  EligibleAgents eligible_;
  std::array<std::map<int, std::uint64_t>, mesos::Call::Type_ARRAYSIZE> calls_;  // by type and status
  prometheus::Histogram to_master_, to_framework_, stalls_;
  WordCounts reloads_, limits_, driver_errors_;
  std::uint64_t state_write_errors_ = 0;
  std::uint64_t lost_decisions_ = 0;
};

}  // namespace mpp
