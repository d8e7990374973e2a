#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "policy/protocol/governed_framework.h"
#include "policy/protocol/host.h"

namespace mpp {

// Which of a framework's roles want offers, which real roles the master has suppressed, and the SUPPRESS and
// REVIVE calls that bring the two in line. A real role is suppressed while all the asked roles that are
// mapped to it are suppressed or rejected, and while it waits for room under its limits.
//
// On a master that aborts when a framework drops a suppressed role, a mapped role is never suppressed: the
// framework would drop it by going straight to the master. Its offers are declined instead, until the REVIVE.
class Suppression {
 public:
  using RoleList = google::protobuf::RepeatedPtrField<std::string>;

  explicit Suppression(GovernedFramework& framework) : framework_(framework) {}

  [[nodiscard]] bool suppressed(std::string_view asked) const { return suppressed_.contains(asked); }
  [[nodiscard]] bool wants(const RoleTerms& role) const { return role.admitted() && !suppressed(role.asked); }
  [[nodiscard]] bool wants(std::string_view real) const;
  [[nodiscard]] bool lacks_room(std::string_view real) const;
  // An offer to this role comes only because the master could not be told to suppress it, or not in time.
  // It is to be declined unshown, with a long filter.
  [[nodiscard]] bool suppressed_by_declines(std::string_view real) const;
  // A REVIVE of the framework's waits in the proxy.
  [[nodiscard]] bool revive_waits() const;

  // Follows the framework's record and terms. Returns the asked roles that want offers again, or are new.
  std::vector<std::string> follow(const Terms* old);
  // Takes the suppressed real roles of a SUBSCRIBE or an UPDATE_FRAMEWORK, and adds those that must stay so.
  void amend(RoleList& roles, const Terms& terms, bool by_framework, Time now);
  // The master has taken that call.
  void confirm(Time now);

  // Rewrites a SUPPRESS or a REVIVE. `woken` gets the asked roles that a REVIVE names.
  [[nodiscard]] Handling on_call(mesos::Call& call, std::vector<std::string>& woken, Time now);
  [[nodiscard]] bool next_call(mesos::Call& call, Time now);
  // When `next_call` will have something to give, or Time::max().
  [[nodiscard]] Time due() const;

  void set_lacks_room(const std::string& real, bool lacks_room);
  // The proxy's own REVIVE, which neither `min_refuse` nor a pause delays.
  void revive(const std::string& real) { roles_[real].revive_due = true; }
  void revive_all();
  // An offer is taken back, and the framework's own REVIVEs of the role are to wait until then.
  void pause_revives(const std::string& real, Time until, Time now);
  // The master may keep a filter that only a REVIVE lifts.
  void note_long_filter();

 private:
  struct RealRole {
    bool at_master = false;  // suppressed there, or by filters
    bool lacks_room = false;
    bool revive_due = false;
    bool revive_asked = false;  // by the framework
    Time next_asked_revive;
    Time paused_until;

    [[nodiscard]] bool needs_revive() const { return at_master || revive_due || revive_asked; }
    [[nodiscard]] Time earliest_revive() const;
  };

  [[nodiscard]] bool may_suppress(const std::string& real) const;
  void store_waiting_revive();
  void note_revived(const RoleList& real_roles, Time now);

  GovernedFramework& framework_;
  std::set<std::string, std::less<>> suppressed_;  // asked roles
  std::map<std::string, RealRole, std::less<>> roles_;
  std::set<std::string> in_flight_;  // the suppressed roles of the last `amend`
  bool lifting_filters_ = false;
};

}  // namespace mpp
