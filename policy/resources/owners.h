#pragma once

#include <map>
#include <string>
#include <string_view>

#include "policy/archive.h"
#include "policy/mesos/owners.pb.h"
#include "policy/mesos/resources.h"
#include "policy/mesos/scheduler.pb.h"
#include "policy/text/by_name.h"
#include "policy/time.h"

namespace mpp {

// A volume or a label marks a reservation that some scheduler counts on finding again. Takes any format.
[[nodiscard]] bool is_claimed(const mesos::Resource& resource);
// Who made such a resource, by its own account. Empty if it does not say. Takes any format.
[[nodiscard]] std::string_view principal_of_claim(const mesos::Resource& resource);

// Several roles may be mapped to one, and the master then cannot tell whose volume is whose. This remembers
// the role that each volume and labelled reservation was made in, as its framework asked for that role.
class Owners {
 public:
  struct OnAgent {
    mesos::AgentInfo agent;
    std::map<std::string, OwnersRecord::Holding> holdings;  // by what tells them apart
    Time changed;
  };

  // From here on its changes are stored. Throws std::runtime_error if a stored entry is damaged.
  void restore(Archive& archive, const Archived& archived);

  // A real offer, of which the volumes are remembered.
  void note_offer(const mesos::Offer& offer, Time now);
  // A bound ACCEPT by a framework that asked for `role`. `offer` is one of its offers, serialised.
  void note_accept(const mesos::Call::Accept& accept, const std::string& offer, const std::string& role,
                   const std::string& principal, Time now);
  // Forgets what the agent no longer has, unless an operation may still be on its way there.
  void note_totals(const std::string& agent_id, const Resources& totals, Time now);

  // Null if it was not seen to be made or used. Takes any format.
  [[nodiscard]] const google::protobuf::RepeatedPtrField<std::string>* asked_roles(
      std::string_view agent_id, const mesos::Resource& resource) const;
  // Whether the role has a volume on this reservation, or has just destroyed one.
  [[nodiscard]] bool has_volume_on(std::string_view agent_id, const mesos::Resource& reserved,
                                   const std::string& role) const;
  [[nodiscard]] const ByName<OnAgent>& by_agent() const { return agents_; }

 private:
  OnAgent& entry_for(const mesos::Offer& offer);
  void store(OnAgent& entry, Time now);

  Archive* archive_ = nullptr;
  ByName<OnAgent> agents_;
};

}  // namespace mpp
