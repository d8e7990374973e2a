#include "tests/unit/policy/simulation/allocator.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "policy/mesos/roles.h"

namespace mpp::simulation {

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
           refused.cpus >= offer.cpus && refused.memory >= offer.memory;
  };
  if (!framework.connected || framework.suppressed.contains(offer.role) ||
      std::ranges::any_of(framework.filters, covers)) {
    return false;
  }
  Resources resources;
  add_resources(resources, offer.cpus, offer.memory);
  return framework.roles.at(offer.role)
      .allow({.id = agent.id(),
              .hostname = agent.info.hostname(),
              .attributes = &agent.info.attributes(),
              .offered = &resources});
}

std::vector<std::string> Allocator::allocate() {
  std::vector<std::string> made;
  for (const auto& [agent_id, agent] : cluster_.agents) {
    if (!agent.registered) continue;
    Offer free{.agent = agent_id, .cpus = cluster_.unused_cpus(agent)};
    free.memory = (free.cpus + 1) * kMemoryPerCpu;
    std::map<std::string, int> offered;
    for (const auto& [id, offer] : offers_) {
      offered[offer.framework] += offer.cpus;
      if (offer.agent != agent_id) continue;
      free.cpus -= offer.cpus;
      free.memory -= offer.memory;
    }
    if (free.memory == 0 && free.cpus == 0) continue;

    std::optional<std::tuple<int, int, std::string, std::string>> first;
    for (const auto& entry : frameworks_) {
      for (const auto& [role, wishes] : entry.second.roles) {
        free.role = role;
        if (!takes(entry.second, free, agent)) continue;
        const int used =
            cluster_.cpus_in_use([&](const Task& task) { return task.framework_id() == entry.first; });
        const std::tuple rank(used + offered[entry.first], entry.second.offers_made, entry.first, role);
        if (!first || rank < *first) first = rank;
      }
    }
    if (!first) continue;
    std::tie(std::ignore, std::ignore, free.framework, free.role) = *first;
    ++frameworks_[free.framework].offers_made;
    offers_[made.emplace_back("O" + std::to_string(++offers_made_))] = free;
  }
  return made;
}

}  // namespace mpp::simulation
