#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

// Protobuf's wire format, read and written with no message in between. protozero would not do: it throws at
// groups and at field numbers that a master passes over, and it leaves out empty messages.
namespace mpp::wire {

enum class WireType { kVarint = 0, kFixed64 = 1, kBytes = 2, kGroup = 3, kGroupEnd = 4, kFixed32 = 5 };

// Scratch space that, unlike a string, can be written through a pointer without being zeroed first.
class Scratch {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::string_view view() const { return {data_.get(), size_}; }

  // Empties it, and gives back the memory of an unusually large message.
  void reset() {
    size_ = 0;
    if (capacity_ > kKeptBytes) *this = {};
  }
  void truncate(std::size_t size) { size_ = size; }

  // Write up to `count` bytes at the result, then pass their end to `commit`.
  [[nodiscard]] char* room(std::size_t count) {
    if (capacity_ - size_ <= count) grow(count);
    return data_.get() + size_;
  }
  void commit(const char* end) { size_ = static_cast<std::size_t>(end - data_.get()); }

  void put(char c) {
    *room(1) = c;
    ++size_;
  }
  void put(std::string_view text) { commit(std::copy(text.begin(), text.end(), room(text.size()))); }
  void put_varint(std::uint64_t value) { commit(write_varint(value, room(kVarintBytes))); }
  void put_tag(int number, WireType type) {
    put_varint(static_cast<std::uint64_t>(number) << 3 | static_cast<std::uint64_t>(type));
  }
  void put_sized(std::string_view text) {
    commit(std::copy(text.begin(), text.end(), write_varint(text.size(), room(kVarintBytes + text.size()))));
  }

  // Bracket bytes whose length must go in front of them. Most need one byte for it; the rest move.
  [[nodiscard]] std::size_t begin_sized() {
    put('\0');
    return size_;
  }
  void end_sized(std::size_t start) {
    const std::size_t length = size_ - start;
    std::size_t more = 0;
    for (std::size_t rest = length >> 7; rest != 0; rest >>= 7) ++more;
    if (more != 0) {
      commit(room(more) + more);
      std::memmove(data_.get() + start + more, data_.get() + start, length);
    }
    write_varint(length, data_.get() + start - 1);
  }

 private:
  static constexpr std::size_t kVarintBytes = 10;
  static constexpr std::size_t kKeptBytes = 4 << 20;

  static char* write_varint(std::uint64_t value, char* at) {
    for (; value >= 0x80; value >>= 7) *at++ = static_cast<char>(value | 0x80);
    *at++ = static_cast<char>(value);
    return at;
  }
  [[gnu::noinline]] void grow(std::size_t count) {
    capacity_ = std::max(2 * capacity_, size_ + count + 1024);
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
    std::copy_n(data_.get(), size_, larger.get());
    data_ = std::move(larger);
  }

  std::unique_ptr<char[]> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

// Each `take_` function consumes the front of `in`, and returns false if that is malformed.

inline bool take_varint(std::string_view& in, std::uint64_t& value) {
  if (!in.empty() && (value = static_cast<unsigned char>(in.front())) < 0x80) {  // nearly all
    in.remove_prefix(1);
    return true;
  }
  value = 0;
  for (int shift = 0; shift < 64 && !in.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(in.front());
    in.remove_prefix(1);
    value |= static_cast<std::uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

inline bool take_bytes(std::string_view& in, std::uint64_t count, std::string_view& bytes) {
  if (count > in.size()) return false;
  bytes = {in.data(), count};
  in.remove_prefix(count);
  return true;
}

inline bool take_sized(std::string_view& in, std::string_view& bytes) {
  std::uint64_t count = 0;
  return take_varint(in, count) && take_bytes(in, count, bytes);
}

struct WireField {
  std::uint64_t number = 0;
  WireType type = WireType::kVarint;
  std::uint64_t varint = 0;
  std::string_view bytes;  // of the fixed types too
};

// A group, which Mesos never uses, is skipped whole.
[[gnu::noinline]] inline bool take_any_field(std::string_view& in, WireField& field) {
  std::size_t groups = 0;
  do {
    std::uint64_t tag = 0;
    if (!take_varint(in, tag)) return false;
    field.number = tag >> 3;
    field.type = static_cast<WireType>(tag & 7);
    bool sound = true;
    switch (field.type) {
      case WireType::kVarint:
        sound = take_varint(in, field.varint);
        break;
      case WireType::kFixed64:
        sound = take_bytes(in, 8, field.bytes);
        break;
      case WireType::kBytes:
        sound = take_sized(in, field.bytes);
        break;
      case WireType::kGroup:
        ++groups;
        break;
      case WireType::kGroupEnd:
        sound = groups-- > 0;
        break;
      case WireType::kFixed32:
        sound = take_bytes(in, 4, field.bytes);
        break;
      default:
        sound = false;
    }
    if (!sound) return false;
  } while (groups > 0);
  return true;
}

// Most fields are short texts or messages, with one byte for the tag and one for the length.
inline bool take_field(std::string_view& in, WireField& field) {
  if (in.size() < 2) return !in.empty() && take_any_field(in, field);
  const auto tag = static_cast<unsigned char>(in[0]);
  const auto size = static_cast<unsigned char>(in[1]);
  if ((tag | size) >= 0x80 || static_cast<WireType>(tag & 7) != WireType::kBytes)
    return take_any_field(in, field);
  field.number = tag >> 3;
  field.type = WireType::kBytes;
  in.remove_prefix(2);
  return take_bytes(in, size, field.bytes);
}

}  // namespace mpp::wire
