#include "policy/cluster/pool_ledger.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "policy/archived_messages.h"
#include "policy/cluster/share_label.h"
#include "policy/mesos/roles.h"
#include "policy/text/by_name.h"

namespace mpp {
namespace {

constexpr std::string_view kPoolKeys = "pool/";

// FNV-1a, because the result is stored in labels and must be the same in every build.
std::string source_of(const mesos::Resource& part) {
  if (part.reservations().empty()) return "*";
  std::uint64_t hash = 0xcbf29ce484222325;
  const auto mix = [&](std::string_view text) {
    for (const char byte : std::to_string(text.size()) + ':' + std::string(text)) {
      hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    }
  };
  for (const Reservation& reservation : part.reservations()) {
    mix(Reservation::Type_Name(reservation.type()));
    mix(reservation.role());
    mix(reservation.has_principal() ? '=' + reservation.principal() : "");
    mix(reservation.has_labels() ? "labels" : "");
    for (const auto& [key, value] : sorted_labels(reservation.labels())) {
      mix(key);
      mix(value);
    }
  }
  return absl::StrCat(absl::Hex(hash));
}

mesos::Resource pool_resource(const Pool& pool, const PoolShare& share) {
  if (!pool.itemized) return scalar_resource(pool.name, share.amount);
  mesos::Resource resource;
  resource.set_name(pool.name);
  resource.set_type(mesos::Value::SET);
  resource.mutable_set()->mutable_item()->Assign(share.items.begin(), share.items.end());
  return resource;
}

void shrink_to(mesos::Resource& part, Milli most) {
  if (size_of(part) <= most) return;
  if (part.has_scalar()) return part.mutable_scalar()->set_value(from_milli(std::max<Milli>(most, 0)));
  auto& items = *part.mutable_set()->mutable_item();
  items.erase(items.begin() + std::max<Milli>(most, 0) / 1000, items.end());
}

bool is_for_role(const mesos::Resource& part, std::string_view role) {
  return part.reservations().empty() || owner_of(part) == role || is_ancestor(owner_of(part), role);
}

bool is_framework_part(const mesos::Resource& part) {
  return !part.reservations().empty() && part.reservations().rbegin()->type() == Reservation::DYNAMIC;
}

Resources::iterator find_twin(Resources& resources, const mesos::Resource& like) {
  return std::ranges::find_if(resources,
                              [&](const mesos::Resource& other) { return same_identity(other, like); });
}

}  // namespace

PoolLedger::PoolLedger(Archive& archive, const Archived& archived) : archive_(archive) {
  read_archived<PoolRecord>(archived, kPoolKeys, [&](std::string_view pool, const PoolRecord& record) {
    std::vector<Reserved>& held = reserved_[std::string(pool)];
    for (int index = 0; index < record.reservations_size(); ++index) {
      held.push_back({record.reservations(index), index < record.owners_size() ? record.owners(index) : ""});
    }
  });
}

void PoolLedger::define(const std::vector<Pool>& pools) {
  pools_.clear();
  for (const Pool& pool : pools) pools_.emplace(pool.name, pool);
  free_.clear();
  std::erase_if(reserved_, [&](const auto& entry) {
    if (pools_.contains(entry.first)) return false;
    archive_.erase(std::string(kPoolKeys) + entry.first);
    return true;
  });
  changes_ = {.freed = true, .drawn = true};
}

Milli PoolLedger::capacity(std::string_view pool) const {
  const Pool* defined = find_in(pools_, pool);
  return defined ? defined->capacity.amount : 0;
}

// The whole pool as one resource for each reservation, after the unreserved rest. A reservation is taken out
// of the one that it refines, and gets no more than that has left.
Resources PoolLedger::parts_of(const Pool& pool) const {
  Resources parts;
  *parts.Add() = pool_resource(pool, pool.capacity);
  const auto carve = [&](mesos::Resource part) {
    mesos::Resource source = part;
    source.mutable_reservations()->RemoveLast();
    const auto parent = find_twin(parts, source);
    if (parent == parts.end()) return;
    intersect_value(part, *parent);
    subtract_value(*parent, part);
    if (const auto twin = find_twin(parts, part); twin != parts.end()) return add_value(*twin, part);
    *parts.Add() = std::move(part);
  };
  for (const auto& [role, share] : pool.reserved) {
    mesos::Resource part = pool_resource(pool, share);
    part.add_reservations()->set_type(Reservation::STATIC);
    part.mutable_reservations(0)->set_role(role);
    carve(std::move(part));
  }
  if (const auto* by_frameworks = find_in(reserved_, pool.name)) {
    for (const Reserved& reserved : *by_frameworks) carve(reserved.resource);
  }
  return parts;
}

const Resources& PoolLedger::free_parts(const Pool& pool) const {
  const auto [cached, fresh] = free_.try_emplace(pool.name);
  Resources& parts = cached->second;
  if (!fresh) return parts;
  parts = parts_of(pool);
  const Use* use = find_in(use_, pool.name);
  if (!use) return parts;

  // Use may lie outside today's parts, after the policy has changed. It counts all the same, and is
  // taken from the unreserved part first.
  Milli unplaced = use->total;
  mesos::Resource items_in_use = pool_resource(pool, {});
  for (const auto& [item, tasks] : use->items) items_in_use.mutable_set()->add_item(item);
  for (mesos::Resource& part : parts) {
    const Milli size = size_of(part);
    if (pool.itemized) {
      subtract_value(part, items_in_use);
    } else {
      shrink_to(part, size - amount_in(use->amounts, source_of(part)));
    }
    unplaced -= size - size_of(part);
  }
  for (mesos::Resource& part : parts) {
    const Milli size = size_of(part);
    shrink_to(part, size - unplaced);
    unplaced -= size - size_of(part);
  }
  return parts;
}

Resources PoolLedger::available(std::string_view pool, std::string_view role) const {
  Resources parts;
  const Pool* defined = find_in(pools_, pool);
  if (!defined) return parts;
  for (const mesos::Resource& part : free_parts(*defined)) {
    if (size_of(part) > 0 && is_for_role(part, role)) *parts.Add() = part;
  }
  const auto nearness = [](const mesos::Resource* part) {
    return part->reservations().empty() ? 0 : owner_of(*part).size();
  };
  std::ranges::stable_sort(parts.pointer_begin(), parts.pointer_end(), std::greater(), nearness);
  return parts;
}

Resources PoolLedger::draw(std::string_view pool, std::string_view role, Milli amount) const {
  Resources drawn;
  for (mesos::Resource& part : available(pool, role)) {
    if (is_framework_part(part)) continue;
    shrink_to(part, amount);
    amount -= size_of(part);
    if (size_of(part) > 0) *drawn.Add() = std::move(part);
  }
  return drawn;
}

Milli PoolLedger::spare(std::string_view pool, std::string_view role, const Amounts& promised) const {
  const Pool* defined = find_in(pools_, pool);
  if (!defined) return 0;
  std::vector<std::pair<const mesos::Resource*, Milli>> parts;
  for (const mesos::Resource& part : free_parts(*defined)) {
    if (!is_framework_part(part)) parts.emplace_back(&part, size_of(part));
  }
  std::ranges::reverse(parts);  // a role's own part now comes before its ancestors' and the unreserved one
  for (const auto& [other, whole] : promised) {
    Milli wanted = other == role ? 0 : whole;
    for (auto& [part, size] : parts) {
      const Milli taken = is_for_role(*part, other) ? std::min(size, wanted) : 0;
      size -= taken;
      wanted -= taken;
    }
  }
  Milli left = -amount_in(promised, role);
  for (const auto& [part, size] : parts) left += is_for_role(*part, role) ? size : 0;
  return left;
}

std::vector<std::string> PoolLedger::labels_for(mesos::Resource share) {
  normalize(share);
  const std::string head = "pool=" + share.name() + ";from=" + source_of(share);
  if (share.has_scalar()) return {head + ";amount=" + milli_text(size_of(share))};
  std::vector<std::string> labels;
  for (const std::string& item : share.set().item()) labels.push_back((head + ";item=").append(item));
  return labels;
}

Amounts PoolLedger::charge(const std::vector<std::string>& labels, int sign) {
  Amounts shares;
  for (const std::string& label : labels) {
    const auto share = read_share_label(label);
    if (!share) continue;
    const auto& [pool, source, item, size] = *share;
    Use& use = use_[pool];
    use.total += sign * size;
    shares[pool] += size;
    if (item.empty()) {
      add_amounts(use.amounts, {{source, size}}, sign);
    } else if ((use.items[item] += sign) == 0) {
      use.items.erase(item);
    }
    changed(pool, sign < 0);
  }
  return shares;
}

void PoolLedger::charge_unlabelled(const std::string& pool, Milli amount) {
  use_[pool].total += amount;
  changed(pool, amount < 0);
}

void PoolLedger::changed(const std::string& pool, bool more_free) {
  if (const Use* use = find_in(use_, pool); use && use->total == 0) use_.erase(pool);
  free_.erase(pool);
  (more_free ? changes_.freed : changes_.drawn) = true;
}

void PoolLedger::reserve(mesos::Resource resource, const std::string& framework_id) {
  normalize(resource);
  resource.clear_allocation_info();
  std::vector<Reserved>& held = reserved_[resource.name()];
  const auto twin = std::ranges::find_if(held, [&](const Reserved& other) {
    return other.owner == framework_id && same_identity(other.resource, resource);
  });
  if (twin != held.end()) {
    add_value(twin->resource, resource);
  } else {
    held.push_back({resource, framework_id});
  }
  // A refinement comes out of the reservation below it, which therefore has to be carved first.
  std::ranges::stable_sort(held, {}, [](const Reserved& one) { return one.resource.reservations_size(); });
  store(resource.name());
}

void PoolLedger::unreserve(mesos::Resource resource, const std::string& framework_id) {
  normalize(resource);
  for (const bool own : {true, false}) {
    for (Reserved& held : reserved_[resource.name()]) {
      if ((held.owner == framework_id) != own || !same_identity(held.resource, resource)) continue;
      mesos::Resource part = resource;
      intersect_value(part, held.resource);
      subtract_value(held.resource, part);
      subtract_value(resource, part);
    }
  }
  std::erase_if(reserved_[resource.name()], [](const Reserved& held) { return size_of(held.resource) == 0; });
  store(resource.name());
}

void PoolLedger::release_all_of(const std::string& framework_id) {
  for (auto& [pool, held] : reserved_) {
    if (std::erase_if(held, [&](const Reserved& one) { return one.owner == framework_id; }) > 0) store(pool);
  }
}

void PoolLedger::find_owners(const std::function<std::string(const mesos::Resource&)>& owner_of) {
  for (auto& [pool, held] : reserved_) {
    if (held.empty() || !held.front().owner.empty()) continue;
    for (Reserved& reserved : held) reserved.owner = owner_of(reserved.resource);
    store(pool);
  }
  release_all_of("");
}

void PoolLedger::store(const std::string& pool) {
  const std::string key = std::string(kPoolKeys) + pool;
  PoolRecord record;
  for (const Reserved& reserved : reserved_[pool]) {
    *record.add_reservations() = reserved.resource;
    record.add_owners(reserved.owner);
  }
  record.reservations().empty() ? archive_.erase(key) : archive_.put(key, record.SerializeAsString());
  free_.erase(pool);
  changes_ = {.freed = true, .drawn = true};
}

std::vector<PoolStatus> PoolLedger::status() const {
  std::vector<PoolStatus> all;
  for (const auto& [name, pool] : pools_) {
    PoolStatus status{.name = name, .capacity = pool.capacity.amount};
    status.reserved = status.capacity - size_of(parts_of(pool)[0]);
    if (const Use* use = find_in(use_, name)) status.used = use->total;
    for (const mesos::Resource& part : free_parts(pool))
      status.used += is_framework_part(part) ? size_of(part) : 0;
    all.push_back(std::move(status));
  }
  return all;
}

}  // namespace mpp
