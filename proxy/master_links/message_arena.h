#pragma once

#include <google/protobuf/arena.h>

#include <cstddef>
#include <vector>

namespace mpp {

// One message to parse into again and again, which needs next to no allocation. The arena keeps its parts
// together, however scattered the heap's free space is.
template <typename Message>
class ReusedMessage {
 public:
  Message& operator*() const { return *message_; }

  // Makes it a new message and gives its memory back: if it has grown large, or `always`.
  void trim(bool always) {
    if (!always && arena_.SpaceAllocated() < kMostBytes) return;
    arena_.Reset();
    message_ = Message::default_instance().New(&arena_);
  }

 private:
  static constexpr std::size_t kMostBytes = 16 << 20;

  [[nodiscard]] google::protobuf::ArenaOptions options() {
    google::protobuf::ArenaOptions options;
    options.initial_block = block_.data();
    options.initial_block_size = options.start_block_size = options.max_block_size = block_.size();
    return options;
  }

  std::vector<char> block_ = std::vector<char>(256 << 10);
  google::protobuf::Arena arena_{options()};
  Message* message_ = Message::default_instance().New(&arena_);
};

}  // namespace mpp
