#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "policy/rules/policy.h"

namespace mpp {

// Whether `wide` surely matches every framework that `narrow` does. It leaves out the key `rule`.
[[nodiscard]] bool match_covers(const Match& wide, const Match& narrow);

// Finds the enforced rules that cover a match, without trying each. A rule with `name: spark-*` is indexed
// under "spark-", and one with `user: "*-svc"` under "-svc". Only rules with no such text, as with "*a*", are
// always tried.
class RuleIndex {
 public:
  explicit RuleIndex(const Policy& policy);

  // The first rule that surely matches all that `match` does, or the one for unmatched frameworks.
  [[nodiscard]] const Rule& covering(const Match& match) const;
  // The earlier rules that between them take every framework that `rule` matches; or none.
  [[nodiscard]] std::vector<const Rule*> shadowing(const Rule& rule) const;

 private:
  const Policy& policy_;
  std::unordered_map<std::string, std::vector<const Rule*>> by_index_key_;  // each in the order of the policy
};

}  // namespace mpp
