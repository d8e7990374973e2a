#pragma once

#include <memory>
#include <string>
#include <vector>

#include "policy/protocol/accept_plan.h"
#include "policy/protocol/event_redactor.h"
#include "policy/protocol/negotiation.h"
#include "policy/protocol/offer_flow.h"
#include "policy/protocol/reconciliation.h"

namespace mpp {

// A framework's ACCEPT and DECLINE calls, from their translation to the master's answer.
class OfferAnswers {
 public:
  // The offers and the effects of such a call, which the master's answer confirms or undoes.
  struct Held {
    std::vector<std::string> offers;
    std::unique_ptr<AcceptEffects> effects;
  };

  OfferAnswers(const LiveCluster& cluster, GovernedFramework& framework, SessionHost& host, OfferFlow& offers,
               Negotiation& negotiation, Reconciliation& reconciliation, EventRedactor& redactor)
      : cluster_(cluster),
        framework_(framework),
        host_(host),
        offers_(offers),
        negotiation_(negotiation),
        reconciliation_(reconciliation),
        redactor_(redactor) {}

  [[nodiscard]] Handling on_accept(mesos::Call::Accept& accept, Held& held, Time now);
  [[nodiscard]] Handling on_decline(mesos::Call::Decline& decline, Held& held, Time now);

  // The master has taken the call, or may have.
  void keep(const Held& held, Time now);
  // The master has refused the call, with this text.
  void undo(const Held& held, const std::string& text, Time now);
  // The master has turned one launch down.
  void on_launch_refused(const std::string& task, Time now);

  // When the framework is to be shown hidden reservations as unreserved again, or Time::max().
  [[nodiscard]] Time due() const;
  void review(Time now);

 private:
  [[nodiscard]] Decision find_offers(const mesos::Call::Accept& accept, std::vector<HeldOffer*>& found,
                                     Time now);
  [[nodiscard]] Handling refuse(const mesos::Call::Accept& accept, const Decision& why, const RoleTerms* role,
                                Time now);
  [[nodiscard]] bool count_effects(AcceptEffects& effects, const RoleTerms& role, const Amounts& launched,
                                   Time now);
  void withhold_hidden_reservations(bool permanently, Time now);

  LiveCluster cluster_;
  GovernedFramework& framework_;
  SessionHost& host_;
  OfferFlow& offers_;
  Negotiation& negotiation_;
  Reconciliation& reconciliation_;
  EventRedactor& redactor_;
};

}  // namespace mpp
