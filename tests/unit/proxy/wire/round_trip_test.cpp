#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/util/message_differencer.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <bit>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "policy/mesos/operator.pb.h"
#include "policy/mesos/scheduler.pb.h"
#include "proxy/wire/codec.h"
#include "proxy/wire/json_text.h"
#include "tests/unit/proxy/wire/json_document.h"

namespace mpp::wire {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::util::MessageDifferencer;

// Fills any message through reflection, which the codec does not use.
class MessageFiller {
 public:
  explicit MessageFiller(std::uint64_t seed) : random_(seed) {}

  // RapidJSON's own writer and reader do not keep every double exactly.
  bool plain_numbers = false;

  void fill(Message& message, bool with_unknown) {
    const auto* descriptor = message.GetDescriptor();
    const bool is_entry = descriptor->options().map_entry();
    for (int i = 0; i < descriptor->field_count(); ++i) {
      const FieldDescriptor* field = descriptor->field(i);
      if (!field->is_required() && !is_entry && below(3) != 0) continue;
      const bool many = field->is_repeated() && !field->is_map();
      for (auto count = many ? 1 + below(3) : 1; count > 0; --count) add(message, field, with_unknown);
    }
    if (with_unknown && !is_entry && below(3) == 0) {
      message.GetReflection()->MutableUnknownFields(&message)->AddLengthDelimited(500, text());
    }
  }

  // Gives some objects of a message's JSON a key that no .proto file has.
  void add_unknown_keys(rapidjson::Value& value, rapidjson::Document::AllocatorType& memory,
                        bool is_map = false) {
    if (value.IsArray()) {
      for (auto& element : value.GetArray()) add_unknown_keys(element, memory);
    }
    if (!value.IsObject()) return;
    for (rapidjson::SizeType i = 0; i < value.MemberCount(); ++i) {
      auto& member = value.MemberBegin()[i];
      const std::string_view key = member.name.GetString();
      const bool holds_map = key == "offer_filters" || key == "role_constraints" || key == "limits" ||
                             key == "volume_context" || key.ends_with("_secrets") ||
                             (key == "quantities" && member.value.IsObject());
      add_unknown_keys(member.value, memory, holds_map);
    }
    if (!is_map && below(3) == 0)
      value.AddMember(json_string("new " + text(), memory), any_json(memory, 3), memory);
  }

 private:
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }
  std::uint64_t integer() { return random_() >> below(64); }
  double real() {
    if (plain_numbers) return static_cast<double>(below(8000)) / 8;
    const double any = std::bit_cast<double>(random_());
    return below(2) == 0 && std::isfinite(any) ? any : static_cast<double>(below(5'000'000)) / 1000;
  }
  std::string text() {
    static const std::string kPieces[] = {
        "a", "cpus", "\"", "\\", "\n", "\x01", "\x7f", "é", "€", "😀", std::string(150, 'x')};
    std::string made;
    for (auto count = below(4); count > 0; --count) made += kPieces[below(std::size(kPieces))];
    return made;
  }
  static rapidjson::Value json_string(const std::string& content,
                                      rapidjson::Document::AllocatorType& memory) {
    return {content.c_str(), memory};
  }
  rapidjson::Value any_json(rapidjson::Document::AllocatorType& memory, int depth) {
    const auto kind = below(depth > 0 ? 6 : 4);
    if (kind == 0) return {};
    if (kind == 1) return rapidjson::Value(below(2) == 0);
    if (kind == 2) return rapidjson::Value(integer());
    if (kind == 3) return json_string(text(), memory);
    rapidjson::Value made(kind == 4 ? rapidjson::kArrayType : rapidjson::kObjectType);
    for (auto count = below(4); count > 0; --count) {
      if (kind == 4) made.PushBack(any_json(memory, depth - 1), memory);
      if (kind == 5)
        made.AddMember(json_string(std::to_string(count), memory), any_json(memory, depth - 1), memory);
    }
    return made;
  }

  void add(Message& message, const FieldDescriptor* field, bool with_unknown) {
    using google::protobuf::Reflection;
    const Reflection& reflection = *message.GetReflection();
    const auto put = [&](auto set, auto append, auto value) {
      (reflection.*(field->is_repeated() ? append : set))(&message, field, value);
    };
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return fill(field->is_repeated() ? *reflection.AddMessage(&message, field)
                                         : *reflection.MutableMessage(&message, field),
                    with_unknown);
      case FieldDescriptor::CPPTYPE_STRING:
        return put(&Reflection::SetString, &Reflection::AddString,
                   field->type() == FieldDescriptor::TYPE_BYTES ? text() + "\xff" : text());
      case FieldDescriptor::CPPTYPE_ENUM: {
        const auto count = static_cast<std::uint64_t>(field->enum_type()->value_count());
        return put(&Reflection::SetEnum, &Reflection::AddEnum,
                   field->enum_type()->value(static_cast<int>(below(count))));
      }
      case FieldDescriptor::CPPTYPE_BOOL:
        return reflection.SetBool(&message, field, below(2) == 0);
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return reflection.SetDouble(&message, field, real());
      case FieldDescriptor::CPPTYPE_INT32:
        return reflection.SetInt32(&message, field, static_cast<std::int32_t>(integer()));
      case FieldDescriptor::CPPTYPE_UINT32:
        return reflection.SetUInt32(&message, field, static_cast<std::uint32_t>(integer()));
      case FieldDescriptor::CPPTYPE_UINT64:
        return reflection.SetUInt64(&message, field, integer());
      default:
        FAIL() << "cannot fill " << field->full_name();
    }
  }

  std::mt19937_64 random_;
};

std::string json_text_of(const rapidjson::Value& value) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer writer(buffer);
  value.Accept(writer);
  return buffer.GetString();
}

// Whether all that `part` says, `whole` says too.
bool json_within(const rapidjson::Value& part, const rapidjson::Value& whole) {
  if (part.IsObject() && whole.IsObject()) {
    return std::all_of(part.MemberBegin(), part.MemberEnd(), [&](const auto& member) {
      return whole.HasMember(member.name) && json_within(member.value, whole[member.name]);
    });
  }
  if (part.IsArray() && whole.IsArray()) {
    return std::equal(part.Begin(), part.End(), whole.Begin(), whole.End(), json_within);
  }
  return part == whole;
}

bool same_json(const std::string& a, const std::string& b) {
  return json_within(json_document(a), json_document(b)) && json_within(json_document(b), json_document(a));
}

template <typename T>
class RoundTrip : public testing::Test {};
using CallsAndEvents = testing::Types<mesos::Call, mesos::Event>;
TYPED_TEST_SUITE(RoundTrip, CallsAndEvents, );

TYPED_TEST(RoundTrip, AnyMessageInBothEncodings) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed, bool json) {
    const Encoding encoding = json ? Encoding::kJson : Encoding::kProtobuf;
    TypeParam given;
    TypeParam read;
    MessageFiller(seed).fill(given, !json);
    RC_ASSERT(!decode(encode(given, encoding), encoding, read));
    RC_ASSERT(MessageDifferencer::Equals(given, read));
  }));
}

TYPED_TEST(RoundTrip, AUsedMessageKeepsNothingOfTheLast) {
  TypeParam used;
  EXPECT_TRUE(rc::check([&](std::uint64_t seed, bool json) {
    const Encoding encoding = json ? Encoding::kJson : Encoding::kProtobuf;
    TypeParam given;
    MessageFiller(seed).fill(given, !json);
    RC_ASSERT(!decode(encode(given, encoding), encoding, used));
    RC_ASSERT(MessageDifferencer::Equals(given, used));
  }));
}

TYPED_TEST(RoundTrip, UnknownJsonKeysAlsoByWayOfProtobuf) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    MessageFiller filler(seed);
    filler.plain_numbers = true;
    TypeParam message;
    filler.fill(message, false);
    rapidjson::Document document = json_document(encode(message, Encoding::kJson));
    filler.add_unknown_keys(document, document.GetAllocator());
    const std::string given = json_text_of(document);

    RC_ASSERT(!decode(given, Encoding::kJson, message));
    RC_ASSERT(!decode(encode(message, Encoding::kProtobuf), Encoding::kProtobuf, message));
    const std::string written = encode(message, Encoding::kJson);
    RC_ASSERT(std::all_of(written.begin(), written.end(), [](char c) { return c >= ' ' && c < 0x7f; }));
    RC_ASSERT(same_json(written, given));
  }));
}

// Null for what is no message of the two v1 APIs.
std::unique_ptr<Message> recorded_message(const std::string& request_head, bool from_master, bool in_stream) {
  if (request_head.find("/api/v1/scheduler ") != std::string::npos) {
    if (from_master) return std::make_unique<mesos::Event>();
    return std::make_unique<mesos::Call>();
  }
  if (request_head.find("/api/v1 ") == std::string::npos) return nullptr;
  if (!from_master) return std::make_unique<mesos::OperatorCall>();
  if (in_stream) return std::make_unique<mesos::OperatorEvent>();
  return std::make_unique<mesos::OperatorResponse>();
}

TEST(Recordings, RoundTripUnchanged) {
  int messages = 0;
  for (const auto& file : std::filesystem::directory_iterator(MPP_SOURCE_DIR "/tests/sim/data/recordings")) {
    const std::string name = file.path().stem();
    const bool odd_calls = name == "input-leniency" || name == "errors-http";
    std::map<int, std::string> requests;  // the last head on each connection
    std::ifstream in(file.path());
    for (std::string line; std::getline(in, line);) {
      const rapidjson::Document entry = json_document(line);
      const bool from_master = entry["from"].GetString() == std::string_view("master");
      std::string& request = requests[entry["conn"].GetInt()];
      if (!from_master && entry.HasMember("head")) request = entry["head"].GetString();
      const auto message = recorded_message(request, from_master, !entry.HasMember("head"));
      if (!message || !entry.HasMember("json") || (odd_calls && !from_master)) continue;

      SCOPED_TRACE(name + ": " + line.substr(0, 400));
      ++messages;
      const std::string json = json_text_of(entry["json"]);
      ASSERT_EQ(decode(json, Encoding::kJson, *message), std::nullopt);
      const std::string written = encode(*message, Encoding::kJson);
      // An empty list is as good as none.
      EXPECT_TRUE(json.find("[]") != std::string::npos
                      ? json_within(json_document(written), json_document(json))
                      : same_json(written, json))
          << written;
      if (!entry.HasMember("base64")) continue;

      Scratch bytes;
      ASSERT_TRUE(parse_base64(entry["base64"].GetString(), bytes));
      ASSERT_EQ(decode(bytes.view(), Encoding::kProtobuf, *message), std::nullopt);
      EXPECT_EQ(encode(*message, Encoding::kProtobuf).size(), bytes.size());
      EXPECT_TRUE(json_within(json_document(encode(*message, Encoding::kJson)), json_document(json)));
    }
  }
  EXPECT_GT(messages, 300);
}

}  // namespace
}  // namespace mpp::wire
