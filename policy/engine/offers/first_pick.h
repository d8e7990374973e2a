#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "policy/engine/offers/offer_case.h"

namespace mpp {

// `offers.first_pick`: which frameworks wait for which agents, and for how long each agent has been kept.
class FirstPicks {
 public:
  // A subscribed framework that has first pick in some role.
  class Claimant {
   public:
    // `wants` tells whether the master would offer anything to one of its roles now.
    Claimant(FirstPicks& all, std::string framework_id, std::shared_ptr<const Terms> terms,
             std::function<bool(const RoleTerms&)> wants);
    Claimant(Claimant&&) = delete;
    ~Claimant();

    void set_terms(std::shared_ptr<const Terms> terms) { terms_ = std::move(terms); }
    // It does not wait for an agent while it holds an offer of it, nor for `seconds` after.
    void hold(const std::string& agent);
    void release(const std::string& agent, bool was_held, double seconds, Time now);
    void revive();

    [[nodiscard]] const std::string& framework_id() const { return framework_id_; }
    [[nodiscard]] const std::shared_ptr<const Terms>& terms() const { return terms_; }
    [[nodiscard]] bool wants(const RoleTerms& role) const { return wants_(role); }
    [[nodiscard]] bool holds(std::string_view agent) const { return interest_in(agent).held > 0; }
    [[nodiscard]] bool holds_any() const { return held_ > 0; }
    // Offers are numbered as they are shown. An agent's last is zero if there was none since the last REVIVE.
    [[nodiscard]] std::uint64_t showings() const { return showings_; }
    [[nodiscard]] std::uint64_t last_showing(std::string_view agent) const {
      return interest_in(agent).last_showing;
    }
    [[nodiscard]] std::uint64_t revives() const { return revives_; }

   private:
    friend class FirstPicks;
    struct Interest {
      int held = 0;
      Time declined_until;
      std::uint64_t last_showing = 0;
    };

    [[nodiscard]] Interest interest_in(std::string_view agent) const;
    [[nodiscard]] bool is_free_for(std::string_view agent, Time now) const;
    [[nodiscard]] bool waits_for(const ClusterContext& cluster, const RoleTerms& role,
                                 const AgentFacts& agent, Time now) const;

    FirstPicks& all_;
    std::uint64_t number_ = ++all_.claims_;
    std::string framework_id_;
    std::shared_ptr<const Terms> terms_;
    std::function<bool(const RoleTerms&)> wants_;
    ByName<Interest> agents_;
    int held_ = 0;
    std::uint64_t showings_ = 0;
    std::uint64_t revives_ = 0;
  };

  // By numbers that are never used again.
  [[nodiscard]] const std::map<std::uint64_t, const Claimant*>& claimants() const { return claimants_; }

  // The rule of a framework for which the agent is kept from this one, or null.
  [[nodiscard]] const Rule* rival(const OfferCase& offer) const;

  // Goes on looking at which agents are kept. True if `kept_hosts` has changed.
  [[nodiscard]] bool update(const ClusterContext& cluster, Time now);
  // The host names that the master need not offer to frameworks under this rule.
  [[nodiscard]] std::vector<std::string> kept_hosts(const Rule& rule) const;

 private:
  // One for each agent, and not for each framework: the waits of several would cover each other's lapses.
  struct Wait {
    Time since;
    Time unwanted_since = Time::max();
  };
  struct Candidates {
    std::shared_ptr<const Terms> terms;  // keeps the rule alive
    AgentSubset agents = {};
  };
  // The search for the agents that frameworks wait for, which may take several updates.
  struct Search {
    std::map<std::string, std::set<std::string>> awaited;  // agents' ids, by rule
    int examined = 0;
    Job job;
  };

  // Notes that some framework waits for the agent. False while it has been kept too long.
  [[nodiscard]] bool keep(std::string_view agent, Time now) const;
  Job search();
  Job search_for(std::uint64_t claimant, std::shared_ptr<const Terms> terms, const RoleTerms& role);
  [[nodiscard]] bool conclude(const ClusterView& view, Time now);

  std::map<std::uint64_t, const Claimant*> claimants_;  // by their numbers
  std::uint64_t claims_ = 0;
  mutable ByName<Wait> waits_;
  std::map<const Rule*, Candidates> candidates_;             // the agents that pass a rule's constraints
  std::map<std::string, std::set<std::string>> kept_hosts_;  // by rule
  Time next_update_;
  std::optional<Search> search_;
  // For the search, during one update.
  const ClusterContext* cluster_ = nullptr;
  Time now_;
  int budget_ = 0;
};

}  // namespace mpp
