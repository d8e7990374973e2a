#include "proxy/state/state_log.h"

#include <spdlog/fmt/fmt.h>
#include <zlib.h>

#include <charconv>
#include <utility>

namespace mpp {
namespace {

constexpr std::string_view kStateMagic = "mesos-policy-proxy state ";
constexpr std::uint32_t kErasedLength = 0xffffffff;
constexpr std::size_t kRecordOverhead = 8;
// Spares a small state from being written anew every few commits.
constexpr std::size_t kObsoleteAllowance = 1 << 20;

std::uint32_t extend_checksum(std::uint32_t checksum, std::string_view bytes) {
  if (bytes.empty()) return checksum;  // zlib takes a null pointer as a request to start over
  return static_cast<std::uint32_t>(
      crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::string state_header(unsigned format, std::size_t length, std::uint32_t checksum) {
  const std::string text = fmt::format("{}{}\n{:016x} {:08x} ", kStateMagic, format, length, checksum);
  return fmt::format("{}{:08x}\n", text, extend_checksum(0, text));
}

// Zero where there is none.
template <typename Number>
Number leading_number(std::string_view text, int base) {
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

void append_record(std::string& out, std::string_view key, const std::string* value) {
  for (const std::size_t length : {key.size(), value ? value->size() : kErasedLength}) {
    for (int shift = 24; shift >= 0; shift -= 8) out.push_back(static_cast<char>(length >> shift));
  }
  out += key;
  if (value) out += *value;
}

std::uint32_t big_endian_length(std::string_view bytes) {
  std::uint32_t length = 0;
  for (const char byte : bytes) length = length << 8 | static_cast<unsigned char>(byte);
  return length;
}

}  // namespace

StateLog::StateLog(std::unique_ptr<Medium> medium) : medium_(std::move(medium)) {
  if (const auto image = medium_->read()) {
    parse(*image);
    appendable_ = true;
  }
}

void StateLog::parse(std::string_view image) {
  const auto damaged = [&](std::string_view how) {
    return StateError(
        fmt::format("the state in {} is damaged: {}. It is left as it is. Restore it, or move it away to "
                    "start without it",
                    medium_->name(), how));
  };
  const auto take = [&](std::size_t count) {
    if (image.size() < count) throw damaged("it is cut short");
    const std::string_view bytes = image.substr(0, count);
    image.remove_prefix(count);
    return bytes;
  };

  unsigned format = 0;
  if (image.starts_with(kStateMagic)) {
    format = leading_number<unsigned>(image.substr(kStateMagic.size()), 10);
    if (format > kFormat) {
      throw StateError(fmt::format(
          "the state in {} has format {}, from a newer mesos-policy-proxy; this one reads up to format "
          "{}. It is left "
          "as it is. Run the newer version, or move it away to start without it",
          medium_->name(), format, kFormat));
    }
  }
  const std::string_view header = take(state_header(1, 0, 0).size());
  const std::string_view numbers = header.substr(header.size() - 35);
  length_ = leading_number<std::size_t>(numbers, 16);
  checksum_ = leading_number<std::uint32_t>(numbers.substr(17), 16);
  if (format == 0 || header != state_header(format, length_, checksum_))
    throw damaged("its header is not valid");

  // Bytes beyond the length are from a write that never finished, and that nobody was told of.
  image = take(length_);
  if (extend_checksum(0, image) != checksum_) throw damaged("its checksum is wrong");
  while (!image.empty()) {
    const std::uint32_t key_length = big_endian_length(take(4));
    const std::uint32_t value_length = big_endian_length(take(4));
    std::string key(take(key_length));
    std::optional<std::string> value;
    if (value_length != kErasedLength) value = take(value_length);
    apply(std::move(key), std::move(value));
  }
}

void StateLog::apply(std::string key, std::optional<std::string> value) {
  if (const auto old = entries_.extract(key))
    live_bytes_ -= kRecordOverhead + key.size() + old.mapped().size();
  if (!value) return;
  live_bytes_ += kRecordOverhead + key.size() + value->size();
  entries_.emplace(std::move(key), std::move(*value));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): its values are moved from
void StateLog::commit(Changes changes) {
  std::string records;
  for (auto& [key, value] : changes) {
    append_record(records, key, value ? &*value : nullptr);
    apply(key, std::move(value));
  }
  // After a failure nobody knows which header is on the medium, so nothing there may be overwritten.
  const bool appendable = std::exchange(appendable_, false);
  if (appendable && length_ + records.size() <= 2 * live_bytes_ + kObsoleteAllowance) {
    checksum_ = extend_checksum(checksum_, records);
    medium_->append(state_header(format(), length_ + records.size(), checksum_), length_, records);
    length_ += records.size();
  } else {
    rewrite();
  }
  appendable_ = true;
}

unsigned StateLog::format() const {
  const auto first = entries_.lower_bound(kOrderKeys);
  return first != entries_.end() && first->first.starts_with(kOrderKeys) ? 2 : 1;
}

void StateLog::rewrite() {
  std::string records;
  records.reserve(live_bytes_);
  for (const auto& [key, value] : entries_) append_record(records, key, &value);
  length_ = records.size();
  checksum_ = extend_checksum(0, records);
  medium_->replace(state_header(format(), length_, checksum_), records);
}

}  // namespace mpp
