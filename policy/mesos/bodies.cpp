#include "policy/mesos/bodies.h"

#include "policy/text/words.h"

namespace mpp {
namespace {

// By type, the field that is named after it, as `launch_group` is after LAUNCH_GROUP; or null.
template <typename Message>
const auto& body_fields() {
  static const auto fields = [] {
    std::vector<const google::protobuf::FieldDescriptor*> all;
    for (int type = 0; type < Message::Type_ARRAYSIZE; ++type)
      all.push_back(Message::descriptor()->FindFieldByName(words::lower(Message::Type_Name(type))));
    return all;
  }();
  return fields;
}

template <typename Message>
void keep_only_typed_body(Message& message) {
  const auto& fields = body_fields<Message>();
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  for (const auto* field : fields) {
    if (field && field != fields[message.type()]) reflection.ClearField(&message, field);
  }
}

}  // namespace

void keep_only_typed_bodies(mesos::Call& call) {
  keep_only_typed_body(call);
  if (!call.has_accept()) return;
  for (auto& operation : *call.mutable_accept()->mutable_operations()) keep_only_typed_body(operation);
}

bool lacks_typed_body(const mesos::Call& call) {
  const auto* field = body_fields<mesos::Call>()[call.type()];
  return field && !call.GetReflection()->HasField(call, field);
}

}  // namespace mpp
