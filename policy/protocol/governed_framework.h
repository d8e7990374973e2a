#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "policy/engine/decision.h"
#include "policy/engine/placement.h"
#include "policy/mesos/master_abilities.h"
#include "policy/protocol/framework_registry.h"
#include "policy/protocol/protocol.h"

namespace mpp {

// One session's framework: what it asked for and who it is, and the terms that it has.
class GovernedFramework {
 public:
  GovernedFramework(FrameworkRegistry& frameworks, Findings& findings)
      : registry(frameworks), findings_(findings) {}

  [[nodiscard]] const mesos::FrameworkInfo& info() const { return record.asked().framework_info(); }
  // Empty until the master has given one.
  [[nodiscard]] const std::string& id() const { return info().id().value(); }
  [[nodiscard]] const Protocol& protocol() const { return protocol_of(record.peer()); }

  void store() {
    if (registered) registry.put(record, terms);
  }

  // With no `role`, it is about the framework as a whole.
  void report(Finding::Kind kind, const RoleTerms* role, const Remark& remark) const {
    const Rule& rule = role ? *role->rule : *terms->rule;
    findings_.report({kind, record, *terms->policy, rule, remark.entry ? *remark.entry : rule, remark.reason,
                      remark.subject, remark.detail, remark.constraint, remark.objects, terms.get()});
  }
  // Reports its rules and roles, unless they are what it reported last.
  void announce() {
    if (const std::string text = placement_text(*terms); std::exchange(announced_, text) != text)
      report_placement(*terms, registered, std::bind_front(&GovernedFramework::report, this));
  }

  FrameworkRegistry& registry;
  FrameworkRecord record;
  std::shared_ptr<const Terms> terms;
  MasterAbilities master;   // of the master that got its last SUBSCRIBE
  bool registered = false;  // its session is the one of this id, and keeps the stored record

 private:
  Findings& findings_;
  std::string announced_;
};

}  // namespace mpp
