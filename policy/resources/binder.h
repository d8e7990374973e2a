#pragma once

#include <google/protobuf/arena.h>

#include <functional>
#include <memory>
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
  void add(const mesos::Resource& real);
  // The same for those resources of a serialised offer that are `wanted`. Nothing else of it is parsed.
  void add_offer(const std::string& offer, const std::function<bool(const mesos::Resource&)>& wanted);

  // Replaces the resources of a task or an executor with real ones, the role's reserved ones first.
  [[nodiscard]] Error bind(Resources& asked);
  // The same for any operation but a launch.
  [[nodiscard]] Error convert(mesos::Offer::Operation& operation);

  // Ends a step: keeps, or gives back, all that was taken since the last one.
  void commit() { taken_.clear(); }
  void roll_back();
  // Keeps a converted operation, and makes its result available to later steps.
  void commit(const mesos::Offer::Operation& converted);

  // Each step looks at what the others have left, so one call could be made to take minutes. Past a
  // number of comparisons far above real use, every further step fails.
  [[nodiscard]] bool exhausted() const { return comparisons_ > kMostComparisons; }

 private:
  static constexpr std::size_t kMostComparisons = 5'000'000;

  struct Piece {
    mesos::Resource& shown;  // normal form; its value is what is left
    const Reservations& real;
  };
  // Some of a resource's value. Most are scalars, for which no message is made.
  class Portion {
   public:
    explicit Portion(const mesos::Resource& whole);

    [[nodiscard]] Milli size() const { return members_ ? size_of(*members_) : amount_; }
    [[nodiscard]] Portion within(const mesos::Resource& resource) const;
    void subtract(const Portion& other);
    // `change` is one of add_value, subtract_value and intersect_value.
    void apply(void (*change)(mesos::Resource&, const mesos::Resource&), mesos::Resource& to,
               mesos::Resource& scratch) const;

   private:
    Milli amount_;
    std::optional<mesos::Resource> members_;  // of ranges or a set
  };
  struct Part {
    std::size_t piece;
    Portion value;
  };
  using Source = Error (*)(mesos::Resource& wanted, const Lens& lens);
  // Pieces with a higher rank are drawn on first, and those with none are not.
  using Rank = std::function<std::optional<int>(const Piece&)>;
  enum class Split { kFreely, kIfNeeded, kNever };

  // `real` lies on the arena.
  void adopt(mesos::Resource& real);
  [[nodiscard]] Error check(const mesos::Resource& asked) const;
  // Appends to `taken_` parts that add up to `wanted`, which is in normal form.
  [[nodiscard]] Error take(const mesos::Resource& wanted, const Rank& rank, Split split);
  [[nodiscard]] Error take_for(const mesos::Resource& asked, Source source, const Rank& rank, Split split);
  // Binds each resource by taking it, or what `source` makes of it, and gives each part the reservations of
  // its piece.
  [[nodiscard]] Error bind_each(Resources& asked, Source source, const Rank& rank, Split split,
                                bool reserving = false);
  void place(mesos::Resource& part, const Reservations& real, bool reserving) const;
  [[nodiscard]] Error bind_one(mesos::Resource& asked, const Rank& rank);
  [[nodiscard]] Error reserve(Resources& asked);
  void make(const Resources& bound, const std::function<void(mesos::Resource&)>& change);

  const Lens& lens_;
  std::unique_ptr<google::protobuf::Arena> arena_;  // of the pieces
  mesos::Resource* scratch_;
  std::vector<Piece> pieces_;
  std::vector<Part> taken_;
  std::size_t comparisons_ = 0;
};

}  // namespace mpp
