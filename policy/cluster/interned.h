#pragma once

#include <map>
#include <memory>
#include <utility>

namespace mpp {

// Keeps one copy of each distinct value while a pointer to it exists. 10,000 tasks of one size share one
// Footprint.
template <typename Key, typename Value = Key>
class Interned {
 public:
  // If no value with this key exists, `make` gets the stored key and returns a pointer to the new value. That
  // may be a shared_ptr, or a plain pointer into the key.
  template <typename Make>
  [[nodiscard]] std::shared_ptr<const Value> share(Key key, Make make) {
    const auto entry = table_->try_emplace(std::move(key)).first;
    if (auto shared = entry->second.lock()) return shared;
    auto made = make(entry->first);
    const Value* value = &*made;
    std::shared_ptr<const Value> shared(
        value, [table = table_, entry, kept = std::move(made)](const Value*) { table->erase(entry); });
    entry->second = shared;
    return shared;
  }
  // For a value that is its own key.
  [[nodiscard]] std::shared_ptr<const Value> share(Key key) {
    return share(std::move(key), [](const Key& stored) { return &stored; });
  }

 private:
  using Table = std::map<Key, std::weak_ptr<const Value>>;
  std::shared_ptr<Table> table_ = std::make_shared<Table>();  // its values keep it alive
};

}  // namespace mpp
