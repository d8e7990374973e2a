#pragma once

#include <memory>
#include <string>

#include "metrics/metrics.h"
#include "policy/explain/recent_findings.h"
#include "policy/findings.h"
#include "proxy/net/loop.h"

namespace mpp {

class DecisionLog;
class Order;
class OrderAnswer;

// Where the governor's findings go: the metrics, the log, the decision log, and what explanations
// recall of each framework. Give it to the Governor as its Findings.
class Journal final : public Findings {
 public:
  // `decision_log` is a path, or empty for none. Throws std::runtime_error if it cannot be opened.
  Journal(net::Loop& loop, Metrics& metrics, const std::string& decision_log);
  ~Journal() override;

  // Call it before the governor gets a policy, the first too. It tells the metrics, and counts and
  // logs every policy but the first as a reload.
  void policy_loaded(std::shared_ptr<const Policy> policy);
  // A reload was refused, or the start fell back on the last good policy. Counts and logs it.
  void policy_refused(const std::string& error);
  // The policy that the governor is about to get: the file's, with the entries of orders.
  void entries_changed(std::shared_ptr<const Policy> policy) { metrics_.set_policy(std::move(policy)); }
  void order_given(const OrderAnswer& given);
  // `result` is "lifted", "expired" or "done". Only the first has an author.
  void order_ended(const Order& order, const char* result, const std::string& author);
  // For SIGHUP, after the decision log was rotated.
  void reopen();

  void report(const Finding& finding) override;
  void task_ended(const EndedTask& ended) override;

  [[nodiscard]] const RecentFindings& recent() const { return recent_; }

 private:
  void record_sums();

  net::Loop& loop_;
  Metrics& metrics_;
  RecentFindings recent_;
  std::unique_ptr<DecisionLog> decisions_;
  std::size_t rejections_ = 0;  // since the last sums
  net::Timer sums_timer_;
};

}  // namespace mpp
