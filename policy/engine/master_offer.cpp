#include "policy/engine/master_offer.h"

#include "policy/mesos/roles.h"

namespace mpp {

Decision master_considers(const KnownAgent& agent, const Terms& terms, const ClusterView& view) {
  using Capability = mesos::FrameworkInfo::Capability;
  if (!agent.active()) return {Reason::kInactive};
  if (amount_in(agent.totals(), "gpus") > 0 && !terms.has(Capability::GPU_RESOURCES)) return {Reason::kGpus};
  const mesos::DomainInfo& domain = agent.domain();
  const bool remote = domain.has_fault_domain() && view.master_region() &&
                      domain.fault_domain().region().name() != view.master_region();
  return remote && !terms.has(Capability::REGION_AWARE) ? Decision{Reason::kRemote} : Decision();
}

bool is_allocatable(const mesos::Resource& resource, const Terms& terms, std::string_view role) {
  using Capability = mesos::FrameworkInfo::Capability;
  const std::string_view owner = owner_of(resource);
  return (owner == kDefaultRole || owner == role || is_ancestor(owner, role)) &&
         (!resource.has_revocable() || terms.has(Capability::REVOCABLE_RESOURCES)) &&
         (!resource.has_shared() || terms.has(Capability::SHARED_RESOURCES)) &&
         (resource.reservations_size() < 2 || terms.has(Capability::RESERVATION_REFINEMENT));
}

Decision master_offer(const KnownAgent& agent, const Terms& terms, const RoleTerms& role,
                      mesos::Offer& offer) {
  const std::string& real = role.lens->real;
  offer.Clear();
  offer.mutable_agent_id()->set_value(agent.id());
  offer.set_hostname(agent.hostname());
  *offer.mutable_attributes() = agent.attributes();
  if (agent.facts().domain) *offer.mutable_domain() = agent.domain();
  if (terms.has(mesos::FrameworkInfo::Capability::MULTI_ROLE))
    offer.mutable_allocation_info()->set_role(real);

  Milli cpus = 0;
  Milli mem = 0;
  for (const mesos::Resource& resource : agent.total_resources()) {
    if (!is_allocatable(resource, terms, real)) continue;
    mesos::Resource& offered = *offer.add_resources() = resource;
    if (offer.has_allocation_info()) *offered.mutable_allocation_info() = offer.allocation_info();
    if (!terms.has(mesos::FrameworkInfo::Capability::RESERVATION_REFINEMENT)) to_legacy(offered);
    if (resource.name() == "cpus") cpus += size_of(resource);
    if (resource.name() == "mem") mem += size_of(resource);
  }
  // The default of --min_allocatable_resources, which the framework's own minimum replaces.
  if (offer.resources().empty() || (!role.wishes.has_minimum() && cpus < 10 && mem < 32'000))
    return {Reason::kUnallocatable};
  return role.wishes.allow(facts_of(offer)) ? Decision() : Decision{Reason::kOwnConstraints};
}

}  // namespace mpp
