#include "policy/cluster/reservation_plan.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <queue>
#include <tuple>

#include "policy/cluster/reservation_candidates.h"
#include "policy/mesos/roles.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// An entry with `count: 3` and `each: {cpus: 4, mem: 1024}` asks for three *units* of 4 CPUs and 1024 MB.
// With `each: agent`, a unit is a whole agent.
//
// An agent on which one entry may reserve. The numbers count units.
struct Site {
  AgentStock* stock;
  AgentStock::Holding* holding;  // null if nothing is reserved here for the entry
  int held = 0;                  // reserved in full
  int with_volumes = 0;          // of those, the ones that may hold a volume
  int busy = 0;                  // the same, plus those that tasks use
  int possible = 0;              // `held`, plus what the free resources allow
  int preferred = 0;             // `possible`, or none if that would waste an agent with GPUs
  int if_idle = 0;               // `possible` if no task ran
  int target = 0;                // what the plan gives this agent
  bool claimed = false;          // it is being emptied for the entry
};

int units_within(const Amounts& amounts, const ReservationRule& entry) {
  Milli units = std::numeric_limits<int>::max();
  for (const auto& [name, each] : entry.each) {
    if (each > 0) units = std::min(units, amount_in(amounts, name) / each);
  }
  return static_cast<int>(units);
}

// The fewest units that cover what cannot be released of one resource.
int units_in_use(const AgentStock::Holding& holding, const std::string& name, Milli each) {
  const Milli used = amount_in(holding.amounts, name) - amount_in(amounts_of(holding.idle), name);
  return static_cast<int>(std::min<Milli>((used + each - 1) / each, std::numeric_limits<int>::max()));
}

// Mesos does not tell which unit a volume or a task belongs to, so each volume is taken to have its own.
void survey_use(Site& site, const ReservationRule& entry) {
  if (site.held == 0) return;
  const AgentStock::Holding& holding = *site.holding;
  site.with_volumes = holding.volumes;
  site.busy = amounts_of(holding.idle) != holding.amounts;
  for (const auto& [name, each] : entry.each) {
    const int units = units_in_use(holding, name, each);
    site.busy = std::max(site.busy, units);
    if (name == "disk" && holding.volumes > 0) site.with_volumes = std::max(site.with_volumes, units);
  }
  site.with_volumes = std::min(site.with_volumes, site.held);
  site.busy = std::clamp(site.busy, site.with_volumes, site.held);
}

// A master keeps agents with GPUs from most frameworks, so they are a last resort for other work.
bool wastes_gpus(const Site& site, const ReservationRule& entry) {
  return !site.holding && site.stock->has_gpus && !entry.each.contains("gpus");
}

Site survey_site(AgentStock& stock, const ReservationRule& entry) {
  Site site{&stock, find_in(stock.holdings, AgentStock::HoldingKey(entry.name, entry.role))};
  const Resources free = stock.free();
  if (entry.each.empty()) {
    const bool alone = stock.holdings.size() == (site.holding ? 1U : 0U) &&
                       std::ranges::all_of(stock.other_owners, [&](const auto& owner) {
                         return owner == entry.role || is_ancestor(entry.role, owner);
                       });
    site.if_idle = alone && (site.holding || !stock.unreserved.empty());
    site.held = alone && !stock.unreserved_busy && site.holding && free.empty();
    site.possible = alone && !stock.unreserved_busy && (site.holding || !free.empty());
    return site;
  }
  Amounts amounts = site.holding ? site.holding->amounts : Amounts{};
  site.held = units_within(amounts, entry);
  Amounts if_idle = amounts;
  add_amounts(if_idle, stock.unreserved);
  site.if_idle = units_within(if_idle, entry);
  for (const mesos::Resource& resource : free) {
    if (is_plain(resource)) amounts[resource.name()] += size_of(resource);
  }
  site.possible = units_within(amounts, entry);
  return site;
}

// Spreads units over the sites, one at a time, to the site with the lowest target that is below its `limit`.
// On a tie, a site that has part of a unit reserved comes first. Returns how many units found a site.
int spread_units(std::vector<Site>& sites, int units, int Site::*limit) {
  using Turn = std::tuple<int, bool, std::size_t>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  const auto enqueue = [&](std::size_t index) {
    const Site& site = sites[index];
    if (site.target < site.*limit) turns.emplace(site.target, site.holding == nullptr, index);
  };
  for (std::size_t index = 0; index < sites.size(); ++index) enqueue(index);
  int placed = 0;
  for (; placed < units && !turns.empty(); ++placed) {
    const std::size_t index = std::get<2>(turns.top());
    turns.pop();
    ++sites[index].target;
    enqueue(index);
  }
  return placed;
}

// What has to be reserved and to come free for the site to hold so many units.
ClaimSite claim_site(const ReservationRule& entry, const Site& site, int units) {
  ClaimSite claim{site.stock->id, {}, {}};
  for (const auto& [name, each] : entry.each) {
    const Milli wanted = each * units - (site.holding ? amount_in(site.holding->amounts, name) : 0);
    if (wanted <= 0) continue;
    claim.wanted[name] = wanted;
    claim.may_stay[name] = amount_in(site.stock->unreserved, name) - wanted;
  }
  return claim;
}

// The sites that could be emptied for one more unit, and are not claimed.
std::vector<ClaimSite> claim_candidates(const ReservationRule& entry, const std::vector<Site>& sites,
                                        std::size_t most) {
  std::vector<const Site*> open;
  for (const Site& site : sites) {
    if (!site.claimed && site.if_idle > site.target) open.push_back(&site);
  }
  // An agent that has part of a unit reserved was being emptied before, and comes first.
  const auto rank = [&](const Site* site) {
    return std::tuple(wastes_gpus(*site, entry), !site->holding || site->target > 0, site->stock->in_use);
  };
  std::ranges::stable_sort(open, {}, rank);
  open.resize(std::min(open.size(), most));
  std::vector<ClaimSite> candidates;
  candidates.reserve(open.size());
  for (const Site* site : open) candidates.push_back(claim_site(entry, *site, site->target + 1));
  return candidates;
}

class ReservationPlanner {
 public:
  ReservationPlanner(const Policy& policy, const Listing& agents, const ReservationContext& context)
      : entries_(policy.reservations), context_(context), recovering_(agents.recovered_agents.size()) {
    std::set<std::string> names = context.past_names;
    for (const ReservationRule& entry : entries_) {
      names.insert(entry.name);
      candidates_.emplace_back(entry, policy, context.now);
    }
    parse_in_steps<ClusterView::AgentMessage>(agents.agents, [&](const ClusterView::AgentMessage& agent) {
      AgentStock& stock = stocks_.emplace_back(agent, names);
      const Amounts totals = amounts_of(agent.total_resources());
      for (auto& candidates : candidates_) candidates.consider(stock, facts_of(agent.agent_info(), &totals));
    }).finish();
  }

  ReservationPlan plan() && {
    plan_.statuses.resize(entries_.size());
    // Whole agents go first: a single unit would spoil one.
    for (const bool whole : {true, false}) {
      for (std::size_t index = 0; index < entries_.size(); ++index) {
        if (entries_[index].each.empty() == whole)
          plan_.statuses[index] = place(entries_[index], candidates_[index]);
      }
    }
    std::vector<AgentStock*> holders;
    for (AgentStock& stock : stocks_) {
      if (!stock.holdings.empty()) holders.push_back(&stock);
    }
    for (const AgentStock* stock : by_id(std::move(holders))) {
      for (const auto& [key, holding] : stock->holdings) {
        if (!wanted_.contains(&holding)) release_all(*stock, key, holding);
      }
    }
    return std::move(plan_);
  }

 private:
  // A master lists agents in no fixed order, and each plan should make the same choices.
  static std::vector<AgentStock*> by_id(std::vector<AgentStock*> stocks) {
    std::ranges::sort(stocks, {}, &AgentStock::id);
    return stocks;
  }

  [[nodiscard]] const std::string* refusal(const std::string& name, const AgentStock& stock) const {
    return find_in(context_.refusals, ReservationContext::Place(name, stock.id));
  }

  ReservationStatus place(const ReservationRule& entry, const ReservationCandidates& candidates) {
    std::vector<Site> sites;
    const int count = entry.schedule.includes(context_.now) ? entry.count : 0;
    const std::string* refused = nullptr;
    for (AgentStock* usable : by_id(candidates.usable())) {
      AgentStock& stock = *usable;
      Site& site = sites.emplace_back(survey_site(stock, entry));
      const std::string* reason = refusal(entry.name, stock);
      if (reason) refused = reason;
      const std::string* claimant = find_in(context_.claims, stock.id);
      site.claimed = claimant && *claimant == entry.name;
      if (reason || !stock.connected || (claimant && !site.claimed)) site.if_idle = site.possible = site.held;
      if (recovering_ > 0) site.possible = site.held;
      site.preferred = wastes_gpus(site, entry) ? 0 : site.possible;
      survey_use(site, entry);
    }
    // Units with a volume are never given up, and those in use only after the idle ones.
    int missing = count;
    for (Site& site : sites) missing -= site.target = site.with_volumes;
    if (missing < 0) {
      plan_.lingering.push_back("reservation " + entry.name + " has " + std::to_string(-missing) +
                                " more than its count, which stay while they hold volumes");
    }
    for (const auto limit : {&Site::busy, &Site::held}) missing -= spread_units(sites, missing, limit);
    ReservationStatus status{.name = entry.name, .role = entry.role, .wanted = count};
    status.placed = count - std::max(missing, 0);
    int unplaced = missing;
    for (const auto limit : {&Site::preferred, &Site::possible})
      unplaced -= spread_units(sites, unplaced, limit);
    if (unplaced > 0) {
      status.problem = recovering_ > 0
                           ? std::to_string(recovering_) + " agents have yet to return to the new master"
                           : candidates.shortage();
    }
    ReservationShortfall shortfall = give_to_claims(entry, sites, unplaced);
    if (unplaced > 0 && !shortfall.claimed.empty())
      status.problem +=
          "; the proxy is emptying " + words::count(shortfall.claimed.size(), "agent") + " for it";
    if (refused && missing > 0) status.problem = *refused;
    for (const Site& site : sites) {
      const std::size_t steps = plan_.steps.size();
      if (site.target > 0) adjust(entry, site);
      if (!site.claimed || plan_.steps.size() > steps || recovering_ > 0) continue;
      const auto claim = std::ranges::find(shortfall.claimed, site.stock->id, &ClaimSite::agent);
      if (claim != shortfall.claimed.end()) claim->settled = true;
    }
    if (!shortfall.claimed.empty() || !shortfall.candidates.empty())
      plan_.shortfalls.push_back(std::move(shortfall));
    return status;
  }

  // Gives the units that fit nowhere to the agents that are claimed for them.
  ReservationShortfall give_to_claims(const ReservationRule& entry, std::vector<Site>& sites,
                                      int unplaced) const {
    constexpr std::size_t kSpareCandidates = 256;
    ReservationShortfall shortfall{.name = entry.name,
                                   .refused = context_.refused_entries.contains(entry.name)};
    for (Site& site : sites) {
      if (!site.claimed) continue;
      // A unit that fits now keeps its claim until the master has reserved it.
      if (site.target <= site.held && unplaced > 0 && site.if_idle > site.target) {
        ++site.target;
        --unplaced;
      }
      if (site.target > site.held) shortfall.claimed.push_back(claim_site(entry, site, site.target));
    }
    shortfall.unclaimed = static_cast<std::size_t>(std::max(unplaced, 0));
    if (recovering_ == 0 && (unplaced > 0 || !shortfall.claimed.empty()))
      shortfall.candidates = claim_candidates(entry, sites, shortfall.unclaimed + kSpareCandidates);
    return shortfall;
  }

  // Makes what the agent holds equal to its target.
  void adjust(const ReservationRule& entry, const Site& site) {
    AgentStock& stock = *site.stock;
    AgentStock::Holding& holding = stock.holdings[{entry.name, entry.role}];
    wanted_.insert(&holding);
    Resources free = stock.free();
    Resources more;
    if (entry.each.empty()) {
      more.Swap(&free);
    } else {
      Resources excess;
      for (const auto& [name, each] : entry.each) {
        move_amount(free, more, name, each * site.target - amount_in(holding.amounts, name), true);
      }
      for (const auto& [name, amount] : holding.amounts) {
        move_amount(holding.idle, excess, name, amount - amount_in(entry.each, name) * site.target, false);
      }
      add_steps(mesos::OperatorCall::UNRESERVE_RESOURCES, entry.name, stock, excess);
    }
    stock.set_free(std::move(free));
    if (recovering_ > 0) return;
    for (mesos::Resource& resource : more) {
      Reservation& reservation = *resource.add_reservations();
      reservation.set_type(Reservation::DYNAMIC);
      reservation.set_role(entry.role);
      if (!context_.principal.empty()) reservation.set_principal(context_.principal);
      mesos::Label& label = *reservation.mutable_labels()->add_labels();
      label.set_key(std::string(kReservationLabel));
      label.set_value(entry.name);
    }
    add_steps(mesos::OperatorCall::RESERVE_RESOURCES, entry.name, stock, more);
  }

  void release_all(const AgentStock& stock, const AgentStock::HoldingKey& key,
                   const AgentStock::Holding& holding) {
    const std::string what =
        "reservation " + key.first + " is no longer wanted on " + stock.hostname + ", but stays while ";
    // A volume is of no use without the CPUs and memory beside it, so all of it stays.
    if (holding.volumes > 0) return plan_.lingering.push_back(what + "it holds a volume");
    if (amounts_of(holding.idle) != holding.amounts) plan_.lingering.push_back(what + "it is in use");
    if (const std::string* reason = refusal(key.first, stock)) {
      auto status = std::ranges::find(plan_.statuses, key.first, &ReservationStatus::name);
      if (status == plan_.statuses.end()) status = plan_.statuses.insert(status, {key.first, key.second});
      status->problem = *reason;
    }
    add_steps(mesos::OperatorCall::UNRESERVE_RESOURCES, key.first, stock, holding.idle);
  }

  void add_steps(mesos::OperatorCall::Type type, const std::string& name, const AgentStock& stock,
                 const Resources& resources) {
    if (!stock.connected || refusal(name, stock)) return;
    // One operation takes the resources of one provider.
    std::map<std::string, Resources> parts;
    for (const mesos::Resource& resource : resources) *parts[resource.provider_id().value()].Add() = resource;
    const bool reserves = type == mesos::OperatorCall::RESERVE_RESOURCES;
    for (const auto& part : parts) {
      ReservationStep& step = plan_.steps.emplace_back(ReservationStep{.place = {name, stock.id}});
      const auto fill = [&](auto* operation) {
        operation->mutable_agent_id()->set_value(stock.id);
        *operation->mutable_resources() = part.second;
      };
      step.call.set_type(type);
      reserves ? fill(step.call.mutable_reserve_resources()) : fill(step.call.mutable_unreserve_resources());
      step.text = (reserves ? "reserve " : "release ") + words::join(part.second, " ", resource_text) +
                  " on " + stock.hostname;
    }
  }

  const std::vector<ReservationRule>& entries_;
  const ReservationContext& context_;
  std::size_t recovering_;
  std::deque<AgentStock> stocks_;
  std::vector<ReservationCandidates> candidates_;  // for each entry
  std::set<const AgentStock::Holding*> wanted_;
  ReservationPlan plan_;
};

}  // namespace

ReservationPlan plan_reservations(const Policy& policy, const Listing& agents,
                                  const ReservationContext& context) {
  return ReservationPlanner(policy, agents, context).plan();
}

}  // namespace mpp
