#include "policy/mesos/bodies.h"

#include <gtest/gtest.h>

#include "policy/mesos/validation.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// Gives it every field that is a message.
void fill(google::protobuf::Message& message) {
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const auto* field = message.GetDescriptor()->field(i);
    if (field->message_type()) message.GetReflection()->MutableMessage(&message, field);
  }
}

std::string names_of_fields(const google::protobuf::Message& message) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  return words::join(fields, " ", [](const auto* field) { return field->name(); });
}

TEST(Bodies, ACallKeepsOnlyTheBodyOfItsTypeAndMostCallsNeedIt) {
  using mesos::Call;
  for (int number = Call::SUBSCRIBE; number <= Call::Type_MAX; ++number) {
    const auto type = static_cast<Call::Type>(number);
    const std::string body = words::lower(Call::Type_Name(type));
    SCOPED_TRACE(body);
    Call call;
    call.set_type(type);
    call.mutable_framework_id();
    const bool optional = type == Call::TEARDOWN || type == Call::REVIVE || type == Call::SUPPRESS;
    EXPECT_EQ(call_error(call).value_or(""), optional ? "" : "Expecting '" + body + "' to be present");
    fill(call);
    keep_only_typed_bodies(call);
    EXPECT_EQ(names_of_fields(call), "framework_id type" + (type == Call::TEARDOWN ? "" : ' ' + body));
  }
}

TEST(Bodies, AnOperationKeepsItsIdAndTheBodyOfItsType) {
  using Operation = mesos::Offer::Operation;
  const std::pair<Operation::Type, const char*> cases[] = {
      {Operation::UNKNOWN, "type id"},
      {Operation::LAUNCH_GROUP, "type launch_group id"},
      {Operation::DESTROY_DISK, "type id destroy_disk"},
  };
  for (const auto& [type, kept] : cases) {
    mesos::Call call;
    call.set_type(mesos::Call::ACCEPT);
    Operation& operation = *call.mutable_accept()->add_operations();
    operation.set_type(type);
    fill(operation);
    keep_only_typed_bodies(call);
    EXPECT_EQ(names_of_fields(operation), kept);
  }
}

}  // namespace
}  // namespace mpp
