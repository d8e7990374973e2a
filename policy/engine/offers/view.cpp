// Role rewriting, redaction and `offers.resources`: the real offer becomes the framework's view of it.

#include <absl/container/inlined_vector.h>

#include "policy/engine/offers/stages.h"

namespace mpp {
namespace {

// Leaves out what neither binding nor judging reads. Those parts are unhooked meanwhile, which copies
// nothing.
void write_compactly(mesos::Offer& offer, std::string& bytes) {
  mesos::OfferID* const id = offer.unsafe_arena_release_id();
  mesos::FrameworkID* const framework = offer.unsafe_arena_release_framework_id();
  absl::InlinedVector<mesos::Resource::AllocationInfo*, 16> roles;
  for (mesos::Resource& resource : *offer.mutable_resources()) {
    roles.push_back(resource.has_allocation_info() ? resource.unsafe_arena_release_allocation_info()
                                                   : nullptr);
  }
  offer.SerializePartialToString(&bytes);
  for (int index = 0; index < offer.resources_size(); ++index) {
    if (roles[index])
      offer.mutable_resources(index)->unsafe_arena_set_allocated_allocation_info(roles[index]);
  }
  offer.unsafe_arena_set_allocated_framework_id(framework);
  offer.unsafe_arena_set_allocated_id(id);
}

}  // namespace

Decision offer_stage::view(OfferCase& offer) {
  mesos::Offer& message = *offer.offer;
  // Under a limit it may have to wait, and is then shown from these bytes.
  if (offer.real && offer.room) {
    message.SerializePartialToString(offer.real);
  } else if (offer.real) {
    write_compactly(message, *offer.real);
  }
  const Lens& lens = *offer.role->lens;
  if (message.has_allocation_info()) message.mutable_allocation_info()->set_role(lens.shown);
  const Lens::Effect effect = lens.show(*message.mutable_resources());
  offer.effect = {effect.redacted || offer.effect.withheld, effect.withheld || offer.effect.withheld};
  return message.resources().empty() ? Decision{Reason::kNothingShown} : Decision();
}

}  // namespace mpp
