#pragma once

#include "config/yaml/reader.h"

namespace google::protobuf {
class Message;
}

namespace mpp::config {

// Reads a Mesos message with the field and enum names of its JSON form. It takes texts, flags,
// counts, enums and messages, which is all that containers and commands hold.
void read_message(Reader& reader, const Node& node, google::protobuf::Message& message);

// A number, or Infinity with either sign.
[[nodiscard]] double read_double(Reader& reader, const Node& node);

}  // namespace mpp::config
