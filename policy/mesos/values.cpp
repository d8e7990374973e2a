// The part of resources.h that works on values.

#include <algorithm>
#include <limits>
#include <unordered_set>
#include <vector>

#include "policy/mesos/repeated.h"
#include "policy/mesos/resources.h"

namespace mpp {
namespace {

struct Interval {
  std::uint64_t first;
  std::uint64_t last;
};
using Intervals = std::vector<Interval>;
constexpr std::uint64_t kLastMember = std::numeric_limits<std::uint64_t>::max();

// Sorted, with neither overlaps nor neighbours.
Intervals coalesced(Intervals all) {
  std::sort(all.begin(), all.end(), [](Interval a, Interval b) { return a.first < b.first; });
  Intervals joined;
  joined.reserve(all.size());
  for (const Interval next : all) {
    if (!joined.empty() && (next.first <= joined.back().last || next.first - joined.back().last == 1)) {
      joined.back().last = std::max(joined.back().last, next.last);
    } else {
      joined.push_back(next);
    }
  }
  return joined;
}

Intervals intervals_of(const mesos::Resource& resource, Intervals beside = {}) {
  beside.reserve(beside.size() + static_cast<std::size_t>(resource.ranges().range_size()));
  for (const auto& range : resource.ranges().range()) beside.push_back({range.begin(), range.end()});
  return coalesced(std::move(beside));
}

void set_intervals(mesos::Resource& resource, const Intervals& intervals) {
  resource.mutable_ranges()->clear_range();
  for (const Interval interval : intervals) {
    auto& range = *resource.mutable_ranges()->add_range();
    range.set_begin(interval.first);
    range.set_end(interval.last);
  }
}

Intervals complement(const Intervals& intervals) {
  Intervals gaps;
  std::uint64_t next = 0;
  for (const Interval interval : intervals) {
    if (interval.first > next) gaps.push_back({next, interval.first - 1});
    if (interval.last == kLastMember) return gaps;
    next = interval.last + 1;
  }
  gaps.push_back({next, kLastMember});
  return gaps;
}

Intervals intersection(const Intervals& left, const Intervals& right) {
  Intervals both;
  for (auto a = left.begin(), b = right.begin(); a != left.end() && b != right.end();) {
    const Interval overlap{std::max(a->first, b->first), std::min(a->last, b->last)};
    if (overlap.first <= overlap.last) both.push_back(overlap);
    ++(a->last < b->last ? a : b);
  }
  return both;
}

// Keeps the items that `other` has, or those that it lacks.
void filter_items(mesos::Resource& resource, const mesos::Resource& other, bool shared) {
  const std::unordered_set<std::string_view> others(other.set().item().begin(), other.set().item().end());
  keep_if(*resource.mutable_set()->mutable_item(),
          [&](const std::string& item) { return others.contains(item) == shared; });
}

void set_amount(mesos::Resource& resource, Milli amount) {
  resource.mutable_scalar()->set_value(from_milli(std::max<Milli>(amount, 0)));
}

}  // namespace

Milli size_of(const mesos::Resource& resource) {
  if (resource.type() == mesos::Value::SCALAR) return to_milli(resource.scalar().value());
  double members = resource.set().item_size();
  for (const auto& range : resource.ranges().range()) {
    members += static_cast<double>(range.end() - range.begin()) + 1;
  }
  return to_milli(members);
}

void add_value(mesos::Resource& to, const mesos::Resource& more) {
  if (to.type() == mesos::Value::SCALAR) {
    set_amount(to, size_of(to) + size_of(more));
  } else if (to.type() == mesos::Value::RANGES) {
    set_intervals(to, intervals_of(more, intervals_of(to)));
  } else {
    filter_items(to, more, false);
    to.mutable_set()->mutable_item()->MergeFrom(more.set().item());
  }
}

void subtract_value(mesos::Resource& from, const mesos::Resource& less) {
  if (from.type() == mesos::Value::SCALAR) {
    set_amount(from, size_of(from) - size_of(less));
  } else if (from.type() == mesos::Value::RANGES) {
    set_intervals(from, intersection(intervals_of(from), complement(intervals_of(less))));
  } else {
    filter_items(from, less, false);
  }
}

void intersect_value(mesos::Resource& resource, const mesos::Resource& limit) {
  if (resource.type() == mesos::Value::SCALAR) {
    set_amount(resource, std::min(size_of(resource), size_of(limit)));
  } else if (resource.type() == mesos::Value::RANGES) {
    set_intervals(resource, intersection(intervals_of(resource), intervals_of(limit)));
  } else {
    filter_items(resource, limit, true);
  }
}

Amounts amounts_of(const Resources& resources) {
  Amounts amounts;
  for (const auto& resource : resources) {
    if (resource.has_revocable()) continue;
    Milli& sum = amounts[resource.name()];
    sum = to_milli(from_milli(sum + size_of(resource)));  // saturates
  }
  return amounts;
}

}  // namespace mpp
