#pragma once

// A loaded policy file. It never changes once loaded, and is shared as shared_ptr<const Policy>.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/mesos/amounts.h"
#include "policy/mesos/record.pb.h"
#include "policy/rules/constraint.h"
#include "policy/rules/match.h"
#include "policy/rules/place.h"
#include "policy/rules/role_map.h"
#include "policy/rules/schedule.h"
#include "policy/rules/task_rule.h"
#include "policy/time.h"

namespace mpp {

// The `offers` section. A guard has only the two durations.
struct OfferRule {
  std::vector<std::string> resources;  // none shows every type
  bool totals = false;
  bool whole_agent = false;
  bool first_pick = false;
  std::optional<Duration> hold_at_most;
  std::optional<Duration> min_refuse;
};

// Under `limits`, the number of live tasks. Each counts as a thousand, like any other whole unit.
inline constexpr const char* kTaskCount = "tasks";

// One key under `limits`.
struct Limit {
  enum class Scope { kFramework, kPrincipal, kUser, kRole, kTotal };

  Scope scope = Scope::kTotal;
  Amounts most;  // may also name pools, and kTaskCount
  Place place = {};
  Amounts percent = {};  // of what the active agents have; for the resources that `most` lacks

  // `limits.reclaim`, which only the total can have.
  struct Reclaim {
    Scope among = Scope::kPrincipal;  // never kTotal
    Duration after{};
    Place place = {};
  };
  std::optional<Reclaim> reclaim = std::nullopt;

  [[nodiscard]] bool names(std::string_view resource) const {
    return most.contains(resource) || percent.contains(resource);
  }
  // In a cluster whose active agents have `capacity`.
  [[nodiscard]] Amounts most_of(const Amounts& capacity) const;
  // As it was written: "cpus 90%, mem 4096".
  [[nodiscard]] std::string text() const;
};

struct PoolUse {
  std::string pool;
  Milli per_task = 0;  // zero shows the pool in offers; whole thousands for a pool of items
};

// What rules and guards have in common.
struct Entry {
  std::string name;
  Place place = {};
  bool audit = false;
  std::string message;  // added to what a refused framework is told
  Match match;
  std::vector<Constraint> constraints;
  std::optional<ContainerRule> container;
  TaskRule tasks;
  OfferRule offers;
  std::vector<Limit> limits;
  std::optional<double> calls_per_second;  // of each framework
  bool is_guard = false;
};

[[nodiscard]] inline const char* kind_of(const Entry& entry) { return entry.is_guard ? "guard" : "rule"; }
// As in "guard 'no-root'".
[[nodiscard]] inline std::string title_of(const Entry& entry) {
  return kind_of(entry) + (' ' + words::quote(entry.name));
}

// What a framework is given. Of the rules, the first that matches governs each role that it asks for.
struct Rule : Entry {
  std::optional<std::string> reject;  // the reason
  RoleMap role;
  std::vector<Constraint> dedicated;
  std::vector<std::string> reveal;
  std::vector<PoolUse> pools;
};

// An item of a guard's `except`.
struct Exception {
  Match match;
  Patterns task;      // without it, the whole guard is lifted
  Schedule schedule;  // from `until`
  Place place = {};
};

// What nobody may exceed. All guards that match apply.
struct Guard : Entry {
  Guard() { is_guard = true; }

  std::vector<Exception> except;
  std::string withholds;  // of an order: the frameworks that match get no offers, and are told this
  Schedule schedule;      // from `during`, `from` and `until`
};

// So much of a pool: an amount, or items.
struct PoolShare {
  Milli amount = 0;  // a thousand for each item
  std::vector<std::string> items;
};

struct Pool {
  std::string name;
  Place place = {};
  bool itemized = false;
  PoolShare capacity;
  std::map<std::string, PoolShare, std::less<>> reserved;  // by real role; disjoint parts of `capacity`
};

struct Quota {
  std::string role;
  Place place = {};
  Amounts guarantee;
  Amounts limit;
};

struct ReservationRule {
  std::string name;
  Place place = {};
  std::string role;
  int count = 1;
  Amounts each;  // empty for `each: agent`
  std::vector<Constraint> constraints;
  Schedule schedule = {};  // from `from` and `until`
  std::optional<Duration> evict_after = std::nullopt;
};

// The name of the rule for frameworks that no other matches. A policy file cannot use it.
inline constexpr const char* kUnmatched = "(unmatched)";

struct Policy {
  std::string file;  // for messages
  std::string hash;  // of the file's bytes
  std::string text;  // those bytes, to store while a framework stays under this policy
  std::vector<Rule> rules;
  // Governs frameworks that no rule matches. It has `reject` under `unmatched: reject`.
  Rule unmatched{{.name = kUnmatched}};
  std::vector<Guard> guards;
  std::vector<Pool> pools;
  std::vector<Quota> quotas;
  std::vector<ReservationRule> reservations;
  std::vector<std::string> abandon_volumes;
  std::vector<std::string> accounting_labels;
  absl::TimeZone zone;
};

// Null if there is none.
[[nodiscard]] inline const ReservationRule* reservation_named(const Policy& policy, std::string_view name) {
  const auto entry = std::ranges::find(policy.reservations, name, &ReservationRule::name);
  return entry == policy.reservations.end() ? nullptr : &*entry;
}

struct RuleChoice {
  const Rule* rule = nullptr;  // never null
  // Set where the choice hangs on a principal that the proxy cannot read. `rule` is the one in doubt.
  bool undecidable = false;
  std::vector<const Rule*> audited = {};  // those that match before it, and are passed over
};

// For the one role in `applicant`.
[[nodiscard]] RuleChoice choose_rule(const Policy& policy, const Applicant& applicant);

// The rules, and then the guards.
[[nodiscard]] std::vector<const Entry*> entries_of(const Policy& policy);

// Whether some part of the policy cannot be applied without the cluster view.
[[nodiscard]] bool needs_view(const Policy& policy);
// Whether some part of it rests on who has which tasks: pools, limits and whole agents do.
[[nodiscard]] bool needs_tasks(const Policy& policy);
// The first time after `now` at which a guard or an exception may begin or end, or Time::max().
[[nodiscard]] Time next_edge(const Policy& policy, Time now);

}  // namespace mpp
