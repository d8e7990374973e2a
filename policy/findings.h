#pragma once

#include <string_view>

#include "policy/rules/policy.h"

namespace mpp {

struct EndedTask;
struct Terms;

// One thing that the policy decided. Metrics, logs and explanations are all made from these.
// The views live only as long as the call that reports them.
struct Finding {
  enum class Kind {
    kSubscribed,      // the framework got this rule, at a subscription or later; `detail` has the roles
    kRejection,       // its subscription is turned away, or a reload has rejected all its roles
    kOfferForwarded,  //
    kOfferDropped,    // `constraint` is set where one failed
    kOfferTakenBack,  // after `hold_at_most`
    kRewrite,         // `reason` is "role", "container" or "redaction"
    kNote,            // a task may work otherwise after its conversion
    kRefusal,         // of a launch, an operation, an update, or one role of several
    kCallDelayed,     // `reason` is "calls_per_second" or, for the master's, "rate_limits"
    kTaskEnded,       // the proxy has sent its KILL; `entry` has only a name and a line
    kAuditedOffer,    // an audited entry would have dropped an offer, or shown it otherwise
    kAudit,           // anything else that one would have done
  };

  Kind kind;
  const FrameworkRecord& framework;
  const Policy& policy;
  const Entry& rule;   // the one that governs the role in question
  const Entry& entry;  // the rule or guard that decided
  // A string literal that is fit for a metric's label: a ReasonRow's `name`, or under audit its `audit_kind`.
  std::string_view reason = {};
  std::string_view subject = {};  // the task's id, the agent's host name or the role; a peer's text
  std::string_view detail = {};   // a sentence for people; may hold a peer's text, never a secret
  const Constraint* constraint = nullptr;
  bool objects = true;           // under audit: false where the entry would only change something
  const Terms* terms = nullptr;  // all that the policy makes of the framework

  [[nodiscard]] const mesos::FrameworkInfo& info() const { return framework.asked().framework_info(); }
  // Empty until the master has given one.
  [[nodiscard]] const std::string& framework_id() const { return info().id().value(); }
};

// The part of a Finding that its maker knows.
struct Remark {
  std::string_view reason = {};
  std::string_view subject = {};
  std::string_view detail = {};
  const Entry* entry = nullptr;  // if it is not the rule
  const Constraint* constraint = nullptr;
  bool objects = true;
};

// The audit kinds that are no reason to drop or refuse anything.
inline constexpr std::string_view kAuditOfRole = "role";
inline constexpr std::string_view kAuditOfLimits = "limits";
inline constexpr std::string_view kAuditOfRunTime = "max_run_time";
inline constexpr std::string_view kAuditOfReclaim = "reclaim";

class Findings {
 public:
  virtual ~Findings() = default;
  // Must not call back into the session or the governor, except to read.
  virtual void report(const Finding& finding) = 0;
  // Any task of the cluster. It must not read the governor, whose view is changing.
  virtual void task_ended(const EndedTask& /*ended*/) {}
};

}  // namespace mpp
