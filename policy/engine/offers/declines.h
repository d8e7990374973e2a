#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "policy/mesos/common.pb.h"
#include "policy/resources/lens.h"
#include "policy/time.h"

namespace mpp {

// What a master's filter looks at in an offer, in a few bytes: each resource with its reservations and its
// disk, and the agent's attributes and maintenance window, a change of which lifts the filter.
class OfferShape {
 public:
  OfferShape() = default;
  // Without the resources that the lens withholds, which make no offer new to the framework.
  OfferShape(const mesos::Offer& offer, const Lens& lens);

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  [[nodiscard]] bool contains(const OfferShape& other) const;
  // Takes these scalars out. Where a resource has several parts, each loses the whole amount.
  void subtract(const Amounts& amounts);

 private:
  // A scalar is the range from zero to its amount.
  struct Part {
    std::uint32_t name;      // a hash; zero unless it is a scalar
    std::uint32_t identity;  // a hash
    std::int64_t first;
    std::int64_t last;
  };

  std::vector<Part> parts_;
  std::size_t agent_ = 0;  // a hash
};

// The filters of one framework in one real role. The proxy's REVIVE lifts them at the master, so it keeps
// them here, for the offers as they were cut.
class Declines {
 public:
  struct Decline {
    OfferShape shape = {};
    Amounts charge = {};  // that offer's
    Time until;
    bool taken_back = false;  // the framework sat on the offer; this holds for any offer of the agent
  };

  void add(std::string_view agent, Decline decline, Time now);
  [[nodiscard]] bool has(std::string_view agent) const;
  // The one that holds longest for such an offer, or null.
  [[nodiscard]] const Decline* covering(std::string_view agent, const OfferShape& shape, Time now) const;
  // Forgets the framework's own, as its REVIVE does.
  void revive();

 private:
  std::unordered_multimap<std::size_t, Decline> by_agent_;  // by the hash of its id
  std::size_t clean_at_ = 64;                               // this size
};

}  // namespace mpp
