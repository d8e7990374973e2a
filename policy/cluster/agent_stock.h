#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "policy/cluster/cluster_view.h"
#include "policy/mesos/repeated.h"
#include "policy/mesos/resources.h"

namespace mpp {

// One agent's resources, sorted by who may reserve or release them. A plan has one for each agent of the
// cluster, so it keeps little.
class AgentStock {
 public:
  // What is reserved here for one entry of the policy, present or past.
  struct Holding {
    Amounts amounts;  // with what is in use, refined or made into volumes
    Resources idle;   // the rest, which could be released
    int volumes = 0;
  };
  using HoldingKey = std::pair<std::string, std::string>;  // the entry's name and role

  // Reservations that carry the label with a name outside `own_names` are another proxy's.
  AgentStock(const ClusterView::AgentMessage& agent, const std::set<std::string>& own_names);

  // What is unreserved and in no task's use.
  [[nodiscard]] Resources free() const;
  void set_free(Resources resources);

  std::string id;
  std::string hostname;
  bool out_of_service;  // an operator has drained or deactivated it, so no framework is offered it
  // The master would pass an operation on to it now. It lists one that is out of service as not active.
  bool connected;
  bool has_gpus = false;
  bool unreserved_busy = false;    // some task runs on unreserved resources
  Amounts unreserved;              // what could be reserved if no task ran
  std::pair<Milli, Milli> in_use;  // CPUs and memory
  std::set<std::string> other_owners;
  std::map<HoldingKey, Holding> holdings;

 private:
  std::string free_;  // serialised
};

// Whether a `reservations` entry may take it: it is no PATH or MOUNT disk, and from no resource provider.
[[nodiscard]] bool is_plain(const mesos::Resource& resource);

// Takes the resources for which `test` holds out of `from`.
[[nodiscard]] Resources take_out(Resources& from, const auto& test) {
  Resources taken;
  keep_if(from, [&](const mesos::Resource& resource) {
    if (!test(resource)) return true;
    *taken.Add() = resource;
    return false;
  });
  return taken;
}

// Moves up to `amount` of the named resource from `from` to `to`.
void move_amount(Resources& from, Resources& to, std::string_view name, Milli amount, bool plain_only);

}  // namespace mpp
