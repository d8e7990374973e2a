#include "policy/engine/offers/declines.h"

#include <algorithm>

#include "policy/mesos/roles.h"
#include "policy/text/by_name.h"

namespace mpp {
namespace {

std::size_t mix_hash(std::size_t hash, std::string_view text) { return hash * 31 + NameHash()(text); }

std::size_t identity_hash(const mesos::Resource& resource, std::size_t hash) {
  if (std::string_view(resource.role()) != kDefaultRole) hash = mix_hash(hash, resource.role());
  hash += resource.has_revocable() + std::size_t{2} * resource.has_shared();
  if (resource.has_reservation()) hash = mix_hash(hash, resource.reservation().SerializePartialAsString());
  for (const Reservation& one : resource.reservations()) {
    hash = one.has_labels() ? mix_hash(hash, one.SerializePartialAsString())
                            : mix_hash(mix_hash(hash, one.role()), one.principal());
  }
  if (resource.has_disk()) hash = mix_hash(hash, resource.disk().SerializePartialAsString());
  return resource.has_provider_id() ? mix_hash(hash, resource.provider_id().value()) : hash;
}

std::uint32_t scalar_name_hash(std::size_t hash) { return static_cast<std::uint32_t>(hash) | 1U; }

}  // namespace

OfferShape::OfferShape(const mesos::Offer& offer, const Lens& lens) {
  parts_.reserve(static_cast<std::size_t>(offer.resources_size()));
  for (const mesos::Resource& resource : offer.resources()) {
    if (!lens.shows(resource)) continue;
    const std::size_t name = NameHash()(resource.name());
    const std::size_t hash = identity_hash(resource, name);
    const auto identity = static_cast<std::uint32_t>(hash);
    if (resource.has_scalar()) parts_.push_back({scalar_name_hash(name), identity, 0, size_of(resource)});
    for (const auto& range : resource.ranges().range()) {
      parts_.push_back(
          {0, identity, static_cast<std::int64_t>(range.begin()), static_cast<std::int64_t>(range.end())});
    }
    for (const std::string& item : resource.set().item())
      parts_.push_back({0, static_cast<std::uint32_t>(mix_hash(hash, item)), 0, 0});
  }
  for (const mesos::Attribute& attribute : offer.attributes()) {
    agent_ = mix_hash(agent_, attribute.name());
    agent_ = attribute.has_text()     ? mix_hash(agent_, attribute.text().value())
             : attribute.has_scalar() ? agent_ ^ std::hash<double>()(attribute.scalar().value())
                                      : mix_hash(agent_, attribute.SerializePartialAsString());
  }
  const google::protobuf::UnknownFieldSet& rest = offer.unknown_fields();  // `unavailability` is among them
  for (int index = 0; index < rest.field_count(); ++index) {
    if (rest.field(index).type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      agent_ = mix_hash(agent_, rest.field(index).length_delimited());
  }
}

bool OfferShape::contains(const OfferShape& other) const {
  auto next = parts_.begin();  // the parts of both are mostly in the same order
  return agent_ == other.agent_ && std::ranges::all_of(other.parts_, [&](const Part& part) {
           const auto covers = [&](const Part& own) {
             return own.identity == part.identity && own.first <= part.first && own.last >= part.last;
           };
           next = std::find_if(next, parts_.end(), covers);
           if (next == parts_.end()) next = std::ranges::find_if(parts_, covers);
           return next != parts_.end();
         });
}

void OfferShape::subtract(const Amounts& amounts) {
  for (const auto& [name, amount] : amounts) {
    const std::uint32_t hash = scalar_name_hash(NameHash()(name));
    for (Part& part : parts_) part.last -= part.name == hash ? amount : 0;
  }
}

void Declines::add(std::string_view agent, Decline decline, Time now) {
  if (by_agent_.size() >= clean_at_) {
    std::erase_if(by_agent_, [&](const auto& entry) { return entry.second.until <= now; });
    clean_at_ = 2 * by_agent_.size() + 64;
  }
  constexpr std::size_t kMostForOneAgent = 8;
  const std::size_t key = NameHash()(agent);
  std::size_t kept = 0;
  for (auto [entry, last] = by_agent_.equal_range(key); entry != last;) {
    const Decline& old = entry->second;
    const bool replaced = !old.taken_back && old.until <= decline.until && decline.shape.contains(old.shape);
    entry = old.until <= now || replaced || ++kept >= kMostForOneAgent ? by_agent_.erase(entry)
                                                                       : std::next(entry);
  }
  by_agent_.emplace(key, std::move(decline));
}

bool Declines::has(std::string_view agent) const { return by_agent_.contains(NameHash()(agent)); }

const Declines::Decline* Declines::covering(std::string_view agent, const OfferShape& shape, Time now) const {
  if (shape.empty()) return nullptr;  // the framework would see nothing of it
  const Decline* longest = nullptr;
  for (auto [entry, last] = by_agent_.equal_range(NameHash()(agent)); entry != last; ++entry) {
    const Decline& one = entry->second;
    if (one.until > (longest ? longest->until : now) && (one.taken_back || one.shape.contains(shape)))
      longest = &one;
  }
  return longest;
}

void Declines::revive() {
  std::erase_if(by_agent_, [](const auto& entry) { return !entry.second.taken_back; });
}

}  // namespace mpp
