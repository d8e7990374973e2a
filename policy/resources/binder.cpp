#include "policy/resources/binder.h"

#include <absl/container/inlined_vector.h>
#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "policy/mesos/roles.h"

namespace mpp {
namespace {

// A longer role is nearer to the framework's own, since all on offer are it or its ancestors.
constexpr auto kNearestFirst = [](const auto& piece) -> std::optional<int> {
  return piece.real.empty() ? 0 : static_cast<int>(piece.real.rbegin()->role().size());
};

constexpr const char* kTooIntricate = "the call cuts its offers into too many pieces; use several calls";

std::unique_ptr<google::protobuf::Arena> binders_arena() {
  google::protobuf::ArenaOptions options;
  options.start_block_size = 8 << 10;  // holds an ordinary offer
  options.max_block_size = 64 << 10;
  return std::make_unique<google::protobuf::Arena>(options);
}

mesos::Resource& resource_on(google::protobuf::Arena& arena) {
  return *mesos::Resource::default_instance().New(&arena);
}

bool is_normal(const mesos::Resource& resource) {
  return !resource.has_role() && !resource.has_reservation();
}

void strip_volume(mesos::Resource& resource) {
  resource.clear_shared();
  resource.mutable_disk()->clear_persistence();
  resource.mutable_disk()->clear_volume();
  if (!resource.disk().has_source()) resource.clear_disk();
}

Binder::Error needs_dynamic_reservation(mesos::Resource& wanted, const Lens& /*lens*/) {
  if (!wanted.reservations().empty() && wanted.reservations().rbegin()->type() == Reservation::DYNAMIC) {
    return std::nullopt;
  }
  return resource_text(wanted) + " is not dynamically reserved";
}

}  // namespace

Binder::Portion::Portion(const mesos::Resource& whole) : amount_(size_of(whole)) {
  if (whole.type() == mesos::Value::SCALAR) return;
  members_.emplace().set_type(whole.type());
  add_value(*members_, whole);
}

Binder::Portion Binder::Portion::within(const mesos::Resource& resource) const {
  Portion common = *this;
  common.amount_ = std::min(amount_, size_of(resource));
  if (members_) intersect_value(*common.members_, resource);
  return common;
}

void Binder::Portion::subtract(const Portion& other) {
  amount_ -= other.amount_;
  if (members_) subtract_value(*members_, *other.members_);
}

void Binder::Portion::apply(void (*change)(mesos::Resource&, const mesos::Resource&), mesos::Resource& to,
                            mesos::Resource& scratch) const {
  if (!members_) scratch.mutable_scalar()->set_value(from_milli(amount_));
  change(to, members_ ? *members_ : scratch);
}

Binder::Binder(const Lens& lens) : lens_(lens), arena_(binders_arena()), scratch_(&resource_on(*arena_)) {
  constexpr std::size_t kUsualPieces = 8;
  scratch_->set_type(mesos::Value::SCALAR);
  pieces_.reserve(kUsualPieces);
  taken_.reserve(kUsualPieces / 2);
}

void Binder::add(const mesos::Resource& real) { adopt(resource_on(*arena_) = real); }

void Binder::add_offer(const std::string& offer, const std::function<bool(const mesos::Resource&)>& wanted) {
  constexpr std::uint32_t kResources = mesos::Offer::kResourcesFieldNumber;
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(offer.data()),
                                            static_cast<int>(offer.size()));
  // Fields are written in the order of their numbers, and each up to the resources has a length.
  int size = 0;
  for (std::uint32_t field = 0; (field = in.ReadTag() >> 3) <= kResources && in.ReadVarintSizeAsInt(&size);
       in.Skip(size)) {
    if (field != kResources) continue;
    auto& resource = resource_on(*arena_);
    if (resource.ParsePartialFromArray(offer.data() + in.CurrentPosition(), size) && wanted(resource))
      adopt(resource);
  }
}

void Binder::adopt(mesos::Resource& real) {
  if (!is_normal(real)) normalize(real);
  real.clear_allocation_info();
  const Reservations& stack = real.reservations().empty()
                                  ? mesos::Resource::default_instance().reservations()
                                  : *resource_on(*arena_).mutable_reservations() = real.reservations();
  if (!lens_.show(real)) return;
  for (const Piece& piece : pieces_) {
    if (same_identity(piece.shown, real) && is_divisible(real) && same_reservations(piece.real, stack)) {
      return add_value(piece.shown, real);
    }
  }
  pieces_.push_back({real, stack});
}

void Binder::roll_back() {
  for (const Part& part : taken_) {
    if (!pieces_[part.piece].shown.has_shared())
      part.value.apply(add_value, pieces_[part.piece].shown, *scratch_);
  }
  taken_.clear();
}

Binder::Error Binder::check(const mesos::Resource& asked) const {
  if (auto error = resource_error(asked)) return "invalid resource '" + asked.name() + "': " + *error;
  if (asked.has_allocation_info() && asked.allocation_info().role() != lens_.shown) {
    return resource_text(asked) + " is allocated to role '" + asked.allocation_info().role() +
           "', but the offer is for role '" + lens_.shown + "'";
  }
  return std::nullopt;
}

Binder::Error Binder::take(const mesos::Resource& wanted, const Rank& rank, Split split) {
  if (exhausted()) return kTooIntricate;
  comparisons_ += pieces_.size();
  absl::InlinedVector<std::pair<int, std::size_t>, 4> order;
  for (std::size_t index = 0; index < pieces_.size(); ++index) {
    if (!same_identity(pieces_[index].shown, wanted)) continue;
    comparisons_ += pieces_[index].shown.ranges().range_size() + pieces_[index].shown.set().item_size();
    if (const auto priority = rank(pieces_[index])) order.emplace_back(-*priority, index);
  }
  std::sort(order.begin(), order.end());
  const auto draw = [&](std::size_t index, Portion&& part) {
    if (!wanted.has_shared()) part.apply(subtract_value, pieces_[index].shown, *scratch_);
    taken_.push_back({index, std::move(part)});
  };

  Portion missing(wanted);
  const bool divisible = is_divisible(wanted);
  if (!divisible || split != Split::kFreely) {
    for (const auto& [priority, index] : order) {
      Portion part = missing.within(pieces_[index].shown);
      if (part.size() != size_of(wanted)) continue;
      if (!divisible && size_of(pieces_[index].shown) != size_of(wanted)) continue;
      draw(index, std::move(part));
      return std::nullopt;
    }
  }
  if (divisible && split != Split::kNever) {
    for (const auto& [priority, index] : order) {
      Portion part = missing.within(pieces_[index].shown);
      if (part.size() == 0) continue;
      const bool is_last = part.size() == missing.size();
      if (!is_last) missing.subtract(part);
      draw(index, std::move(part));
      if (is_last) return std::nullopt;
    }
  }
  mesos::Resource shortfall = wanted;
  missing.apply(intersect_value, shortfall, *scratch_);
  return resource_text(wanted) + " is more than available in the offer, by " + resource_text(shortfall);
}

Binder::Error Binder::take_for(const mesos::Resource& asked, Source source, const Rank& rank, Split split) {
  if (!source && is_normal(asked)) return take(asked, rank, split);
  mesos::Resource wanted = asked;
  normalize(wanted);
  if (auto error = source ? source(wanted, lens_) : std::nullopt) return error;
  return take(wanted, rank, split);
}

// Gives a part its real reservations. One that has them already stays as it was written.
void Binder::place(mesos::Resource& part, const Reservations& real, bool reserving) const {
  if (!reserving && real.empty() && owner_of(part) == kDefaultRole) return;
  std::optional<mesos::Resource> converted;
  if (!is_normal(part)) normalize(converted.emplace(part));
  const Reservations& written = (converted ? *converted : part).reservations();
  std::optional<Reservations> refined;
  if (reserving) {
    *refined.emplace(real).Add() = *written.rbegin();
    refined->rbegin()->set_role(lens_.real);
  }
  const Reservations& stack = refined ? *refined : real;
  if (same_reservations(stack, written)) return;
  if (converted) normalize(part);
  *part.mutable_reservations() = stack;
  if (!lens_.refinement) to_legacy(part);
}

Binder::Error Binder::bind_each(Resources& asked, Source source, const Rank& rank, Split split,
                                bool reserving) {
  std::size_t next = taken_.size();
  absl::InlinedVector<std::size_t, 8> ends;  // of each resource's parts in `taken_`
  for (const mesos::Resource& resource : asked) {
    if (auto error = check(resource)) return error;
    // A volume lies within one reservation, so disk that may become one is best reserved in one piece.
    const Split how = reserving && resource.name() == "disk" ? Split::kIfNeeded : split;
    if (auto error = size_of(resource) == 0 ? std::nullopt : take_for(resource, source, rank, how))
      return error;
    ends.push_back(taken_.size());
  }

  // In the same arena, or the swaps would copy. Protobuf puts a list there only inside a message.
  mesos::Offer::Operation::Reserve holder;
  Resources& bound = *(asked.GetArena() ? holder.New(asked.GetArena()) : &holder)->mutable_resources();
  bound.Reserve(asked.size());
  for (int index = 0; index < asked.size(); ++index) {
    mesos::Resource& resource = asked[index];
    if (resource.has_allocation_info()) resource.mutable_allocation_info()->set_role(lens_.real);
    const std::size_t parts = ends[index] - next;
    // The master ignores an empty resource, and has no use for its roles.
    if (parts == 0 && !reserving && owner_of(resource) == kDefaultRole) *bound.Add() = resource;
    for (; next < ends[index]; ++next) {
      mesos::Resource& part = *bound.Add();
      next + 1 == ends[index] ? part.Swap(&resource) : part.CopyFrom(resource);
      if (parts > 1) taken_[next].value.apply(intersect_value, part, *scratch_);
      place(part, pieces_[taken_[next].piece].real, reserving);
    }
  }
  asked.Swap(&bound);
  return std::nullopt;
}

Binder::Error Binder::bind(Resources& asked) {
  return bind_each(asked, nullptr, kNearestFirst, Split::kFreely);
}

Binder::Error Binder::bind_one(mesos::Resource& asked, const Rank& rank) {
  if (size_of(asked) == 0) return "'" + asked.name() + "' is empty";
  Resources one;
  *one.Add() = asked;
  if (auto error = bind_each(one, nullptr, rank, Split::kNever)) return error;
  asked = one[0];
  return std::nullopt;
}

Binder::Error Binder::reserve(Resources& asked) {
  const auto unreserved = [](mesos::Resource& wanted, const Lens& lens) -> Error {
    if (auto error = needs_dynamic_reservation(wanted, lens)) return error;
    if (owner_of(wanted) != lens.shown) {
      return resource_text(wanted) + " is not for the offer's role, '" + lens.shown + "'";
    }
    if (lens.real == kDefaultRole) return "this framework runs in a role that cannot hold reservations";
    wanted.mutable_reservations()->RemoveLast();
    return std::nullopt;
  };
  // The master shows a refined reservation only to frameworks that understand it.
  const auto shallowest_first = [&](const Piece& piece) -> std::optional<int> {
    if (piece.real.empty()) return 0;
    if (!lens_.refinement || !is_ancestor(piece.real.rbegin()->role(), lens_.real)) return std::nullopt;
    return -piece.real.size();
  };
  return bind_each(asked, unreserved, shallowest_first, Split::kFreely, true);
}

void Binder::make(const Resources& bound, const std::function<void(mesos::Resource&)>& change) {
  comparisons_ += bound.size() * (pieces_.size() + bound.size());
  if (exhausted()) return;
  for (mesos::Resource result : bound) {
    if (size_of(result) == 0) continue;
    normalize(result);
    change(result);
    add(result);
  }
}

// The results of other operations than these cannot be used in the same call.
void Binder::commit(const mesos::Offer::Operation& converted) {
  using Operation = mesos::Offer::Operation;
  const auto unchanged = [](mesos::Resource& /*result*/) {};
  const auto unreserve = [](mesos::Resource& result) { result.mutable_reservations()->RemoveLast(); };
  commit();
  if (converted.type() == Operation::RESERVE) make(converted.reserve().resources(), unchanged);
  if (converted.type() == Operation::UNRESERVE) make(converted.unreserve().resources(), unreserve);
  if (converted.type() == Operation::CREATE) make(converted.create().volumes(), unchanged);
  if (converted.type() == Operation::DESTROY) make(converted.destroy().volumes(), strip_volume);
}

Binder::Error Binder::convert(mesos::Offer::Operation& operation) {
  using Operation = mesos::Offer::Operation;
  switch (operation.type()) {
    case Operation::RESERVE:
      if (!operation.reserve().source().empty()) return "a framework cannot give RESERVE a source";
      return reserve(*operation.mutable_reserve()->mutable_resources());
    case Operation::UNRESERVE:
      return bind_each(*operation.mutable_unreserve()->mutable_resources(), needs_dynamic_reservation,
                       kNearestFirst, Split::kFreely);
    case Operation::CREATE: {
      // On a reservation that it cannot see, the volume would be withheld from its own maker.
      const auto reserved_disk = [](mesos::Resource& wanted, const Lens& /*lens*/) -> Error {
        if (!is_volume(wanted) || wanted.reservations().empty()) {
          return resource_text(wanted) + " is not a persistent volume on reserved disk";
        }
        strip_volume(wanted);
        return std::nullopt;
      };
      return bind_each(*operation.mutable_create()->mutable_volumes(), reserved_disk, kNearestFirst,
                       Split::kNever);
    }
    case Operation::DESTROY: {
      const auto volume = [](mesos::Resource& wanted, const Lens& /*lens*/) -> Error {
        return is_volume(wanted) ? Error() : resource_text(wanted) + " is not a persistent volume";
      };
      return bind_each(*operation.mutable_destroy()->mutable_volumes(), volume, kNearestFirst, Split::kNever);
    }
    case Operation::GROW_VOLUME: {
      if (!operation.has_grow_volume()) break;
      if (auto error = bind_one(*operation.mutable_grow_volume()->mutable_volume(), kNearestFirst))
        return error;
      const Reservations& home = pieces_[taken_.back().piece].real;
      return bind_one(*operation.mutable_grow_volume()->mutable_addition(), [&](const Piece& piece) {
        return same_reservations(piece.real, home) ? std::optional(0) : std::nullopt;
      });
    }
    case Operation::SHRINK_VOLUME:
      if (!operation.has_shrink_volume()) break;
      return bind_one(*operation.mutable_shrink_volume()->mutable_volume(), kNearestFirst);
    case Operation::CREATE_DISK:
      if (!operation.has_create_disk()) break;
      return bind_one(*operation.mutable_create_disk()->mutable_source(), kNearestFirst);
    case Operation::DESTROY_DISK:
      if (!operation.has_destroy_disk()) break;
      return bind_one(*operation.mutable_destroy_disk()->mutable_source(), kNearestFirst);
    case Operation::UNKNOWN:
    case Operation::LAUNCH:
    case Operation::LAUNCH_GROUP:
      break;
  }
  return "the operation is of an unknown type, or lacks its body";
}

}  // namespace mpp
