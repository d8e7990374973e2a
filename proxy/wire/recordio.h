#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace mpp::wire {

// Cuts a stream into records, each of which is a decimal byte count, "\n" and that many bytes.
//
//   while (const auto record = reader.next(input)) handle(*record);
//   if (!reader.error().empty()) close();
class RecordReader {
 public:
  explicit RecordReader(std::size_t max_record_bytes) : limit_(max_record_bytes) {}

  // Takes bytes off the front of `input`, up to the end of one record. Nothing means that all of
  // `input` is used up, or an error. The record lies in `input`'s memory if it came whole, and is
  // valid until the next call.
  [[nodiscard]] std::optional<std::string_view> next(std::string_view& input);
  // Turns the record that `next` has just given into a string, with no copy if it came in pieces.
  [[nodiscard]] std::string keep(std::string_view record);

  // Empty while the stream is sound. An error is final.
  [[nodiscard]] const std::string& error() const { return error_; }
  [[nodiscard]] bool too_large() const { return length_ > limit_; }

 private:
  bool read_length(std::string_view& input);

  std::size_t limit_;
  std::size_t length_ = 0;
  int digits_ = 0;
  bool in_body_ = false;
  std::string pieces_;
  std::string error_;
};

// What goes in front of a record in a stream.
[[nodiscard]] std::string record_prefix(std::string_view record);

}  // namespace mpp::wire
