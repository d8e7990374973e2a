#pragma once

#include <string>
#include <vector>

#include "policy/mesos/scheduler.pb.h"

namespace mpp {

// The offers and tasks that an ACCEPT or DECLINE names, kept in case the call cannot be queued.
class OfferAnswer {
 public:
  explicit OfferAnswer(const mesos::Call& call);

  [[nodiscard]] const std::vector<std::string>& offer_ids() const { return offer_ids_; }
  // A terminal update for each task, of the kind that invites a retry.
  [[nodiscard]] std::vector<mesos::Event> lost_updates(const mesos::FrameworkInfo& framework) const;

 private:
  struct Task {
    std::string id, agent_id;
  };

  std::vector<std::string> offer_ids_;
  std::vector<Task> tasks_;
};

}  // namespace mpp
