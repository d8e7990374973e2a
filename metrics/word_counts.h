#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace mpp {

// A count for each word of a short fixed list. The words are string literals.
class WordCounts {
 public:
  struct Entry {
    std::string_view word;
    std::uint64_t count = 0;
  };

  // These words are shown from the start, so that `increase()` sees their first event.
  explicit WordCounts(std::span<const std::string_view> words) {
    for (const std::string_view word : words) entries_.push_back({word});
  }

  void count(std::string_view word) {
    for (Entry& entry : entries_) {
      if (entry.word == word) {
        ++entry.count;
        return;
      }
    }
    entries_.push_back({word, 1});
  }

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace mpp
