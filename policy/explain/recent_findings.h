#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "policy/explain/report.pb.h"
#include "policy/findings.h"
#include "policy/time.h"

namespace mpp {

// The recent findings about each framework, for explanations and for the sums of the decision log.
// Every part of it is bounded, since a framework chooses how often it is refused.
class RecentFindings {
 public:
  static constexpr std::size_t kMaxFrameworks = 20'000;
  static constexpr std::size_t kMaxRefusals = 10;  // for one framework
  static constexpr std::size_t kMaxRejections = 100;
  static constexpr auto kKept = std::chrono::hours(1);

  using Refusal = report::Explanation::Refusal;

  // A launch that an entry in audit mode would have refused.
  struct AuditedRefusal {
    std::string policy_hash;
    Refusal refusal;
  };

  // Offers that were dropped for one cause, or would have been under `mode: audit`.
  struct Tally {
    std::string policy_hash;
    report::Explanation::Drops drops = {};
    std::int64_t reported = 0;  // how many of them `take_sums` has given out
  };

  struct History {
    std::string id, name;
    Time touched;
    Time last_offer;  // the last one that was forwarded
    std::vector<Tally> tallies;
    std::vector<Refusal> refusals;        // the newest last
    std::vector<AuditedRefusal> audited;  // the same
    std::size_t remarks = 0;              // findings worth a line in the log since the last `take_sums`
  };

  // A subscription that was turned away.
  struct Rejection {
    Time time;
    FrameworkRecord record;  // with the real roles that it was to get
    std::shared_ptr<const Policy> policy;
    std::string_view reason;
    std::string rule, detail;
    std::size_t remarks = 0;
  };

  void set_policy(std::shared_ptr<const Policy> policy, Time now);
  // Returns how many findings like this one, itself included, the framework has had since the last
  // `take_sums`. Zero for those that no log shows one by one.
  std::size_t note(const Finding& finding, Time now);
  // Gives out each tally that has grown since the last call, and forgets what is too old.
  void take_sums(Time now, const std::function<void(const History&, const Tally&, std::int64_t)>& take);

  [[nodiscard]] const std::shared_ptr<const Policy>& policy() const { return policy_; }
  [[nodiscard]] Time policy_time() const { return policy_time_; }
  [[nodiscard]] const History* history(const std::string& framework_id) const;
  // The newest last.
  [[nodiscard]] const std::deque<Rejection>& rejections() const { return rejections_; }

 private:
  History& touch(const Finding& finding, Time now);
  std::size_t note_rejection(const Finding& finding, Time now);

  std::shared_ptr<const Policy> policy_;
  Time policy_time_;
  std::list<History> histories_;  // the last one touched is first
  std::unordered_map<std::string_view, std::list<History>::iterator> by_id_;
  std::deque<Rejection> rejections_;
};

}  // namespace mpp
