#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "policy/protocol/governed_framework.h"
#include "policy/protocol/host.h"
#include "policy/protocol/policy_in_force.h"
#include "policy/protocol/role_detour.h"

namespace mpp {

// What the master is told of a framework: its SUBSCRIBE, and each UPDATE_FRAMEWORK that it or a reload asks
// for. If a reload moves a framework from role `a` to `b`, that takes effect only when the master has taken
// the UPDATE_FRAMEWORK. Until then, and if the master refuses, the framework stays in `a`, under all other
// keys of the new rule.
class Negotiation {
 public:
  // `on_terms` is called when the framework has new terms, with the old ones.
  Negotiation(PolicyInForce& in_force, GovernedFramework& framework,
              std::function<void(const Terms&, Time)> on_terms)
      : in_force_(in_force), framework_(framework), on_terms_(std::move(on_terms)) {}

  // See Session::open and Session::resume.
  [[nodiscard]] std::optional<std::string> open(const mesos::Call::Subscribe& subscribe, const Peer& peer,
                                                Time now);
  void resume(const FrameworkRecord& record, Time now);
  // With `leaving`, it has the framework's own failover time-out.
  [[nodiscard]] mesos::Call::Subscribe subscription(const MasterAbilities& master, bool leaving, Time now);
  // See Session::subscribe_again.
  [[nodiscard]] bool subscribe_again(bool subscribed, Time now);
  // True if the subscription had the framework's own time-out.
  [[nodiscard]] bool on_subscribed(const mesos::Event::Subscribed& subscribed);
  void stream_lost(bool catch_up, Time now);

  // Catches up with the policy, the time and the cluster view. Does nothing while an update is in flight.
  void refresh(Time now);
  // Has the next `refresh` make the terms anew, since the record has changed.
  void reconsider() { revision_ = 0; }
  [[nodiscard]] bool reconsidering() const;
  // Asks for the update that puts the framework's own failover time-out back.
  void restore_timeout() { update_due_ = true; }

  [[nodiscard]] bool update_due() const { return update_due_; }
  [[nodiscard]] bool next_update(mesos::Call& call, bool leaving);
  // Rewrites the framework's own update, or answers it.
  [[nodiscard]] std::optional<Answer> on_update_framework(mesos::Call& call, Time now);
  enum class Outcome { kTaken, kRefused, kTimeoutRestored };
  [[nodiscard]] Outcome on_answer(bool taken, const std::string& text, Time now);

  [[nodiscard]] const MasterAbilities& master() const { return framework_.master; }
  [[nodiscard]] bool in_flight() const { return update_ != nullptr; }
  // The terms of the update in flight, or null.
  [[nodiscard]] std::shared_ptr<const Terms> terms_in_flight() const {
    return update_ ? update_->terms : nullptr;
  }
  // The master may have the proxy's failover time-out in place of the framework's own.
  [[nodiscard]] bool on_grace() const { return on_grace_; }
  // Today's rules govern it.
  [[nodiscard]] bool up_to_date() const;
  // Why the master refused the roles of today's policy; empty if it did not.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }

 private:
  // An UPDATE_FRAMEWORK in flight.
  struct Update {
    enum class Author { kFramework, kProxy, kDeparture } author;
    mesos::Call::Subscribe asked = {};
    std::shared_ptr<const Terms> terms = nullptr;
    Pushdown pushdown = {};
  };

  [[nodiscard]] const ClusterView& view() const { return in_force_.cluster_context().view; }
  void subscribe_under(std::shared_ptr<const Terms> terms, Time now);
  [[nodiscard]] std::set<std::string> roles_at_master() const;
  void refuse_roles(const std::string& reason);
  void confirm_user();
  void ask_for_user();
  void learn(const mesos::FrameworkInfo& at_master);
  void adopt(std::shared_ptr<const Terms> terms, Time now);
  void raise_timeout(mesos::FrameworkInfo& info);
  [[nodiscard]] Pushdown wanted_pushdown(const Terms& terms) const;
  void propose(mesos::Call& call, Update proposal);
  void take_asked(Update& proposal, Time now);
  void on_refusal(const Update& proposal, const std::string& text);

  PolicyInForce& in_force_;
  GovernedFramework& framework_;
  std::function<void(const Terms&, Time)> on_terms_;

  std::uint64_t revision_ = 0;   // of the policy that the terms were last made from
  bool wrong_identity_ = false;  // they were made for another user or principal than the master has
  std::shared_ptr<const Terms> wanted_terms_;  // waiting for the master to take their roles
  std::unique_ptr<Update> update_;
  std::string refusal_;
  bool update_due_ = false;
  bool on_grace_ = false;
  bool resumed_ = false;  // its scheduler runs on, and has not sent this SUBSCRIBE
  RoleDetour detour_;

  Pushdown pushdown_;  // as the master has it
  bool master_takes_pushdown_ = false;
  bool pushdown_refused_ = false;
};

}  // namespace mpp
