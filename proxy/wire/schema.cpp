#include "proxy/wire/schema.h"

#include <google/protobuf/descriptor.h>

#include <mutex>
#include <stdexcept>
#include <unordered_map>

namespace mpp::wire {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using Schemas = std::unordered_map<const Descriptor*, Schema>;

struct FieldType {
  FieldDescriptor::Type declared;
  Kind kind;
  WireType wire_type;
};

constexpr FieldType kFieldTypes[] = {
    {FieldDescriptor::TYPE_MESSAGE, Kind::kMessage, WireType::kBytes},
    {FieldDescriptor::TYPE_STRING, Kind::kString, WireType::kBytes},
    {FieldDescriptor::TYPE_BYTES, Kind::kBytes, WireType::kBytes},
    // Beside known names in a list an unknown one is dropped, as a master drops it.
    {FieldDescriptor::TYPE_ENUM, Kind::kEnum, WireType::kVarint},
    {FieldDescriptor::TYPE_BOOL, Kind::kBool, WireType::kVarint},
    {FieldDescriptor::TYPE_DOUBLE, Kind::kDouble, WireType::kFixed64},
    {FieldDescriptor::TYPE_INT32, Kind::kSigned, WireType::kVarint},
    {FieldDescriptor::TYPE_INT64, Kind::kSigned, WireType::kVarint},
    {FieldDescriptor::TYPE_UINT32, Kind::kUnsigned, WireType::kVarint},
    {FieldDescriptor::TYPE_UINT64, Kind::kUnsigned, WireType::kVarint},
};

const FieldType& type_of_field(const FieldDescriptor& field) {
  const auto* type = std::ranges::find(kFieldTypes, field.type(), &FieldType::declared);
  if (type == std::end(kFieldTypes) ||
      (field.is_map() && field.message_type()->map_key()->type() != FieldDescriptor::TYPE_STRING))
    throw std::logic_error("the JSON codec does not handle the type of " + std::string(field.full_name()));
  return *type;
}

template <typename T>
T& grown_to(std::vector<T>& table, int number) {
  const auto index = static_cast<std::size_t>(number);
  if (table.size() <= index) table.resize(index + 1);
  return table[index];
}

const Schema& build_schema(const Descriptor& descriptor, Schemas& schemas) {
  const auto [entry, is_new] = schemas.try_emplace(&descriptor);
  Schema& schema = entry->second;
  if (!is_new) return schema;
  if (descriptor.field_count() > 64)
    throw std::logic_error(std::string(descriptor.full_name()) + " has over 64 fields");

  schema.read_by_master = is_call(descriptor);
  schema.keeps_bytes = schema.read_by_master || descriptor.name() == "Event";
  schema.fields.resize(static_cast<std::size_t>(descriptor.field_count()));
  for (int i = 0; i < descriptor.field_count(); ++i) {
    const FieldDescriptor& declared = *descriptor.field(i);
    FieldSchema& field = schema.fields[static_cast<std::size_t>(i)];
    field.name = declared.name();
    field.label = '"' + field.name + "\":";
    field.number = declared.number();
    field.kind = declared.is_map() ? Kind::kMap : type_of_field(declared).kind;
    field.wire_type = type_of_field(declared).wire_type;
    field.repeated = declared.is_repeated();
    field.required = declared.is_required();
    field.bit = std::uint64_t{1} << i;
    if (const auto* type = declared.message_type()) field.message = &build_schema(*type, schemas);
    if (const auto* type = declared.enum_type()) {
      for (int j = 0; j < type->value_count(); ++j) {
        grown_to(field.enum_names, type->value(j)->number()) = type->value(j)->name();
      }
    }
    grown_to(schema.by_number, field.number) = &field;
  }
  return schema;
}

}  // namespace

int FieldSchema::enum_number(std::string_view enum_name) const {
  const auto found = std::find(enum_names.begin(), enum_names.end(), enum_name);
  return enum_name.empty() || found == enum_names.end() ? -1 : static_cast<int>(found - enum_names.begin());
}

bool is_call(const Descriptor& descriptor) { return descriptor.name().ends_with("Call"); }

const Schema& schema_of(const Descriptor& descriptor) {
  static std::mutex mutex;
  static Schemas schemas;
  const std::lock_guard lock(mutex);
  return build_schema(descriptor, schemas);
}

}  // namespace mpp::wire
