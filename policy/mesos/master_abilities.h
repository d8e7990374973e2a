#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace mpp {

// What a master can do, and what aborts it, by its version. This is the only place that compares versions.
class MasterAbilities {
 public:
  enum class Feature {
    kSuppressedRoles,  // in a v1 SUBSCRIBE, heeded and without danger
    kOperatorTeardown,
    kUpdateFramework,
    kUpdateQuota,
    kOfferConstraints,
  };
  enum class Defect {
    // It aborts if a SUBSCRIBE adds a suppressed role to a framework, or drops one (MESOS-9870).
    kSuppressedRoleChange,
    // It aborts if an agent returns to it after a failover while it has an operator's SUBSCRIBE (MESOS-8601).
    kOperatorEvents,
    // It can abort once a role has only ranges or sets reserved on an agent (MESOS-9555).
    kReservationWithoutScalars,
    // When a v1 SUBSCRIBE takes over from a driver, it drops the metrics of the driver's principal. It aborts
    // for want of them when the driver comes back.
    kPrincipalMetrics,
    // An agent of this release puts a Docker task's command check, and under `filesystem/shared` a volume's
    // paths, into a script that root runs on the host.
    kAgentQuotesNothing,
    // An agent of this release runs the command check of a task in a group as the executor's user, unless the
    // check names one (MESOS-9332).
    kAgentChecksAsExecutor,
  };

  // A version that cannot be read, or none, has no feature and every defect.
  MasterAbilities() = default;
  // As /version and MasterInfo have it: "1.6.2", or "1.8.0-rc1".
  explicit MasterAbilities(std::string_view version);
  // Every feature and no defect.
  [[nodiscard]] static MasterAbilities newest();

  [[nodiscard]] bool known() const { return release_ != 0; }
  [[nodiscard]] bool can(Feature feature) const;
  [[nodiscard]] bool has(Defect defect) const;
  // As "UPDATE_QUOTA needs Mesos 1.9 or later, and the master is 1.6.2". Empty if it can.
  [[nodiscard]] std::string lacks(Feature feature) const;

  friend bool operator==(const MasterAbilities&, const MasterAbilities&) = default;

 private:
  std::uint32_t release_ = 0;  // 1.6.2 is 1'006'002
};

}  // namespace mpp
