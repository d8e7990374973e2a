#include "config/yaml/message.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <cmath>
#include <cstdint>

#include "policy/mesos/resource.pb.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

using google::protobuf::FieldDescriptor;

std::uint64_t read_unsigned(Reader& reader, const Node& node) {
  const std::string text = reader.text(node);
  const auto number = words::integer<std::uint64_t>(text);
  if (!text.empty() && !number) reader.fail(node, words::quote(text) + " is not a whole number of 0 or more");
  return number.value_or(0);
}

void read_field_value(Reader& reader, const Node& node, const FieldDescriptor* field,
                      google::protobuf::Message& message) {
  using google::protobuf::Reflection;
  const Reflection& reflection = *message.GetReflection();
  // The type picks one of the overloads that later versions of protobuf have.
  void (Reflection::*const set_string)(google::protobuf::Message*, const FieldDescriptor*, std::string)
      const = &Reflection::SetString;
  const auto store = [&](auto set, auto add, auto value) {
    (reflection.*(field->is_repeated() ? add : set))(&message, field, value);
  };
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return read_message(reader, node,
                          field->is_repeated() ? *reflection.AddMessage(&message, field)
                                               : *reflection.MutableMessage(&message, field));
    case FieldDescriptor::CPPTYPE_STRING:
      return store(set_string, &Reflection::AddString,
                   reader.text_or_empty(node, Reader::Use::kProse).value_or(""));
    case FieldDescriptor::CPPTYPE_BOOL:
      return store(&Reflection::SetBool, &Reflection::AddBool, reader.flag(node));
    case FieldDescriptor::CPPTYPE_UINT32:
      return store(&Reflection::SetUInt32, &Reflection::AddUInt32,
                   static_cast<std::uint32_t>(reader.whole(node, 0, UINT32_MAX)));
    case FieldDescriptor::CPPTYPE_UINT64:
      return store(&Reflection::SetUInt64, &Reflection::AddUInt64, read_unsigned(reader, node));
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return store(&Reflection::SetDouble, &Reflection::AddDouble, read_double(reader, node));
    case FieldDescriptor::CPPTYPE_ENUM: {
      std::vector<std::string> names;
      for (int i = 0; i < field->enum_type()->value_count(); ++i)
        names.emplace_back(field->enum_type()->value(i)->name());
      const auto* value = field->enum_type()->FindValueByName(reader.choice(node, names));
      if (value) store(&Reflection::SetEnum, &Reflection::AddEnum, value);
      return;
    }
    default:
      return reader.fail(node, "'" + std::string(field->name()) + "' cannot be given here");
  }
}

}  // namespace

double read_double(Reader& reader, const Node& node) {
  const std::string text = words::lower(reader.text(node));
  if (text == "infinity" || text == ".inf") return HUGE_VAL;
  if (text == "-infinity" || text == "-.inf") return -HUGE_VAL;
  const auto number = words::number(text);
  if (!number && !text.empty())
    reader.fail(node, words::quote(node.text) + " is neither a number nor Infinity");
  return number.value_or(0);
}

void read_message(Reader& reader, const Node& node, google::protobuf::Message& message) {
  // No key of a policy looks inside such a message, so any mapping will do.
  if (message.GetDescriptor() == mesos::Opaque::descriptor() && node.kind == Node::Kind::kMap) return;
  std::vector<Reader::Field> fields;
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    const auto read = [&, field](const Node& value) {
      for (const Node* item : field->is_repeated() ? reader.list(value) : std::vector{&value}) {
        read_field_value(reader, *item, field, message);
      }
    };
    fields.push_back({field->name(), read, field->is_required()});
  }
  reader.fields(node, fields);
}

}  // namespace mpp::config
