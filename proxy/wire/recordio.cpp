#include "proxy/wire/recordio.h"

#include <utility>

namespace mpp::wire {

bool RecordReader::read_length(std::string_view& input) {
  constexpr int kMostDigits = 18;  // cannot overflow, and ends a run of zeros
  while (!input.empty()) {
    const char c = input.front();
    input.remove_prefix(1);
    if (c == '\n' && digits_ > 0) return true;
    if (c < '0' || c > '9' || ++digits_ > kMostDigits) {
      error_ = "a record does not begin with its length";
      return false;
    }
    length_ = length_ * 10 + static_cast<std::size_t>(c - '0');
    if (length_ > limit_) {
      error_ = "a record is larger than the limit of " + std::to_string(limit_) + " bytes";
      return false;
    }
  }
  return false;
}

std::optional<std::string_view> RecordReader::next(std::string_view& input) {
  if (!error_.empty()) return std::nullopt;
  if (!in_body_) {
    std::string().swap(pieces_);  // an idle stream holds no memory
    in_body_ = read_length(input);
    if (!in_body_) return std::nullopt;
  }
  std::string_view record = input.substr(0, length_ - pieces_.size());
  input.remove_prefix(record.size());
  if (record.size() < length_) {
    // Growing by steps would copy a huge record on the loop. Untouched pages cost nothing.
    pieces_.reserve(length_);
    pieces_.append(record);
    if (pieces_.size() < length_) return std::nullopt;
    record = pieces_;
  }
  length_ = 0;
  digits_ = 0;
  in_body_ = false;
  return record;
}

std::string RecordReader::keep(std::string_view record) {
  return record.data() == pieces_.data() ? std::exchange(pieces_, {}) : std::string(record);
}

std::string record_prefix(std::string_view record) { return std::to_string(record.size()) + '\n'; }

}  // namespace mpp::wire
