#pragma once

// Messages with no parser and no schema. All that varies between two of a kind is serial numbers of
// eight digits, so one is written by filling in a template, and checked by comparing it with another.

#include <filesystem>
#include <list>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace mpp::bench {

constexpr std::size_t kSerialDigits = 8;

// In a template they are spelt @F@F@F@F, @O@O@O@O, @S@S@S@S and @T@T@T@T, and in an id they follow
// -F, -O, -S and -T.
struct Serials {
  long framework = 0;
  long offer = 0;
  long agent = 0;
  long task = 0;
};

class Template {
 public:
  explicit Template(std::string text);
  void append(std::string& out, const Serials& serials = {}) const;
  [[nodiscard]] std::size_t size() const { return text_.size(); }

 private:
  std::string text_;
  std::vector<std::pair<std::size_t, long Serials::*>> slots_;
};

// The files of a folder, read at first use.
class Templates {
 public:
  explicit Templates(std::filesystem::path folder) : folder_(std::move(folder)) {}
  const Template& operator[](std::string_view name);
  // A message round a list, between NAME_start and NAME_end. In JSON each item begins with a comma.
  [[nodiscard]] std::string wrap(const std::string& name, std::string_view items,
                                 const Serials& serials = {});

 private:
  std::filesystem::path folder_;
  std::map<std::string, Template, std::less<>> read_;
};

// As protobuf writes them, after their length.
[[nodiscard]] std::string sized(std::string_view bytes);
[[nodiscard]] long serial_at(std::string_view message, std::size_t position);

// All messages that are the same but for their serial numbers.
struct Shape {
  std::string sample;
  std::string mask;  // 0 at a serial number
  long count = 0;
  // The positions of serial numbers.
  std::vector<std::size_t> frameworks = {}, offers = {}, agents = {}, tasks = {};
};

// Sorts every message received by its shape, so that a check of the few samples covers them all.
class Shapes {
 public:
  const Shape& note(std::string_view message);
  // Moves the samples into files named INDEX-COUNT.
  void save(const std::filesystem::path& folder);

 private:
  std::unordered_map<std::size_t, std::list<Shape>> by_size_;
};

}  // namespace mpp::bench
