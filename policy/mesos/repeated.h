#pragma once

// Removal from protobuf's repeated fields. Unlike `erase`, it leaves what it removes with the field,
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

}  // namespace mpp
