#include "policy/explain/funnel.h"

#include <algorithm>
#include <deque>
#include <limits>

#include "policy/engine/master_offer.h"
#include "policy/engine/offer_stages.h"
#include "policy/explain/remedies.h"
#include "policy/text/words.h"

namespace mpp {

// What keeps agents away beside the constraints: a decision, or with no reason, that their CPUs are in use.
struct FunnelObstacle {
  bool busy = false;
  Reason reason = Reason::kNone;
  const Entry* entry = nullptr;

  auto operator<=>(const FunnelObstacle&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

namespace {

constexpr ReasonRow kBusyRow{Reason::kNone,
                             ReasonRow::Kind::kNotOffered,
                             "busy",
                             "",
                             "has all its CPUs in use, or reserved for other roles",
                             "with CPUs that are free, and not reserved for other roles"};

// One of a ReasonRow's phrases. With no entry, it names none.
std::string obstacle_text(std::string_view text, const FunnelObstacle& obstacle) {
  constexpr std::string_view kNamedRule = "rule {}";
  if (obstacle.entry == nullptr && text.ends_with(kNamedRule))
    return std::string(text.substr(0, text.size() - kNamedRule.size())) + "another rule";
  return phrase(text, {obstacle.reason, obstacle.entry});
}

int line_of(const FunnelObstacle& obstacle) {
  if (obstacle.entry == nullptr) return 0;
  if (obstacle.reason == Reason::kDedicated)
    return static_cast<const Rule*>(obstacle.entry)->dedicated.front().place.line;
  return obstacle.entry->place.line;
}

}  // namespace

class Funnel {
 public:
  Funnel(const Draft& draft, const Session& session, std::span<const RoleTerms* const> roles)
      : governor_(draft.evidence.governor),
        terms_(session.terms()),
        framework_id_(session.id()),
        now_(draft.evidence.now),
        for_user_(draft.user != nullptr) {
    for (const EntryInForce& in_force : roles.front()->entries) {
      for (const Constraint& constraint : in_force.entry->constraints) {
        constraints_.push_back(constraint);
        steps_.push_back({in_force.entry == roles.front()->rule ? nullptr : in_force.entry});
      }
    }
    on_amounts_ = mentions(constraints_, Condition::Subject::kOffer);
    // The engine stops at the first constraint that fails, and the funnel counts each.
    for (const RoleTerms* role : roles) unconstrained_.emplace_back(*role).entries.clear();
  }

  // Goes on from where it was.
  Job count() {
    const AgentList& agents = governor_.view().agent_list();
    while (governor_.view().known() && next_place_ < agents.places().size()) {
      const KnownAgent* agent = agents.places()[next_place_++].agent;
      usable_places_.push_back(agent != nullptr && add(*agent));
      co_yield Job::kPause;
    }
    next_place_ = std::numeric_limits<std::size_t>::max();
  }

  void add_usable_to(UsableAgents& usable) const {
    usable.places.resize(std::max(usable.places.size(), usable_places_.size()));
    for (std::size_t place = 0; place < usable_places_.size(); ++place) {
      if (!usable_places_[place] || usable.places[place]) continue;
      usable.places[place] = true;
      ++usable.count;
    }
  }

  // True if it is usable.
  bool add(const ClusterView::Agent& agent) {
    ++agents_;
    Passage best = try_role(unconstrained_.front(), agent);
    for (std::size_t index = 1; index < unconstrained_.size() && !best.usable(); ++index) {
      if (Passage other = try_role(unconstrained_[index], agent); other.usable()) best = std::move(other);
    }
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      steps_[index].alone += !std::ranges::binary_search(best.failed, index);
      steps_[index].together += best.failed.empty() || index < best.failed.front();
    }
    if (best.usable()) {
      ++usable_;
      on_offer_ += best.on_offer;
    } else if (best.failed.empty()) {
      ++obstacles_[best.obstacle];
    } else if (usable_ == 0 && best.obstacle.reason == Reason::kNone) {
      // Only an agent that nothing else keeps away is worth changing a constraint for.
      AgentFacts& facts = failures_[best.failed].emplace_back(failing_.emplace_back(agent).facts());
      if (on_amounts_) facts.offered = &offered_.emplace_back(std::move(*best.shown.mutable_resources()));
    }
    return best.usable();
  }

  report::Explanation::Cause write(const Session& session, report::Explanation& out) const {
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
      if (line_of(obstacle) > 0) step.set_line(line_of(obstacle));
      step.set_together(left -= agents);
      if (left > 0) continue;
      shortage.set_kind(step.kind());
      shortage.set_text("Every agent that passes the other tests " + obstacle_text(row.failing, obstacle) +
                        '.');
    }
    if (usable_ == 0 && !for_user_) write_remedies(out);
    if (on_offer_ > 0 && session.wants_offers() && session.offers().book().held().empty()) {
      report::Explanation::Cause& cause = *out.add_causes();
      cause.set_kind("offered_to_others");
      cause.set_text("When the proxy last asked the master, the free CPUs of " + std::to_string(on_offer_) +
                     " of its " + words::count(usable_, "agent") +
                     " were on offer, and it holds no offer. If that lasts, another framework sits on its "
                     "offers. The policy key offers.hold_at_most takes such offers back.");
    }
    return shortage;
  }

 private:
  struct Step {
    const Entry* guard = nullptr;
    int alone = 0;
    int together = 0;
  };
  // One agent's way to one role.
  struct Passage {
    mesos::Offer shown = {};
    std::vector<std::size_t> failed = {};  // indexes of constraints, in order
    FunnelObstacle obstacle = {};
    bool on_offer = false;  // its free CPUs are all in some offer

    [[nodiscard]] bool usable() const { return failed.empty() && obstacle == FunnelObstacle(); }
  };

  [[nodiscard]] Passage try_role(const RoleTerms& role, const ClusterView::Agent& agent) const {
    const Terms& terms = *terms_;
    Passage passage;
    OfferCase offer{
        governor_.circumstances(), terms, &role, framework_id_, {}, now_, role.audited, &passage.shown};
    const Decision decision = judge_idle_agent(offer, agent);
    for (std::size_t index = 0; index < constraints_.size(); ++index) {
      if (!holds(constraints_[index], offer.agent)) passage.failed.push_back(index);
    }
    const bool hidden = for_user_ && decision.entry != role.rule;
    passage.obstacle = {false, decision.reason, hidden ? nullptr : decision.entry};
    if (!decision.passes()) return passage;

    const auto cpus_in = [&](const Resources& resources) {
      Milli sum = 0;
      for (const mesos::Resource& resource : resources) {
        if (resource.name() == "cpus" && is_allocatable(resource, terms, role.lens->real))
          sum += size_of(resource);
      }
      return sum;
    };
    const KnownAgent::Message use = agent.use();
    const Milli in_use = cpus_in(use.allocated_resources());
    const Milli free = cpus_in(agent.total_resources()) - in_use;
    passage.obstacle.busy = in_use > 0 && free <= 0;
    passage.on_offer = free > 0 && cpus_in(use.offered_resources()) >= free;
    return passage;
  }

  void write_remedies(report::Explanation& out) const {
    for (const auto& [obstacle, agents] : obstacles_) {
      if (obstacle.reason != Reason::kDedicated && obstacle.reason != Reason::kNotWhole) continue;
      report::Explanation::Remedy& remedy = *out.add_remedies();
      remedy.set_text(
          std::string(obstacle.reason == Reason::kDedicated ? "narrow `dedicated`" : "remove `whole_agent`") +
          " of rule " + words::quote(obstacle.entry->name) + " in line " + std::to_string(line_of(obstacle)));
      remedy.set_line(line_of(obstacle));
      remedy.set_agents(agents);
    }
    for (auto& remedy : smallest_changes(constraints_, failures_)) *out.add_remedies() = std::move(remedy);
  }

  const Governor& governor_;
  std::shared_ptr<const Terms> terms_;
  std::string framework_id_;
  Time now_;
  bool for_user_;                        // who is not to learn of other rules
  std::vector<Constraint> constraints_;  // the rule's, and then the guards'
  std::vector<Step> steps_;              // one for each
  bool on_amounts_ = false;
  std::vector<RoleTerms> unconstrained_;
  AgentsByFailures failures_;
  std::deque<KnownAgent> failing_;  // `failures_` points to these two
  std::deque<Resources> offered_;
  std::map<FunnelObstacle, int> obstacles_;
  std::size_t next_place_ = 0;
  std::vector<bool> usable_places_;
  int agents_ = 0;
  int usable_ = 0;
  int on_offer_ = 0;
};

Job FunnelsAhead::count(const Governor& governor) {
  collecting_ = false;
  const std::uint64_t revision = governor.in_force().revision();
  policies_.insert(governor.policy());
  for (const auto& record : governor.records()) {
    if (const auto terms = governor.frameworks().terms(record.first)) policies_.insert(terms->policy);
  }
  for (const auto& entry : funnels_) {
    for (Job counting = entry.second->count(); counting.step();) {
      co_yield Job::kPause;
      if (governor.in_force().revision() == revision && governor.view().known()) continue;
      funnels_.clear();
      co_return;
    }
  }
}

std::shared_ptr<Funnel> FunnelsAhead::funnel(const Draft& draft, const Session& session,
                                             std::span<const RoleTerms* const> roles) {
  std::shared_ptr<Funnel>& known = funnels_[roles.front()];
  if (!known) known = std::make_shared<Funnel>(draft, session, roles);
  return known;
}

std::string agents_text(const std::string& start, const report::Explanation& part) {
  if (!part.has_agents()) return "Agents cannot be counted now.";
  return start + ' ' + std::to_string(part.usable_agents()) + " of " + words::count(part.agents(), "agent") +
         '.';
}

report::Explanation::Cause add_funnel(const Draft& draft, const Session& session,
                                      std::span<const RoleTerms* const> roles, report::Explanation& out,
                                      UsableAgents* usable) {
  FunnelsAhead* ahead = draft.evidence.funnels;
  const auto funnel =
      ahead ? ahead->funnel(draft, session, roles) : std::make_shared<Funnel>(draft, session, roles);
  if (!ahead || !ahead->collecting()) funnel->count().finish();
  if (usable != nullptr) funnel->add_usable_to(*usable);
  return funnel->write(session, out);
}

}  // namespace mpp
