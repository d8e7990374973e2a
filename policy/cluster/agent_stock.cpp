#include "policy/cluster/agent_stock.h"

#include <algorithm>

namespace mpp {
namespace {

using ResourceList = mesos::Offer::Operation::Reserve;

// Null unless the proxy made the resource's first reservation.
const std::string* own_reservation_name(const mesos::Resource& resource,
                                        const std::set<std::string>& own_names) {
  for (const auto& label : resource.reservations(0).labels().labels()) {
    if (label.key() == kReservationLabel && own_names.contains(label.value())) return &label.value();
  }
  return nullptr;
}

// The first `amount` of a resource that has more.
mesos::Resource first_part_of(mesos::Resource resource, Milli amount) {
  auto members = static_cast<std::uint64_t>((amount + 999) / 1000);
  if (resource.type() == mesos::Value::SCALAR) {
    resource.mutable_scalar()->set_value(from_milli(amount));
  } else if (resource.type() == mesos::Value::SET) {
    auto& items = *resource.mutable_set()->mutable_item();
    items.erase(items.begin() + static_cast<int>(members), items.end());
  } else {
    auto& ranges = *resource.mutable_ranges()->mutable_range();
    auto range = ranges.begin();
    for (; members > 0; ++range) {
      range->set_end(range->begin() + std::min(range->end() - range->begin(), members - 1));
      members -= range->end() - range->begin() + 1;
    }
    ranges.erase(range, ranges.end());
  }
  return resource;
}

}  // namespace

AgentStock::AgentStock(const ClusterView::AgentMessage& agent, const std::set<std::string>& own_names)
    : id(agent.agent_info().id().value()),
      hostname(agent.agent_info().hostname()),
      out_of_service(agent.deactivated() || agent.has_drain_info()),
      connected(agent.active() || out_of_service) {
  Resources used = agent.allocated_resources();
  const Amounts allocated = amounts_of(used);
  in_use = {amount_in(allocated, "cpus"), amount_in(allocated, "mem")};
  Resources unused;
  for (mesos::Resource& resource : used) {
    normalize(resource);
    unreserved_busy |= resource.reservations().empty() && !resource.has_revocable();
  }
  for (mesos::Resource resource : agent.total_resources()) {
    if (resource.has_revocable()) continue;
    normalize(resource);
    has_gpus |= resource.name() == "gpus" && size_of(resource) > 0;
    Resources* available = &unused;
    if (!resource.reservations().empty()) {
      const std::string* name = own_reservation_name(resource, own_names);
      if (!name) {
        other_owners.emplace(owner_of(resource));
        continue;
      }
      Holding& holding = holdings[{*name, resource.reservations(0).role()}];
      holding.amounts[resource.name()] += size_of(resource);
      holding.volumes += is_volume(resource);
      if (is_volume(resource) || resource.reservations_size() > 1) continue;
      available = &holding.idle;
    } else if (is_plain(resource)) {
      unreserved[resource.name()] += size_of(resource);
    }
    for (const mesos::Resource& taken : used) {
      if (same_identity(resource, taken)) subtract_value(resource, taken);
    }
    if (size_of(resource) > 0) available->Add(std::move(resource));
  }
  set_free(std::move(unused));
}

Resources AgentStock::free() const {
  ResourceList list;
  list.ParsePartialFromString(free_);
  return std::move(*list.mutable_resources());
}

void AgentStock::set_free(Resources resources) {
  ResourceList list;
  *list.mutable_resources() = std::move(resources);
  free_ = list.SerializePartialAsString();
}

bool is_plain(const mesos::Resource& resource) { return !resource.has_disk() && !resource.has_provider_id(); }

void move_amount(Resources& from, Resources& to, std::string_view name, Milli amount, bool plain_only) {
  for (mesos::Resource& resource : from) {
    if (amount <= 0) break;
    if (resource.name() != name || (plain_only && !is_plain(resource))) continue;
    const bool whole = size_of(resource) <= amount;
    if (!whole && !is_divisible(resource)) continue;
    mesos::Resource part = whole ? resource : first_part_of(resource, amount);
    amount -= size_of(part);
    subtract_value(resource, part);
    to.Add(std::move(part));
  }
  keep_if(from, [](const mesos::Resource& rest) { return size_of(rest) > 0; });
}

}  // namespace mpp
