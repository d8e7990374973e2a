#pragma once

#include <map>
#include <memory>
#include <utility>

namespace mpp {

// Keeps one copy of each value, for as long as somebody has it. Most agents and tasks are like many others.
template <typename Key, typename Value = Key>
class Interned {
 public:
  // `make` is called with the stored key if nobody has that value, and returns a pointer to it, or into the
  // key.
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
