#include "policy/engine/offers/first_pick.h"

#include <algorithm>

#include "policy/engine/offer_stages.h"
#include "policy/engine/offers/agent_claims.h"
#include "policy/engine/offers/stages.h"

namespace mpp {
namespace {

// Beyond so many, agents that are waited for are kept from rivals by declining alone.
constexpr std::size_t kMostExcludedHosts = 256;
// An agent is kept for so long, and is then free for as long, in case the master serves none that wait.
constexpr std::chrono::minutes kLongestKeep{1};
// When nobody has waited for so long, rivals have had their chance, and the next wait starts afresh.
constexpr std::chrono::seconds kRivalsChance{3};
// Ten updates a second, and this rest for each agent examined, take a few per cent of a core at most.
constexpr int kAgentsPerUpdate = 2000;
constexpr std::chrono::microseconds kRestPerAgent{50};

}  // namespace

Decision offer_stage::first_pick(const OfferCase& offer) {
  // A framework's claim decides by itself who gets how much of the agent.
  if (const AgentClaim* claim = claim_on(offer); claim && !claim->framework.empty()) return {};
  const Rule* rival =
      offer.cluster.first_picks && !offer.audited ? offer.cluster.first_picks->rival(offer) : nullptr;
  return rival ? Decision{Reason::kFirstPick, rival} : Decision();
}

FirstPicks::Claimant::Claimant(FirstPicks& all, std::string framework_id, std::shared_ptr<const Terms> terms,
                               std::function<bool(const RoleTerms&)> wants)
    : all_(all), framework_id_(std::move(framework_id)), terms_(std::move(terms)), wants_(std::move(wants)) {
  all_.claimants_[number_] = this;
}

FirstPicks::Claimant::~Claimant() { all_.claimants_.erase(number_); }

void FirstPicks::Claimant::hold(const std::string& agent) {
  Interest& interest = agents_[agent];
  ++interest.held;
  ++held_;
  interest.last_showing = ++showings_;
}

FirstPicks::Claimant::Interest FirstPicks::Claimant::interest_in(std::string_view agent) const {
  const Interest* interest = find_in(agents_, agent);
  return interest ? *interest : Interest();
}

void FirstPicks::Claimant::release(const std::string& agent, bool was_held, double seconds, Time now) {
  Interest& interest = agents_[agent];
  if (was_held && interest.held > 0) {
    --interest.held;
    --held_;
  }
  interest.declined_until = now + from_seconds(seconds);
}

void FirstPicks::Claimant::revive() {
  ++revives_;
  std::erase_if(agents_, [](const auto& entry) { return entry.second.held == 0; });
}

bool FirstPicks::Claimant::is_free_for(std::string_view agent, Time now) const {
  const Interest interest = interest_in(agent);
  return interest.held == 0 && now >= interest.declined_until;
}

bool FirstPicks::Claimant::waits_for(const ClusterContext& cluster, const RoleTerms& role,
                                     const AgentFacts& agent, Time now) const {
  if (!role.rule->offers.first_pick || !is_free_for(agent.id, now) || !wants_(role)) return false;
  ClusterContext alone = cluster;
  alone.first_picks = nullptr;
  OfferCase own{alone, *terms_, &role, framework_id_, agent, now};
  own.agent.offered = nullptr;
  if (const KnownAgent* known = cluster.view.agent(agent.id)) return judge_idle_agent(own, *known).passes();
  return role.wishes.allow(own.agent) && judge_agent(own).passes();
}

const Rule* FirstPicks::rival(const OfferCase& offer) const {
  // Two that wait for one agent must not keep it from each other.
  const auto is_own = [&](const auto& entry) {
    const Claimant* claimant = entry.second;
    return claimant->framework_id_ == offer.framework_id && claimant->is_free_for(offer.agent.id, offer.now);
  };
  if (offer.rule().offers.first_pick && std::ranges::any_of(claimants_, is_own)) return nullptr;
  for (const auto& [number, claimant] : claimants_) {
    for (const auto& [asked, role] : claimant->terms_->roles) {
      if (role.rule->name == offer.rule().name ||
          !claimant->waits_for(offer.cluster, role, offer.agent, offer.now))
        continue;
      return keep(offer.agent.id, offer.now) ? role.rule : nullptr;
    }
  }
  return nullptr;
}

bool FirstPicks::keep(std::string_view agent, Time now) const {
  Wait* wait = find_in(waits_, agent);
  if (!wait) wait = &waits_.emplace(agent, Wait{now}).first->second;
  if (std::exchange(wait->unwanted_since, Time::max()) < now - kRivalsChance) wait->since = now;
  return (now - wait->since) / kLongestKeep % 2 == 0;
}

Job FirstPicks::search() {
  std::uint64_t number = 0;
  for (auto next = claimants_.begin(); next != claimants_.end(); next = claimants_.upper_bound(number)) {
    number = next->first;
    const std::shared_ptr<const Terms> terms = next->second->terms_;
    for (const auto& role : terms->roles) {
      if (role.second.rule->offers.first_pick) co_yield search_for(number, terms, role.second);
    }
  }
}

Job FirstPicks::search_for(std::uint64_t claimant, std::shared_ptr<const Terms> terms,
                           const RoleTerms& role) {
  const auto asker = [&]() -> const Claimant* {
    const auto found = claimants_.find(claimant);
    const bool stands = found != claimants_.end() && found->second->terms_ == terms && cluster_->view.known();
    return stands && found->second->wants_(role) ? found->second : nullptr;
  };
  if (!asker()) co_return;
  const AgentList& agents = cluster_->view.agent_list();
  AgentSubset& candidates = candidates_.try_emplace(role.rule, Candidates{terms}).first->second.agents;
  const auto passes = [&](const KnownAgent& agent) {
    return offer_stage::judge_constraints(role.rule->constraints, agent.facts()).passes();
  };
  // Constraints alone cost a tenth of the whole engine.
  for (int tests = 10 * budget_; !candidates.update(agents, tests, passes); tests = 10 * budget_) {
    budget_ = 0;
    co_yield Job::kPause;
  }

  std::set<std::string>& awaited = search_->awaited[role.rule->name];
  for (std::size_t place = 0; place < agents.places().size() && awaited.size() < kMostExcludedHosts;
       ++place) {
    if (!candidates.contains(place)) continue;
    if (--budget_ <= 0) co_yield Job::kPause;
    ++search_->examined;
    const Claimant* waiting = asker();
    if (!waiting) co_return;
    const KnownAgent* agent = agents.places()[place].agent;
    if (agent && !awaited.contains(agent->id()) && waiting->waits_for(*cluster_, role, agent->facts(), now_))
      awaited.insert(agent->id());
  }
}

bool FirstPicks::update(const ClusterContext& cluster, Time now) {
  if (now < next_update_) return false;
  if (!search_) {
    std::erase_if(candidates_, [](const auto& entry) { return entry.second.terms.use_count() == 1; });
    search_ = Search{{}, 0, search()};
  }
  cluster_ = &cluster;
  now_ = now;
  budget_ = kAgentsPerUpdate;
  bool unfinished = true;
  while (unfinished && budget_ > 0) unfinished = search_->job.step();
  next_update_ = now + std::exchange(search_->examined, 0) * kRestPerAgent;
  return !unfinished && conclude(cluster.view, now);
}

bool FirstPicks::conclude(const ClusterView& view, Time now) {
  const auto awaited = std::move(search_->awaited);
  search_.reset();
  std::erase_if(waits_, [&](const auto& entry) { return entry.second.unwanted_since < now - kRivalsChance; });
  for (auto& [agent, wait] : waits_) wait.unwanted_since = std::min(wait.unwanted_since, now);
  decltype(kept_hosts_) kept;
  for (const auto& [rule, agents] : awaited) {
    // The allocator knows agents only by host name, and several may share one.
    std::map<std::string_view, int> hosts;
    for (const std::string& id : agents) {
      if (const KnownAgent* agent = view.agent(id)) hosts[agent->hostname()] += keep(id, now);
    }
    for (const auto& [hostname, count] : hosts) {
      if (count == view.agent_list().named(hostname)) kept[rule].emplace(hostname);
    }
  }
  return std::exchange(kept_hosts_, kept) != kept;
}

std::vector<std::string> FirstPicks::kept_hosts(const Rule& rule) const {
  std::vector<std::string> hosts;
  for (const auto& [waiting, names] : kept_hosts_) {
    if (!rule.offers.first_pick && waiting != rule.name)
      hosts.insert(hosts.end(), names.begin(), names.end());
  }
  hosts.resize(std::min(hosts.size(), kMostExcludedHosts));
  return hosts;
}

}  // namespace mpp
