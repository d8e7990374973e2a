// `container.forbid: [host_network]`.

#include "policy/engine/launches/check.h"

namespace mpp {
namespace {

bool forbids_host_network(const Entry& entry) {
  return entry.container && entry.container->forbid_host_network();
}

std::string describe_host_network(const Entry&) { return "forbids host_network"; }

void check_host_network(const Entry&, const LaunchFacts& facts, Offences& offences) {
  for (const PartFacts& part : facts.parts) {
    if (part.host_network) offences.add(part, *part.host_network + ", which gives the host's network");
  }
}

}  // namespace

extern constexpr LaunchCheck kHostNetworkCheck = {"forbid: host_network", Reason::kContainer,
                                                  forbids_host_network, describe_host_network,
                                                  check_host_network};

}  // namespace mpp
