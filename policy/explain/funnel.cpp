#include <algorithm>
#include <deque>
#include <tuple>

#include "policy/engine/master_offer.h"
#include "policy/engine/offer_stages.h"
#include "policy/explain/parts.h"
#include "policy/text/words.h"

namespace mpp {

namespace {

// What keeps agents away beside the constraints. It copies what it needs of the entry to blame, since a
// reload may come while agents are counted.
struct FunnelObstacle {
  bool busy = false;  // their CPUs are in use
  Reason reason = Reason::kNone;
  Place place = {};
  std::string entry = {};

  bool operator<(const FunnelObstacle& other) const {
    return std::tie(busy, reason, place.line, entry) <
           std::tie(other.busy, other.reason, other.place.line, other.entry);
  }
};

constexpr ReasonRow kBusyRow{Reason::kNone,
                             ReasonRow::Kind::kNotOffered,
                             "busy",
                             "",
                             "has all its CPUs in use, or reserved for other roles",
                             "with CPUs that are free, and not reserved for other roles"};

// One of a ReasonRow's phrases, with the name of the rule to blame, or "another rule" if that is hidden.
std::string obstacle_text(std::string_view text, const FunnelObstacle& obstacle) {
  constexpr std::string_view kNamedRule = "rule {}";
  if (obstacle.entry.empty() && text.ends_with(kNamedRule))
    return std::string(text.substr(0, text.size() - kNamedRule.size())) + "another rule";
  const Entry blamed{.name = obstacle.entry};
  return phrase(text, {obstacle.reason, &blamed});
}

FunnelObstacle obstacle_of(Reason reason, const Entry* entry) {
  if (entry == nullptr) return {.reason = reason};
  const Place& place =
      reason == Reason::kDedicated ? static_cast<const Rule*>(entry)->dedicated.front().place : entry->place;
  return {false, reason, place, entry->name};
}

class Funnel {
 public:
  Funnel(const Draft& draft, const Terms& terms, std::span<const RoleTerms* const> roles)
      : draft_(draft), governor_(draft.governor), terms_(terms) {
    for (const EntryInForce& in_force : roles.front()->entries) {
      for (const Constraint& constraint : in_force.entry->constraints) {
        constraints_.push_back(constraint);
        steps_.push_back({in_force.entry == roles.front()->rule ? nullptr : in_force.entry});
      }
    }
    on_amounts_ = mentions(constraints_, Condition::Subject::kOffer);
    // The engine stops at the first constraint that fails, and the funnel counts each.
    for (const RoleTerms* role : roles) {
      RoleTerms& copy = unconstrained_.emplace_back(*role);
      copy.entries.clear();
      if (copy.real == copy.lens->real) continue;
      Lens moved = *copy.lens;  // a trial is counted in the role that it would give
      moved.real = copy.real;
      copy.lens = std::make_shared<const Lens>(std::move(moved));
    }
  }

  void add(const KnownAgent& agent, UsableAgents& usable) {
    ++agents_;
    AgentResult best = try_role(unconstrained_.front(), agent);
    for (std::size_t index = 1; index < unconstrained_.size() && !best.usable(); ++index) {
      if (AgentResult other = try_role(unconstrained_[index], agent); other.usable()) best = std::move(other);
    }
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      steps_[index].alone += !std::ranges::binary_search(best.failed, index);
      steps_[index].together += best.failed.empty() || index < best.failed.front();
    }
    if (best.usable()) {
      ++usable_;
      if (usable.places.insert(agent.place()).second) usable.on_offer += best.on_offer;
    } else if (best.failed.empty()) {
      ++obstacles_[best.obstacle];
    } else if (usable_ == 0 && best.obstacle.reason == Reason::kNone) {
      // Only an agent that nothing else keeps away is worth changing a constraint for.
      AgentFacts& facts = failures_[best.failed].emplace_back(failing_.emplace_back(agent).facts());
      if (on_amounts_) facts.offered = &offered_.emplace_back(std::move(*best.shown.mutable_resources()));
    }
  }

  report::Explanation::Cause write(report::Explanation& out) const {
    const bool known = governor_.view().known();
    report::Explanation::Cause shortage;
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      const Constraint& constraint = constraints_[index];
      const Step& counted = steps_[index];
      report::Explanation::Step& step = *out.add_funnel();
      step.set_kind("constraint");
      step.set_text(constraint.text);
      if (!constraint.place.order) step.set_line(constraint.place.line);
      if (counted.guard) step.set_guard(counted.guard->name);
      if (!known) continue;
      step.set_alone(counted.alone);
      step.set_together(counted.together);
      if (mentions(constraint, Condition::Subject::kOffer))
        step.set_note("counted for the offer of an idle agent");
      if (counted.together > 0 || shortage.has_kind()) continue;
      shortage.set_kind("constraint");
      shortage.set_text("No agent passes " + to_text(constraint.place) + " (" + constraint.text + ")" +
                        (counted.guard ? " of guard " + words::quote(counted.guard->name) : "") +
                        (counted.alone > 0 ? " together with the constraints before it." : "."));
    }
    if (!known) return shortage;

    out.set_agents(agents_);
    out.set_usable_agents(usable_);
    int left = steps_.empty() ? out.agents() : steps_.back().together;
    for (const auto& [obstacle, agents] : obstacles_) {
      const ReasonRow& row = obstacle.busy ? kBusyRow : row_of(obstacle.reason);
      report::Explanation::Step& step = *out.add_funnel();
      step.set_kind(std::string(row.name));
      step.set_text(obstacle_text(row.passing, obstacle));
      if (obstacle.place.line > 0) step.set_line(obstacle.place.line);
      step.set_together(left -= agents);
      if (left > 0) continue;
      shortage.set_kind(step.kind());
      shortage.set_text("Every agent that passes the other tests " + obstacle_text(row.failing, obstacle) +
                        '.');
    }
    if (usable_ == 0 && draft_.user == nullptr) write_remedies(out);
    return shortage;
  }

 private:
  struct Step {
    const Entry* guard = nullptr;
    int alone = 0;
    int together = 0;
  };
  // What keeps one agent from one role, if anything does.
  struct AgentResult {
    mesos::Offer shown = {};
    std::vector<std::size_t> failed = {};  // indexes of constraints, in order
    FunnelObstacle obstacle = {};
    bool on_offer = false;  // its free CPUs are all in some offer

    [[nodiscard]] bool usable() const {
      return failed.empty() && !obstacle.busy && obstacle.reason == Reason::kNone;
    }
  };

  [[nodiscard]] AgentResult try_role(const RoleTerms& role, const KnownAgent& agent) const {
    AgentResult result;
    OfferCase offer{
        governor_.cluster_context(), terms_, &role, draft_.id, {}, draft_.now, role.audited, &result.shown};
    const Decision decision = judge_idle_agent(offer, agent);
    for (std::size_t index = 0; index < constraints_.size(); ++index) {
      if (!holds(constraints_[index], offer.agent)) result.failed.push_back(index);
    }
    const bool hidden =
        draft_.user != nullptr && decision.entry != role.rule;  // a user learns of no other rule
    result.obstacle = obstacle_of(decision.reason, hidden ? nullptr : decision.entry);
    if (!decision.passes()) return result;

    const auto cpus_in = [&](const Resources& resources) {
      Milli sum = 0;
      for (const mesos::Resource& resource : resources) {
        if (resource.name() == "cpus" && is_allocatable(resource, terms_, role.lens->real))
          sum += size_of(resource);
      }
      return sum;
    };
    const KnownAgent::Message use = agent.use();
    const Milli in_use = cpus_in(use.allocated_resources());
    const Milli free = cpus_in(agent.total_resources()) - in_use;
    result.obstacle.busy = in_use > 0 && free <= 0;
    result.on_offer = free > 0 && cpus_in(use.offered_resources()) >= free;
    return result;
  }

  void write_remedies(report::Explanation& out) const {
    for (const auto& [obstacle, agents] : obstacles_) {
      if (obstacle.reason != Reason::kDedicated && obstacle.reason != Reason::kNotWhole) continue;
      report::Explanation::Remedy& remedy = *out.add_remedies();
      remedy.set_text(
          std::string(obstacle.reason == Reason::kDedicated ? "narrow `dedicated`" : "remove `whole_agent`") +
          " of rule " + words::quote(obstacle.entry) + " in " + to_text(obstacle.place));
      remedy.set_line(obstacle.place.line);
      remedy.set_agents(agents);
    }
    for (auto& remedy : smallest_changes(constraints_, failures_)) *out.add_remedies() = std::move(remedy);
  }

  const Draft& draft_;
  const Governor& governor_;
  const Terms& terms_;
  std::vector<Constraint> constraints_;  // the rule's, and then the guards'
  std::vector<Step> steps_;              // one for each
  bool on_amounts_ = false;
  std::vector<RoleTerms> unconstrained_;
  AgentsByFailures failures_;
  std::deque<KnownAgent> failing_;  // `failures_` points to these two
  std::deque<Resources> offered_;
  std::map<FunnelObstacle, int> obstacles_;
  int agents_ = 0;
  int usable_ = 0;
};

}  // namespace

std::string agents_text(const std::string& start, const report::Explanation& part) {
  if (!part.has_agents()) return "Agents cannot be counted now.";
  return start + ' ' + std::to_string(part.usable_agents()) + " of " + words::count(part.agents(), "agent") +
         '.';
}

Job add_funnel(const Draft& draft, const Terms& terms, std::span<const RoleTerms* const> roles,
               report::Explanation& out, report::Explanation::Cause& shortage, UsableAgents& usable) {
  const ClusterView& view = draft.governor.view();
  Funnel funnel(draft, terms, roles);
  for (std::size_t place = 0; view.known() && place < view.agent_list().places().size(); ++place) {
    if (const KnownAgent* agent = view.agent_list().places()[place].agent) funnel.add(*agent, usable);
    co_yield Job::kPause;
  }
  shortage = funnel.write(out);
}

}  // namespace mpp
