#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "policy/mesos/offer_wishes.h"
#include "tests/unit/policy/simulation/cluster.h"

namespace mpp::simulation {

// Mesos's allocator, for CPUs and memory: whoever holds least is offered all that an agent has
// free, unless it has suppressed that role or refused as much.
class Allocator {
 public:
  struct Offer {
    std::string framework = {}, role = {}, agent = {};
    int cpus = 0;
    int memory = 0;
    ReservedCpus reserved = {};

    // Adds (1) or takes out (-1) these resources. False if it lacks them, and is then left as it was.
    [[nodiscard]] bool change(const Offer& part, int sign);
    [[nodiscard]] bool contains(const Offer& part) const { return Offer(*this).change(part, -1); }
  };

  Allocator(Timeline& timeline, const Cluster& cluster) : timeline_(timeline), cluster_(cluster) {}

  // For a SUBSCRIBE or an UPDATE_FRAMEWORK. `release` is as 10602 for 1.6.2. Throws if that release aborts.
  void update(const std::string& id, const mesos::Call::Subscribe& subscribe, int release);
  // Filters go with the connection, and suppressions stay.
  void disconnect(const std::string& id);
  void remove(const std::string& id) { frameworks_.erase(id); }
  // No role stands for all of the framework's.
  void suppress(const std::string& id, const std::set<std::string>& roles);
  void revive(const std::string& id, const std::set<std::string>& roles, int release);
  // What is left of an offer.
  void refuse(const Offer& offer, Duration time);
  void clear();

  // Gives the ids of the new offers.
  [[nodiscard]] std::vector<std::string> allocate();
  [[nodiscard]] std::map<std::string, Offer>& offers() { return offers_; }

 private:
  struct Filter {
    Offer refused;
    Time until;
  };
  struct Framework {
    std::map<std::string, OfferWishes> roles;
    std::set<std::string> suppressed;
    std::vector<Filter> filters;
    bool connected = true;
    int offers_made = 0;
  };

  [[nodiscard]] bool takes(const Framework& framework, const Offer& offer, const Agent& agent) const;
  [[nodiscard]] Offer free_part(const Agent& agent, const std::string& role) const;

  Timeline& timeline_;
  const Cluster& cluster_;
  std::map<std::string, Framework> frameworks_;
  std::map<std::string, Offer> offers_;
  int offers_made_ = 0;
};

}  // namespace mpp::simulation
