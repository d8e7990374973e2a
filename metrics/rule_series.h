#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "metrics/exposition.h"
#include "policy/findings.h"
#include "policy/time.h"

namespace mpp {

class Governor;

// The series that are labelled by rule.
class RuleSeries {
 public:
  void set_policy(std::shared_ptr<const Policy> policy);
  void count(const Finding& finding);
  void expose(Exposition& out, const Governor* governor, Time now) const;

 private:
  struct Counts;
  // What a rule of one policy counts into. Rules of one name share their counts across reloads, and
  // so do their constraints of one text.
  struct Handle {
    std::weak_ptr<const Policy> policy;
    std::shared_ptr<Counts> counts;
    std::vector<std::shared_ptr<std::uint64_t>> failures;  // one for each of the rule's constraints
  };
  struct Shown;

  void bind(const Rule& rule, const std::shared_ptr<const Policy>& policy);
  [[nodiscard]] std::map<std::string_view, Shown> shown_rules(const Governor* governor, Time now) const;

  std::shared_ptr<const Policy> policy_;
  std::unordered_map<const Rule*, Handle> handles_;
  std::map<std::string, std::weak_ptr<Counts>> by_name_;
  mutable std::size_t surveyed_rules_ = 0;  // whose eligible agents a scrape has asked for
};

}  // namespace mpp
