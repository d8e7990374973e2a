#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "policy/engine/offers/held_offer.h"
#include "policy/protocol/governed_framework.h"
#include "policy/protocol/host.h"

namespace mpp {

// Announcements of maintenance. A framework hears only of agents that it has tasks on or could be offered.
class InverseOffers {
 public:
  explicit InverseOffers(const GovernedFramework& framework) : framework_(framework) {}

  // False if it does not concern the framework, and the proxy accepts it in its place.
  [[nodiscard]] bool admit(const mesos::InverseOffer& offer, const ClusterContext& cluster, Time now);
  // True if the framework was shown it.
  [[nodiscard]] bool on_rescind(const std::string& id) { return shown_.erase(id) > 0; }
  // The master lets any framework act on any id, so only those that were shown stay in a call.
  [[nodiscard]] Handling keep_shown(google::protobuf::RepeatedPtrField<mesos::OfferID>& ids);
  [[nodiscard]] bool next_call(mesos::Call& call);
  [[nodiscard]] bool has_call() const { return !to_accept_.empty(); }
  void stream_lost();

  // For agents that the cluster view lacks, these tell which ones the framework knows of.
  void note_offer_shown(const std::string& agent);
  void note_offer_dropped(const std::string& agent, bool lasting, const OffersById& offers);
  void note_task(const std::string& agent) { knows_agent_[NameHash()(agent)] = true; }

 private:
  [[nodiscard]] bool concerns(const std::string& agent_id, const ClusterContext& cluster, Time now) const;

  const GovernedFramework& framework_;
  std::unordered_set<std::string> shown_;
  std::vector<std::string> to_accept_;
  std::unordered_map<std::size_t, bool> knows_agent_;  // by the hash of its id
};

}  // namespace mpp
