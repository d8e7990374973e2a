#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/wire/bytes.h"

namespace google::protobuf {
class Descriptor;
}

// What the JSON reader and writer share. They transcode between text and protobuf's wire format and
// leave the rest to generated code, which costs a fraction of setting fields by reflection.
namespace mpp::wire {

struct Schema;

enum class Kind { kMessage, kMap, kString, kBytes, kEnum, kBool, kDouble, kSigned, kUnsigned };

struct FieldSchema {
  std::string name;
  std::string label;  // "name": with its quotes
  int number = 0;
  Kind kind = Kind::kString;
  WireType wire_type = WireType::kBytes;
  bool repeated = false;
  bool required = false;
  std::uint64_t bit = 0;                // its place in a set of its message's fields
  const Schema* message = nullptr;      // for a map, the entry: key, then value
  std::vector<std::string> enum_names;  // by number; empty in the gaps

  // -1 for an unknown name.
  [[nodiscard]] int enum_number(std::string_view enum_name) const;
};

struct Schema {
  std::vector<FieldSchema> fields;
  std::vector<const FieldSchema*> by_number;
  bool read_by_master = false;  // a call
  bool keeps_bytes = false;     // a call or an event, whose texts need not be UTF-8

  [[nodiscard]] const FieldSchema* find(std::uint64_t number) const {
    return number < by_number.size() ? by_number[number] : nullptr;
  }
  [[nodiscard]] const FieldSchema* find(std::string_view name) const {
    for (const FieldSchema& field : fields) {
      if (field.name.size() == name.size() && field.name[0] == name[0] && field.name == name) return &field;
    }
    return nullptr;
  }
};

// Whether a master reads messages of this type.
[[nodiscard]] bool is_call(const google::protobuf::Descriptor& descriptor);

// Built on first use, and kept. Throws std::logic_error for a type of field that Mesos's APIs lack.
[[nodiscard]] const Schema& schema_of(const google::protobuf::Descriptor& descriptor);

// Whether every master reads all of this key or enum name. Mesos bundles a protobuf whose lookup of a
// name stops at a NUL, so that it takes "container\0x" for "container".
[[nodiscard]] inline bool is_read_whole(std::string_view name) {
  return name.find('\0') == std::string_view::npos;
}

// An unknown member of a JSON object is stored under kUnknownJsonField as tokens, not as text: anyone
// can put bytes there through protobuf, and the writer can check tokens as it goes.
//
//   member = sized-key value
//   value  = kString sized | kLiteral sized | kArray value* kEnd | kObject (kMember member)* kEnd
namespace token {
constexpr char kString = 's';
constexpr char kLiteral = 'l';  // a number as it was spelt, true, false or null
constexpr char kArray = '[';
constexpr char kObject = '{';
constexpr char kMember = ':';
constexpr char kEnd = '.';
}  // namespace token

// The keys met in one object. Few keys cost no allocation, and many cost no quadratic time.
class KeySet {
 public:
  // False if it was there.
  [[nodiscard]] bool insert(std::string_view key) {
    if (std::find(few_.begin(), few_.begin() + count_, key) != few_.begin() + count_) return false;
    if (count_ == few_.size()) return many_.emplace(key).second;
    few_[count_++] = key;
    return true;
  }
  void clear() {
    count_ = 0;
    if (!many_.empty()) many_.clear();
  }

 private:
  std::array<std::string, 6> few_;
  std::size_t count_ = 0;
  std::set<std::string> many_;
};

}  // namespace mpp::wire
