#include "tests/unit/policy/simulation/allocator.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "policy/mesos/roles.h"

namespace mpp::simulation {

bool Allocator::Offer::change(const Offer& part, int sign) {
  Offer next = *this;
  bool enough = (next.cpus += sign * part.cpus) >= 0 && (next.memory += sign * part.memory) >= 0;
  for (const auto& [principal, amount] : part.reserved)
    enough = enough && (next.reserved[principal] += sign * amount) >= 0;
  if (enough) *this = std::move(next);
  return enough;
}

void Allocator::update(const std::string& id, const mesos::Call::Subscribe& subscribe, int release) {
  const bool known = frameworks_.contains(id);
  Framework& framework = frameworks_[id];
  std::map<std::string, OfferWishes> roles;
  for (const std::string& role : roles_of(subscribe.framework_info()))
    roles[role] = release >= 11100 ? OfferWishes(subscribe, role) : OfferWishes();
  std::set<std::string> suppressed;
  if (release >= 10500)
    suppressed = {subscribe.suppressed_roles().begin(), subscribe.suppressed_roles().end()};

  if (known && ((release >= 10500 && release < 10703) || release == 10800)) {
    const auto is_added = [&](const std::string& role) { return !framework.roles.contains(role); };
    const auto is_dropped = [&](const std::string& role) { return !roles.contains(role); };
    if (std::ranges::any_of(suppressed, is_added) || std::ranges::any_of(framework.suppressed, is_dropped))
      throw BrokenPromise("the master aborts, as " + id + " adds or drops a suppressed role (MESOS-9870)");
  }
  std::erase_if(framework.filters, [&](const Filter& filter) {
    const std::string& role = filter.refused.role;
    return !roles.contains(role) ||
           (release >= 10900 && framework.suppressed.contains(role) && !suppressed.contains(role));
  });
  framework.roles = std::move(roles);
  framework.suppressed = std::move(suppressed);
  framework.connected = true;
}

void Allocator::disconnect(const std::string& id) {
  frameworks_[id].connected = false;
  frameworks_[id].filters.clear();
}

void Allocator::suppress(const std::string& id, const std::set<std::string>& roles) {
  Framework& framework = frameworks_.at(id);
  for (const auto& [role, wishes] : framework.roles) {
    if (roles.empty() || roles.contains(role)) framework.suppressed.insert(role);
  }
}

void Allocator::revive(const std::string& id, const std::set<std::string>& roles, int release) {
  Framework& framework = frameworks_.at(id);
  const auto is_named = [&](const std::string& role) { return roles.empty() || roles.contains(role); };
  std::erase_if(framework.suppressed, is_named);
  std::erase_if(framework.filters,
                [&](const Filter& filter) { return release < 10900 || is_named(filter.refused.role); });
}

void Allocator::refuse(const Offer& offer, Duration time) {
  frameworks_.at(offer.framework).filters.push_back({offer, timeline_.now() + time});
}

void Allocator::clear() {
  frameworks_.clear();
  offers_.clear();
}

bool Allocator::takes(const Framework& framework, const Offer& offer, const Agent& agent) const {
  const auto covers = [&](const Filter& filter) {
    const Offer& refused = filter.refused;
    return filter.until > timeline_.now() && refused.role == offer.role && refused.agent == offer.agent &&
           refused.contains(offer);
  };
  if (Offer().contains(offer) || !framework.connected || framework.suppressed.contains(offer.role) ||
      std::ranges::any_of(framework.filters, covers)) {
    return false;
  }
  Resources resources;
  add_resources(resources, offer.cpus, offer.memory);
  add_reserved(resources, offer.reserved, offer.role, false);
  return framework.roles.at(offer.role)
      .allow({.id = agent.id(),
              .hostname = agent.info.hostname(),
              .attributes = &agent.info.attributes(),
              .offered = &resources});
}

Allocator::Offer Allocator::free_part(const Agent& agent, const std::string& role) const {
  Offer free{.role = role,
             .agent = agent.id(),
             .cpus = cluster_.unused_cpus(agent),
             .memory = (agent.cpus + 1) * kMemoryPerCpu,
             .reserved = cluster_.unused_reserved(agent, role)};
  for (const Use* use : cluster_.uses()) free.memory -= use->agent == agent.id() ? use->memory : 0;
  for (auto [id, offer] : offers_) {
    if (offer.role != role) offer.reserved.clear();
    if (offer.agent == agent.id() && !free.change(offer, -1))
      throw BrokenPromise("the model overdraws " + agent.id());
  }
  return free;
}

std::vector<std::string> Allocator::allocate() {
  std::vector<std::string> made;
  std::map<std::string, int> held;  // CPUs, by framework
  for (const Use* use : cluster_.uses()) held[use->framework_id()] += use->cpus;
  for (const auto& [id, offer] : offers_) held[offer.framework] += offer.cpus;
  for (const auto& [agent_id, agent] : cluster_.agents) {
    if (!agent.registered()) continue;
    std::map<std::string, Offer> free;  // by role
    std::optional<std::tuple<int, int, std::string, std::string>> first;
    for (const auto& [id, framework] : frameworks_) {
      for (const auto& [role, wishes] : framework.roles) {
        if (!free.contains(role)) free[role] = free_part(agent, role);
        const std::tuple rank(held[id], framework.offers_made, id, role);
        if ((!first || rank < *first) && takes(framework, free[role], agent)) first = rank;
      }
    }
    if (!first) continue;
    Offer& offer = offers_[made.emplace_back("O" + std::to_string(++offers_made_))] =
        free[std::get<3>(*first)];
    offer.framework = std::get<2>(*first);
    held[offer.framework] += offer.cpus;
    ++frameworks_[offer.framework].offers_made;
  }
  return made;
}

}  // namespace mpp::simulation
