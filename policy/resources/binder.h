#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "policy/mesos/common.pb.h"
#include "policy/resources/lens.h"

namespace mpp {

// Binds what a framework asks for, in the terms of its view, to the real resources of its offers.
// Each step draws on what the steps before have left or made. Errors are in the framework's terms.
class Binder {
 public:
  using Error = std::optional<std::string>;

  explicit Binder(const Lens& lens);

  // A real resource in any format. What the lens hides cannot be bound.
  void add(mesos::Resource real);

  // Replaces the resources of a task or an executor with real ones, the role's reserved ones first.
  [[nodiscard]] Error bind(Resources& asked);
  // Rewrites any operation but a launch, and makes its result available to later steps.
  [[nodiscard]] Error convert(mesos::Offer::Operation& operation);

  // Ends a step: keeps, or gives back, all that was taken since the last one.
  void commit() { taken_.clear(); }
  void roll_back();

  // Each step looks at what the others have left, so one call could be made to take minutes. Past a
  // number of comparisons far above real use, every further step fails.
  [[nodiscard]] bool exhausted() const { return comparisons_ > kMostComparisons; }

 private:
  static constexpr std::size_t kMostComparisons = 5'000'000;

  struct Piece {
    mesos::Resource shown;  // normal form; its value is what is left
    Reservations real;
  };
  struct Part {
    std::size_t piece;
    mesos::Resource value;
  };
  // Pieces with a higher rank are drawn on first, and those with none are not.
  using Rank = std::function<std::optional<int>(const Piece&)>;
  enum class Split { kFreely, kIfNeeded, kNever };

  [[nodiscard]] Error check(const mesos::Resource& asked) const;
  // Appends to `taken_` parts that add up to `wanted`, which is in normal form.
  [[nodiscard]] Error take(const mesos::Resource& wanted, const Rank& rank, Split split);
  // Binds each resource by taking `source` of it, and gives each part the reservations of its piece.
  [[nodiscard]] Error bind_each(Resources& asked, const std::function<Error(mesos::Resource&)>& source,
                                const Rank& rank, Split split, bool reserving = false);
  [[nodiscard]] Error bind_one(mesos::Resource& asked, const Rank& rank);
  [[nodiscard]] Error reserve(Resources& asked);
  [[nodiscard]] Error make(const Resources& bound, const std::function<void(mesos::Resource&)>& change);

  const Lens& lens_;
  std::vector<Piece> pieces_;
  std::vector<Part> taken_;
  std::size_t comparisons_ = 0;
};

}  // namespace mpp
