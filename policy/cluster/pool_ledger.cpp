#include "policy/cluster/pool_ledger.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "policy/archived_messages.h"
#include "policy/mesos/roles.h"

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
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), hash, 16).ptr};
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

Resources::iterator find_twin(Resources& resources, const mesos::Resource& like) {
  return std::find_if(resources.begin(), resources.end(),
                      [&](const mesos::Resource& other) { return same_identity(other, like); });
}

}  // namespace

PoolLedger::PoolLedger(Archive& archive, const Archived& archived) : archive_(archive) {
  read_archived<PoolRecord>(archived, kPoolKeys, [&](std::string_view pool, PoolRecord record) {
    reserved_.emplace(pool, std::move(record));
  });
}

void PoolLedger::define(const std::vector<Pool>& pools) {
  pools_.clear();
  for (const Pool& pool : pools) pools_.emplace(pool.name, pool);
  free_.clear();
  ++releases_;
  ++draws_;
}

Milli PoolLedger::capacity(std::string_view pool) const {
  const auto found = pools_.find(pool);
  return found == pools_.end() ? 0 : found->second.capacity.amount;
}

// The whole pool, cut into its reservations. Each gets what the one that it refines still has.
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
    *parts.Add() = std::move(part);
  };
  for (const auto& [role, share] : pool.reserved) {
    mesos::Resource part = pool_resource(pool, share);
    part.add_reservations()->set_type(Reservation::STATIC);
    part.mutable_reservations(0)->set_role(role);
    carve(std::move(part));
  }
  if (const auto record = reserved_.find(pool.name); record != reserved_.end()) {
    std::for_each(record->second.reservations().begin(), record->second.reservations().end(), carve);
  }
  return parts;
}

const Resources& PoolLedger::free_parts(const Pool& pool) const {
  const auto [cached, fresh] = free_.try_emplace(pool.name);
  Resources& parts = cached->second;
  if (!fresh) return parts;
  parts = parts_of(pool);
  const auto use = use_.find(pool.name);
  if (use == use_.end()) return parts;

  // Use may lie outside today's parts, after the policy has changed. It counts all the same, and is
  // taken from the unreserved part first.
  Milli unplaced = 0;
  for (const auto& [source, amount] : use->second.amounts) unplaced += amount;
  mesos::Resource items_in_use = pool_resource(pool, {});
  for (const auto& [item, tasks] : use->second.items) items_in_use.mutable_set()->add_item(item);
  unplaced += items_in_use.set().item_size() * Milli{1000};
  for (mesos::Resource& part : parts) {
    const Milli size = size_of(part);
    if (pool.itemized) {
      subtract_value(part, items_in_use);
    } else if (const auto used = use->second.amounts.find(source_of(part));
               used != use->second.amounts.end()) {
      shrink_to(part, size - used->second);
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
  const auto found = pools_.find(pool);
  if (found == pools_.end()) return parts;
  for (const mesos::Resource& part : free_parts(found->second)) {
    const std::string_view owner = owner_of(part);
    if (size_of(part) > 0 && (part.reservations().empty() || owner == role || is_ancestor(owner, role))) {
      *parts.Add() = part;
    }
  }
  const auto nearness = [](const mesos::Resource* part) {
    return part->reservations().empty() ? 0 : owner_of(*part).size();
  };
  std::stable_sort(parts.pointer_begin(), parts.pointer_end(),
                   [&](const auto* left, const auto* right) { return nearness(left) > nearness(right); });
  return parts;
}

Resources PoolLedger::draw(std::string_view pool, std::string_view role, Milli amount) const {
  Resources drawn;
  for (mesos::Resource& part : available(pool, role)) {
    if (!part.reservations().empty() && part.reservations().rbegin()->type() == Reservation::DYNAMIC)
      continue;
    shrink_to(part, amount);
    amount -= size_of(part);
    if (size_of(part) > 0) *drawn.Add() = std::move(part);
  }
  return drawn;
}

std::vector<std::string> PoolLedger::labels_for(mesos::Resource share) {
  normalize(share);
  const std::string head = "pool=" + share.name() + ";from=" + source_of(share);
  if (share.has_scalar()) return {head + ";amount=" + milli_text(size_of(share))};
  std::vector<std::string> labels;
  for (const std::string& item : share.set().item()) labels.push_back((head + ";item=").append(item));
  return labels;
}

void PoolLedger::charge(const std::vector<std::string>& labels, int sign) {
  static const RE2 form(R"((?s)pool=(.+?);from=([*0-9a-f]+);(?:amount=(\d{1,12}(?:\.\d+)?)|item=(.+)))",
                        RE2::Latin1);
  for (const std::string& label : labels) {
    std::string pool, source, amount, item;
    if (!RE2::FullMatch(label, form, &pool, &source, &amount, &item)) continue;
    Use& use = use_[pool];
    if (item.empty()) {
      if ((use.amounts[source] += sign * to_milli(std::strtod(amount.c_str(), nullptr))) == 0)
        use.amounts.erase(source);
    } else if ((use.items[item] += sign) == 0) {
      use.items.erase(item);
    }
    if (use.amounts.empty() && use.items.empty()) use_.erase(pool);
    free_.erase(pool);
    ++(sign < 0 ? releases_ : draws_);
  }
}

void PoolLedger::reserve(mesos::Resource resource) {
  normalize(resource);
  resource.clear_allocation_info();
  Resources& held = *reserved_[resource.name()].mutable_reservations();
  if (const auto twin = find_twin(held, resource); twin != held.end()) {
    add_value(*twin, resource);
  } else {
    *held.Add() = resource;
  }
  // A refinement comes out of the reservation below it, which therefore has to be carved first.
  std::stable_sort(held.pointer_begin(), held.pointer_end(), [](const auto* left, const auto* right) {
    return left->reservations_size() < right->reservations_size();
  });
  store(resource.name());
}

void PoolLedger::unreserve(mesos::Resource resource) {
  normalize(resource);
  Resources& held = *reserved_[resource.name()].mutable_reservations();
  if (const auto twin = find_twin(held, resource); twin != held.end()) {
    subtract_value(*twin, resource);
    if (size_of(*twin) == 0) held.erase(twin);
  }
  store(resource.name());
}

void PoolLedger::store(const std::string& pool) {
  const std::string key = std::string(kPoolKeys) + pool;
  if (reserved_[pool].reservations().empty()) {
    reserved_.erase(pool);
    archive_.erase(key);
  } else {
    archive_.put(key, reserved_[pool].SerializeAsString());
  }
  free_.erase(pool);
  ++releases_;
  ++draws_;
}

std::vector<PoolStatus> PoolLedger::status() const {
  std::vector<PoolStatus> all;
  for (const auto& [name, pool] : pools_) {
    PoolStatus status{.name = name, .capacity = pool.capacity.amount};
    status.reserved = status.capacity - size_of(parts_of(pool)[0]);
    if (const auto use = use_.find(name); use != use_.end()) {
      for (const auto& [source, amount] : use->second.amounts) status.used += amount;
      status.used += std::ssize(use->second.items) * 1000;
    }
    all.push_back(std::move(status));
  }
  return all;
}

}  // namespace mpp
