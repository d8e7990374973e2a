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

// One agent's resources as the reservation plan needs them: what is free, what the proxy has reserved for
// each entry of `reservations`, and which other roles have reservations. A plan has one for each agent, so it
// is small.
class AgentStock {
 public:
  // What the proxy has reserved on this agent for one entry, which the policy may no longer have.
  struct Holding {
    Amounts amounts;  // all of it
    Resources idle;   // the part that is not in use, refined or a volume, and so could be unreserved
    int volumes = 0;
  };
  using HoldingKey = std::pair<std::string, std::string>;  // the entry's name and role

  // `own_names` are this proxy's entries. A reservation whose kReservationLabel has another name is another
  // proxy's.
  AgentStock(const ClusterView::AgentMessage& agent, const std::set<std::string>& own_names);

  // What is unreserved and in no task's use.
  [[nodiscard]] Resources free() const;
  void set_free(Resources resources);

  std::string id;
  std::string hostname;
  bool out_of_service;  // an operator has drained or deactivated it, so no framework is offered it
  // The master can send it a RESERVE now. One that is out of service is never listed as active, and is
  // assumed to be connected.
  bool connected;
  bool has_gpus = false;
  bool unreserved_busy = false;        // some task runs on unreserved resources
  Amounts unreserved;                  // what could be reserved if no task ran
  std::pair<Milli, Milli> in_use;      // CPUs and memory
  std::set<std::string> other_owners;  // the roles of reservations that this proxy did not make
  std::map<HoldingKey, Holding> holdings;

 private:
  std::string free_;  // serialised
};

// Whether an entry of `reservations` may take the resource: it is no PATH or MOUNT disk, and from no resource
// provider.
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
