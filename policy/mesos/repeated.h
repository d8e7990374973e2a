#pragma once

#include <utility>

// For protobuf's repeated fields. Unlike `erase`, removal here leaves what it removes with the field,
// for the next message that is parsed into it.

namespace mpp {

// `keep` may change an item. Returns whether any is left.
template <typename Items, typename Keep>
bool keep_if(Items& items, Keep keep) {
  int kept = 0;
  for (int index = 0; index < items.size(); ++index) {
    if (keep(items[index])) items.SwapElements(index, kept++);
  }
  while (items.size() > kept) items.RemoveLast();
  return kept > 0;
}

template <typename Items>
void remove_at(Items& items, int index) {
  for (; index + 1 < items.size(); ++index) items.SwapElements(index, index + 1);
  items.RemoveLast();
}

// Moves as many ids as one call should carry: the master handles a call in one piece, and others wait.
void move_some_ids(auto& from, auto& to) {
  constexpr int kMostInOneCall = 2000;
  for (; !from.empty() && to.size() < kMostInOneCall; from.pop_back())
    to.Add()->set_value(std::move(from.back()));
}

}  // namespace mpp
