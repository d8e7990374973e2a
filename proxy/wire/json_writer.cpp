#include "proxy/wire/json_writer.h"

#include <charconv>
#include <cmath>
#include <memory>

#include "proxy/wire/codec.h"
#include "proxy/wire/json_text.h"

namespace mpp::wire {
namespace {

// Every value is written with a comma behind it, which the closing bracket replaces.
class WireToJson {
 public:
  WireToJson(Scratch& out, const Schema& root)
      : out_(out),
        for_master_(root.read_by_master),
        stray_(root.keeps_bytes ? StrayBytes::kKept : StrayBytes::kReplaced) {}

  // A serialiser writes each known field in one run, and the unknown ones last.
  void put_message(std::string_view wire, const Schema& schema) {
    out_.put('{');
    std::uint64_t written = 0;
    std::unique_ptr<KeySet> unknown_keys;  // an optional would be zeroed for every message
    for (WireField value; take_field(wire, value);) {
      if (const FieldSchema* field = schema.find(value.number)) {
        if ((written & field->bit) != 0 || !fits(*field, value)) continue;
        written |= field->bit;
        out_.put(field->label);
        if (field->repeated) {
          put_repeated(*field, value, wire);
        } else {
          put_value(*field, value);
        }
        out_.put(',');
      } else if (value.number == kUnknownJsonField && value.type == WireType::kBytes) {
        if (!unknown_keys) unknown_keys = std::make_unique<KeySet>();
        const std::size_t start = out_.size();
        const bool sound = is_unknown(value.bytes, schema, written) &&
                           put_unknown_member(value.bytes, *unknown_keys, 1) && value.bytes.empty();
        if (!sound) out_.truncate(start);
      }
    }
    close('}');
  }

 private:
  // False for what the parser set aside under a known number.
  static bool fits(const FieldSchema& field, const WireField& value) {
    if (value.type != field.wire_type) return false;
    return field.kind != Kind::kEnum ||
           (value.varint < field.enum_names.size() && !field.enum_names[value.varint].empty());
  }

  // A stored member must say nothing that the policy would have read. Under a known key that leaves
  // only an unknown name for an enum that is not set.
  static bool is_unknown(std::string_view member, const Schema& schema, std::uint64_t written) {
    std::string_view key;
    if (!take_sized(member, key) || !is_read_whole(key)) return false;
    const FieldSchema* field = schema.find(key);
    if (field == nullptr) return true;
    std::string_view name;
    return field->kind == Kind::kEnum && !field->required && (written & field->bit) == 0 &&
           take_token(member, token::kString) && take_sized(member, name) && is_read_whole(name) &&
           field->enum_number(name) < 0;
  }

  static bool take_token(std::string_view& tokens, char token) {
    if (!tokens.starts_with(token)) return false;
    tokens.remove_prefix(1);
    return true;
  }

  void close(char bracket) {
    if (out_.view().back() == ',') out_.truncate(out_.size() - 1);
    out_.put(bracket);
  }

  // Writes nothing for a repeat. Keys are compared as written, since different bytes can be U+FFFD.
  bool put_key(std::string_view key, KeySet& keys) {
    const std::size_t start = out_.size();
    put_json_string(key, out_, stray_);
    if (!keys.insert(out_.view().substr(start + 1, out_.size() - start - 2))) {
      out_.truncate(start);
      return false;
    }
    out_.put(':');
    return true;
  }

  static bool take_next(const FieldSchema& field, std::string_view& wire, WireField& value) {
    std::string_view rest = wire;
    if (!take_field(rest, value) || value.number != static_cast<std::uint64_t>(field.number) ||
        !fits(field, value)) {
      return false;
    }
    wire = rest;
    return true;
  }

  void put_repeated(const FieldSchema& field, WireField value, std::string_view& wire) {
    if (field.kind == Kind::kMap) return put_map(field, value, wire);
    out_.put('[');
    do {
      put_value(field, value);
      out_.put(',');
    } while (take_next(field, wire, value));
    close(']');
  }

  void put_map(const FieldSchema& field, WireField entry, std::string_view& wire) {
    out_.put('{');
    KeySet keys;
    do {
      WireField key;
      WireField value;
      if (take_field(entry.bytes, key) && take_field(entry.bytes, value) && put_key(key.bytes, keys)) {
        put_value(field.message->fields[1], value);
        out_.put(',');
      }
    } while (take_next(field, wire, entry));
    close('}');
  }

  void put_value(const FieldSchema& field, const WireField& value) {
    switch (field.kind) {
      case Kind::kMessage:
      case Kind::kMap:
        return put_message(value.bytes, *field.message);
      case Kind::kString:
        return put_json_string(value.bytes, out_, stray_);
      case Kind::kBytes:
        return put_base64(value.bytes, out_);
      case Kind::kEnum:
        return put_json_string(field.enum_names[value.varint], out_);
      case Kind::kBool:
        return out_.put(value.varint != 0 ? "true" : "false");
      case Kind::kDouble:
        return put_real(value.bytes);
      case Kind::kSigned:
        return put_integer(static_cast<std::int64_t>(value.varint));
      case Kind::kUnsigned:
        return put_integer(value.varint);
    }
  }

  void put_integer(auto value) {
    constexpr std::size_t kLongest = 20;
    char* const at = out_.room(kLongest);
    out_.commit(std::to_chars(at, at + kLongest, value).ptr);
  }

  void put_real(std::string_view bytes) {
    double value = 0;
    std::memcpy(&value, bytes.data(), sizeof value);
    const bool quoted = for_master_ && !std::isfinite(value);
    if (quoted) out_.put('"');
    put_double(value, out_);
    if (quoted) out_.put('"');
  }

  bool put_unknown_member(std::string_view& tokens, KeySet& keys, int depth) {
    std::string_view key;
    return take_sized(tokens, key) && (!for_master_ || is_read_whole(key)) && put_key(key, keys) &&
           put_unknown_value(tokens, depth);
  }

  bool put_unknown_value(std::string_view& tokens, int depth) {
    std::string_view text;
    if (take_token(tokens, token::kString)) {
      if (!take_sized(tokens, text)) return false;
      put_json_string(text, out_, stray_);
    } else if (take_token(tokens, token::kLiteral)) {
      if (!take_sized(tokens, text) || !is_json_literal(text)) return false;
      const bool quoted = for_master_ && (text == "NaN" || text.ends_with("Infinity"));
      quoted ? put_json_string(text, out_) : out_.put(text);
    } else if (depth < kDeepest && take_token(tokens, token::kArray)) {
      out_.put('[');
      while (!take_token(tokens, token::kEnd)) {
        if (!put_unknown_value(tokens, depth + 1)) return false;
      }
      close(']');
    } else if (depth < kDeepest && take_token(tokens, token::kObject)) {
      out_.put('{');
      KeySet keys;
      while (!take_token(tokens, token::kEnd)) {
        if (!take_token(tokens, token::kMember) || !put_unknown_member(tokens, keys, depth + 1)) return false;
      }
      close('}');
    } else {
      return false;
    }
    out_.put(',');
    return true;
  }

  Scratch& out_;
  bool for_master_;  // which writes a bare Infinity, but reads only a quoted one
  StrayBytes stray_;
};

}  // namespace

void wire_to_json(std::string_view wire, const Schema& schema, Scratch& out) {
  WireToJson(out, schema).put_message(wire, schema);
}

}  // namespace mpp::wire
