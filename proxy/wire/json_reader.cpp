#include "proxy/wire/json_reader.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <bit>
#include <vector>

#include "policy/text/words.h"
#include "proxy/wire/codec.h"
#include "proxy/wire/json_text.h"

namespace mpp::wire {
namespace {

static_assert(std::endian::native == std::endian::little, "doubles are copied as they lie in memory");

// An object or array that is open.
struct OpenValue {
  enum class Shape { kMessage, kList, kMap, kUnknown };
  static constexpr std::size_t kNone = 0;

  Shape shape = Shape::kMessage;
  const Schema* schema = nullptr;      // of a message, or of a map's entry
  const FieldSchema* field = nullptr;  // takes the next value; null if that is unknown
  const FieldSchema* map = nullptr;
  std::uint64_t seen = 0;      // known fields
  KeySet keys;                 // all other keys
  std::size_t start = kNone;   // of the message's bytes
  std::size_t member = kNone;  // of the bytes of the current map entry or unknown member
};

// RapidJSON's handler. It follows the schema and writes each value as it comes.
class JsonToWire : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonToWire> {
 public:
  void begin(const Schema& root, int max_depth, Scratch& out) {
    root_ = &root;
    for_master_ = root.read_by_master;
    max_depth_ = static_cast<std::size_t>(std::clamp(max_depth, 1, kDeepest));
    out_ = &out;
    depth_ = 0;
    error_.reset();
  }
  [[nodiscard]] const std::optional<DecodeError>& error() const { return error_; }

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses these names
  bool Null() { return top_->field != nullptr || put_token(token::kLiteral, "null"); }

  bool Bool(bool value) {
    const FieldSchema* field = top_->field;
    if (field == nullptr) return put_token(token::kLiteral, value ? "true" : "false");
    return field->kind == Kind::kBool ? put_varint(*field, value) : wrong_type("boolean", *field);
  }

  bool RawNumber(const char* data, rapidjson::SizeType size, bool) {
    const std::string_view text(data, size);
    // RapidJSON also lets "Inf", "-NaN" and "Infinity.5" through.
    const bool word = text[text.front() == '-' ? 1 : 0] > '9';
    if (word && !is_json_literal(text)) return fail("invalid JSON: a malformed number");
    if (top_->field == nullptr) return put_token(token::kLiteral, text);
    return put_number(*top_->field, text, "number");
  }

  bool String(const char* data, rapidjson::SizeType size, bool) {
    const std::string_view text(data, size);
    const FieldSchema* field = top_->field;
    if (field == nullptr) return put_token(token::kString, text);
    switch (field->kind) {
      case Kind::kString:
        out_->put_tag(field->number, WireType::kBytes);
        out_->put_sized(text);
        return true;
      case Kind::kBytes:
        return put_bytes(*field, text);
      case Kind::kEnum:
        return put_enum(*field, text);
      default:
        return put_quoted(*field, words::trim(text));
    }
  }

  bool StartObject() {
    if (depth_ == 0) return open(Shape::kMessage, root_);
    const FieldSchema* field = top_->field;
    if (field == nullptr) return open_unknown(token::kObject);
    if (field->message == nullptr) return wrong_type("object", *field);
    if (!open(field->kind == Kind::kMap ? Shape::kMap : Shape::kMessage, field->message)) return false;
    if (field->kind == Kind::kMap) {
      top_->map = field;
    } else {
      top_->start = begin_field(field->number);
    }
    return true;
  }

  bool Key(const char* data, rapidjson::SizeType size, bool) {
    const std::string_view key(data, size);
    OpenValue& object = *top_;
    if (object.shape == Shape::kMap && is_listed_entry(key)) {
      object.shape = Shape::kMessage;
      object.start = begin_field(object.map->number);
    }
    end_member();
    object.field = object.shape == Shape::kMessage ? object.schema->find(key) : nullptr;
    if (object.field != nullptr) {
      if ((object.seen & object.field->bit) != 0) return repeated_key(key);
      object.seen |= object.field->bit;
      return true;
    }
    if (for_master_ && !is_read_whole(key)) return fail("the key " + excerpt(key) + " holds a NUL character");
    if (!object.keys.insert(key)) return repeated_key(key);
    if (object.shape == Shape::kUnknown) return put_token(token::kMember, key);
    if (object.shape == Shape::kMap) {
      object.member = begin_field(object.map->number);
      out_->put_tag(object.schema->fields[0].number, WireType::kBytes);
      object.field = &object.schema->fields[1];
    } else {
      object.member = begin_field(kUnknownJsonField);
    }
    out_->put_sized(key);
    return true;
  }

  bool StartArray() {
    const FieldSchema* field = top_->field;
    if (field == nullptr) return open_unknown(token::kArray);
    if (!field->repeated) return wrong_type("array", *field);
    if (!open(Shape::kList, nullptr)) return false;
    top_->field = field;
    return true;
  }

  bool EndObject(rapidjson::SizeType) { return close(); }
  bool EndArray(rapidjson::SizeType) { return close(); }
  // NOLINTEND(readability-identifier-naming)

 private:
  using Shape = OpenValue::Shape;

  bool fail(std::string why, DecodeError::Cause cause = DecodeError::Cause::kMalformed) {
    error_ = {std::move(why), cause};
    return false;
  }
  bool wrong_type(const char* type, const FieldSchema& field) {
    return fail(std::string("Not expecting a JSON ") + type + " for field '" + field.name + "'");
  }
  bool repeated_key(std::string_view key) { return fail("the key " + excerpt(key) + " is given twice"); }

  bool open(Shape shape, const Schema* schema) {
    if (depth_ == max_depth_) {
      return fail("nested deeper than " + std::to_string(max_depth_) + " levels",
                  DecodeError::Cause::kTooDeep);
    }
    if (depth_ == stack_.size()) stack_.emplace_back();
    top_ = &stack_[depth_++];
    top_->shape = shape;
    top_->schema = schema;
    top_->field = nullptr;
    top_->seen = 0;
    top_->keys.clear();
    top_->start = top_->member = OpenValue::kNone;
    return true;
  }
  bool open_unknown(char bracket) {
    out_->put(bracket);
    return open(Shape::kUnknown, nullptr);
  }
  bool close() {
    end_member();
    if (top_->shape == Shape::kUnknown) out_->put(token::kEnd);
    if (top_->start != OpenValue::kNone) out_->end_sized(top_->start);
    if (--depth_ > 0) --top_;
    return true;
  }

  // A map may also be spelt as a list of {"key": ..., "value": ...}.
  [[nodiscard]] bool is_listed_entry(std::string_view key) const {
    return top_->field == nullptr && top_[-1].shape == Shape::kList && top_->schema->find(key) != nullptr;
  }
  std::size_t begin_field(int number) {
    out_->put_tag(number, WireType::kBytes);
    return out_->begin_sized();
  }
  void end_member() {
    if (top_->member != OpenValue::kNone) out_->end_sized(top_->member);
    top_->member = OpenValue::kNone;
  }

  bool put_token(char kind, std::string_view text) {
    out_->put(kind);
    out_->put_sized(text);
    return true;
  }
  bool put_varint(const FieldSchema& field, std::uint64_t value) {
    out_->put_tag(field.number, WireType::kVarint);
    out_->put_varint(value);
    return true;
  }
  bool put_bytes(const FieldSchema& field, std::string_view text) {
    const std::size_t start = begin_field(field.number);
    if (!parse_base64(text, *out_)) return fail("field '" + field.name + "' is not base64");
    out_->end_sized(start);
    return true;
  }
  bool put_enum(const FieldSchema& field, std::string_view name) {
    if (const int number = field.enum_number(name); number >= 0) {
      return put_varint(field, static_cast<std::uint64_t>(number));
    }
    if (for_master_ && !is_read_whole(name)) return fail("field '" + field.name + "' holds a NUL character");
    if (field.required) return fail("Failed to find enum for field '" + field.name + "'");
    const std::size_t start = begin_field(kUnknownJsonField);
    out_->put_sized(field.name);
    put_token(token::kString, name);
    out_->end_sized(start);
    return true;
  }
  bool put_quoted(const FieldSchema& field, std::string_view text) {
    if (field.kind != Kind::kBool) return put_number(field, text, "string");
    if (text == "true" || text == "false") return put_varint(field, text == "true");
    return fail("field '" + field.name + "' is not a boolean");
  }
  bool put_number(const FieldSchema& field, std::string_view text, const char* spelt_as) {
    if (field.kind == Kind::kSigned || field.kind == Kind::kUnsigned) {
      if (const auto value = parse_integer(text)) return put_varint(field, *value);
    } else if (field.kind != Kind::kDouble) {
      return wrong_type(spelt_as, field);
    } else if (const auto value = parse_double(text)) {
      out_->put_tag(field.number, WireType::kFixed64);
      out_->put({reinterpret_cast<const char*>(&*value), sizeof(double)});
      return true;
    }
    return fail("field '" + field.name + "' is not a number that it can hold");
  }

  const Schema* root_ = nullptr;
  bool for_master_ = false;
  std::size_t max_depth_ = 0;
  Scratch* out_ = nullptr;
  std::vector<OpenValue> stack_;  // never shrinks, so that a message costs no allocation
  std::size_t depth_ = 0;
  OpenValue* top_ = nullptr;
  std::optional<DecodeError> error_;
};

}  // namespace

std::optional<DecodeError> json_to_wire(char*& text, const Schema& schema, int max_depth, Scratch& out) {
  if (text[std::strspn(text, kJsonSpace)] != '{') return DecodeError{"Expecting a JSON object"};

  // The handler bounds the recursion. UTF-8 is not validated, because a master passes on whatever
  // bytes an agent or a task gave it. Numbers come as text, which from_chars reads exactly.
  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag |
                              rapidjson::kParseNanAndInfFlag | rapidjson::kParseStopWhenDoneFlag;
  thread_local JsonToWire handler;
  handler.begin(schema, max_depth, out);
  rapidjson::InsituStringStream in(text);
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(in, handler);
  if (result.IsError()) {
    if (handler.error()) return handler.error();
    return DecodeError{"invalid JSON at byte " + std::to_string(result.Offset()) + ": " +
                       rapidjson::GetParseError_En(result.Code())};
  }
  text += in.Tell();
  return std::nullopt;
}

}  // namespace mpp::wire
