#pragma once

#include <string_view>

#include "policy/mesos/amounts.h"
#include "policy/mesos/common.pb.h"
#include "policy/mesos/resources.h"

namespace mpp {

using Attributes = google::protobuf::RepeatedPtrField<mesos::Attribute>;

// What a constraint can ask about. It points into an offer or into the cluster view.
struct AgentFacts {
  std::string_view id;
  std::string_view hostname;
  const Attributes* attributes = nullptr;     // never null
  const mesos::DomainInfo* domain = nullptr;  // null if the agent has none
  const Resources* offered = nullptr;         // null where no offer is in question
  const Amounts* totals = nullptr;            // null while they are unknown
};

[[nodiscard]] inline AgentFacts facts_of(const mesos::Offer& offer, const Amounts* totals = nullptr) {
  return {.id = offer.agent_id().value(),
          .hostname = offer.hostname(),
          .attributes = &offer.attributes(),
          .domain = offer.has_domain() ? &offer.domain() : nullptr,
          .offered = &offer.resources(),
          .totals = totals};
}

}  // namespace mpp
