#pragma once

#include <map>
#include <memory>

#include "metrics/exposition.h"
#include "policy/analysis/eligible_agents.h"
#include "policy/findings.h"
#include "policy/text/by_name.h"

namespace mpp {

// The series that are labelled by rule or guard. An entry that keeps its name keeps its counts across
// reloads, and so do its constraints of one text.
class RuleSeries {
 public:
  // Makes the series of the policy's entries. Call it before the governor gets the policy.
  void set_policy(std::shared_ptr<const Policy> policy);
  // An empty one until then.
  [[nodiscard]] const Policy& policy() const { return *policy_; }
  void count(const Finding& finding);
  Job survey(const Governor& governor, Time now);
  void expose(Exposition& out, const Governor* governor, Time now) const;

 private:
  struct Counts;
  struct Shown;

  [[nodiscard]] Counts& counts_of(const Entry& entry) const;
  [[nodiscard]] std::map<std::string_view, Shown> shown_entries(const Governor* governor, Time now) const;

  std::shared_ptr<const Policy> policy_ = std::make_shared<Policy>();
  mutable ByName<std::shared_ptr<Counts>> counts_;
  mutable const decltype(counts_)::value_type* last_ = nullptr;  // findings come in runs for one entry
  EligibleAgents eligible_;
};

}  // namespace mpp
