#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <optional>
#include <string>

namespace mpp {

// Where a message holds what an agent may read otherwise than the proxy does. Each is the path of the
// first such place, as in "container.docker.parameters.key". Nothing inside an `Opaque` counts.
struct OddFields {
  std::optional<std::string> unknown;  // a message with a field that the proxy does not know
  std::optional<std::string> nul;  // a text with a NUL byte, where an agent's argv and system calls end it
};

// A field that is set, or one element of a repeated text or message.
struct FoundField {
  const google::protobuf::FieldDescriptor& field;
  const google::protobuf::Message& owner;
  const std::string* text;                   // null unless it is a text
  const google::protobuf::Message* message;  // null unless it is a message
  const std::function<std::string()>& path;
};
using OnField = std::function<void(const FoundField&)>;

// Adds to `found`. `name` starts the paths. `on_field` sees every field on the way, a message before its own.
void find_odd_fields(const google::protobuf::Message& message, const std::string& name, OddFields& found,
                     const OnField& on_field = {});

}  // namespace mpp
