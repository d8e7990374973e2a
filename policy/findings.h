#pragma once

#include <string_view>

#include "policy/rules/policy.h"

namespace mpp {

class Session;

// One thing that the policy decided. Metrics, logs and explanations are all made from these.
// The views live only as long as the call that reports them.
struct Finding {
  enum class Kind {
    kSubscribed,      // the framework got its rule, at a subscription or later; `detail` has the roles
    kOfferForwarded,  //
    kOfferDropped,    // `reason` is a DropReason's name; `constraint` is set where one failed
    kRewrite,         // `reason` is "role", "container" or "redaction"
    kRefusal,         // `reason` is "rejected", "identity", "update", "offer", "resources",
                      // "container", "executor", "operation", "pool" or "agent"
    kAudit,           // `reason` is "reject", "role", "constraint", "container" or "offers"
  };

  Kind kind;
  const Session& session;
  const Rule& rule;
  std::string_view reason = {};  // a string literal from the lists above, fit for a metric's label
  const Constraint* constraint = nullptr;
  std::string_view subject = {};  // the task's id or the agent's host name; a peer's text
  std::string_view detail = {};   // a sentence for people; may hold a peer's text, never a secret
};

class Findings {
 public:
  virtual ~Findings() = default;
  // Must not call back into the session or the governor, except to read.
  virtual void report(const Finding& finding) = 0;
};

}  // namespace mpp
