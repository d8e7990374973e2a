#include "proxy/wire/codec.h"

#include <google/protobuf/message.h>

#include <limits>

#include "proxy/wire/json_reader.h"
#include "proxy/wire/json_writer.h"

namespace mpp::wire {
namespace {

// The two forms of the message in hand, in memory that the next one reuses.
class Transcoding {
 public:
  Transcoding() = default;
  Transcoding(Transcoding&&) = delete;
  ~Transcoding() {
    json.reset();
    binary.reset();
  }
  static thread_local Scratch json;
  static thread_local Scratch binary;
};
thread_local Scratch Transcoding::json;
thread_local Scratch Transcoding::binary;

std::optional<std::string> decode_protobuf(std::string_view bytes, google::protobuf::Message& message) {
  if (!message.ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return "not a valid protobuf message";
  }
  if (message.IsInitialized()) return std::nullopt;
  std::vector<std::string> missing;
  message.FindInitializationErrors(&missing);
  std::string error = "Missing required fields: " + missing.front();
  if (missing.size() > 1) error += " and " + std::to_string(missing.size() - 1) + " more";
  return error;
}

}  // namespace

std::optional<std::string> decode(std::string_view bytes, Encoding encoding,
                                  google::protobuf::Message& message, int max_depth) {
  if (bytes.size() > std::numeric_limits<int>::max() / 2) return "larger than 1 GiB";
  if (encoding == Encoding::kProtobuf) return decode_protobuf(bytes, message);

  const Transcoding in_use;
  char* text = Transcoding::json.room(bytes.size() + 1);
  char* const end = std::copy(bytes.begin(), bytes.end(), text);
  *end = '\0';
  if (auto error = json_to_wire(text, schema_of(*message.GetDescriptor()), max_depth, Transcoding::binary)) {
    return error;
  }
  if (text + std::strspn(text, kJsonSpace) != end) return "invalid JSON: text follows the object";
  return decode_protobuf(Transcoding::binary.view(), message);
}

void encode(const google::protobuf::Message& message, Encoding encoding, std::string& out) {
  if (encoding == Encoding::kProtobuf) {
    message.AppendPartialToString(&out);
    return;
  }
  const Transcoding in_use;
  const std::size_t size = message.ByteSizeLong();
  char* const binary = Transcoding::binary.room(size);
  message.SerializeWithCachedSizesToArray(reinterpret_cast<std::uint8_t*>(binary));
  wire_to_json({binary, size}, schema_of(*message.GetDescriptor()), Transcoding::json);
  out.append(Transcoding::json.view());
}

std::string encode(const google::protobuf::Message& message, Encoding encoding) {
  std::string out;
  encode(message, encoding, out);
  return out;
}

}  // namespace mpp::wire
