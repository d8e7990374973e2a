#pragma once

#include <memory>
#include <string>

#include "policy/engine/decision.h"
#include "policy/findings.h"
#include "policy/mesos/master_abilities.h"
#include "policy/protocol/framework_registry.h"
#include "policy/protocol/protocol.h"

namespace mpp {

// One session's framework: what it asked for and who it is, and the terms that it has.
class GovernedFramework {
 public:
  GovernedFramework(FrameworkRegistry& registry, Findings& findings)
      : registry_(registry), findings_(findings) {}

  [[nodiscard]] const mesos::FrameworkInfo& info() const { return record.asked().framework_info(); }
  // Empty until the master has given one.
  [[nodiscard]] const std::string& id() const { return info().id().value(); }
  [[nodiscard]] const Protocol& protocol() const { return protocol_of(record.peer()); }
  [[nodiscard]] const FrameworkRegistry& registry() const { return registry_; }

  void store() {
    if (registered) registry_.put(record, terms);
  }

  struct Remark {
    std::string_view reason = {};
    std::string_view subject = {};
    std::string_view detail = {};
    const Entry* entry = nullptr;  // if it is not the rule
    const Constraint* constraint = nullptr;
    bool objects = true;
  };
  // With no `role`, it is about the framework as a whole.
  void report(Finding::Kind kind, const RoleTerms* role, const Remark& remark) const {
    const Rule& rule = role ? *role->rule : *terms->rule;
    findings_.report({kind, record, *terms->policy, rule, remark.entry ? *remark.entry : rule, remark.reason,
                      remark.subject, remark.detail, remark.constraint, remark.objects, terms.get()});
  }
  // Reports its rules and roles, the rejected roles, and what audited rules would make of them.
  void announce() const;

  FrameworkRecord record;
  std::shared_ptr<const Terms> terms;
  MasterAbilities master;   // of the master that got its last SUBSCRIBE
  bool registered = false;  // its session is the one of this id, and keeps the stored record

 private:
  FrameworkRegistry& registry_;
  Findings& findings_;
};

// What `announce` would tell, in a form that can be compared.
[[nodiscard]] std::string placement_text(const Terms& terms);

}  // namespace mpp
