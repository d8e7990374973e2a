#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "policy/mesos/common.pb.h"
#include "policy/mesos/record.pb.h"
#include "policy/rules/network.h"
#include "policy/rules/pattern.h"

namespace mpp {

// A framework as rules see it. Its principal is the one in `info`, or else the one in `peer`.
struct Applicant {
  const mesos::FrameworkInfo& info;
  const Peer& peer;
  const std::string* role = nullptr;  // the one role in question; null for a framework that has none
  const std::string* rule = nullptr;  // the name of that role's rule, once it is chosen

  // Null if it has none, or none that the proxy can read.
  [[nodiscard]] const std::string* principal() const;
};

// One of them must match. An empty list stands for a key that was not given.
using Patterns = std::vector<Pattern>;

[[nodiscard]] inline bool any_matches(const Patterns& patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [&](const Pattern& pattern) { return pattern.matches(text); });
}

// The `match` section of a rule, a guard or an exception.
struct Match {
  Patterns name;
  Patterns principal;
  Patterns user;
  Patterns role;
  std::vector<std::pair<std::string, Patterns>> labels;
  std::vector<Network> source;
  Patterns listener;
  Patterns certificate;
  Patterns id;
  Patterns rule;  // only in a guard: the name of the governing rule
};

enum class Matched {
  kNo,
  kYes,
  kInDoubt,  // all else holds, and the principal is in credentials that the proxy cannot read
};

[[nodiscard]] Matched matches(const Match& match, const Applicant& applicant);

// The first key that fails, in a line such as "name is 'etl', not 'Spark*' or 'spark-*'". It quotes
// the framework's text. Empty if the framework matches.
[[nodiscard]] std::string why_not(const Match& match, const Applicant& applicant);

}  // namespace mpp
