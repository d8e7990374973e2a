#include "proxy/wire/event_parts.h"

#include <rapidjson/reader.h>

#include "policy/mesos/scheduler.pb.h"
#include "proxy/wire/json_reader.h"

namespace mpp::wire {
namespace {

// Stops RapidJSON just inside the array at offers.offers, or where it is plain that there is none.
class OfferListFinder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, OfferListFinder> {
 public:
  [[nodiscard]] bool found() const { return found_; }

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses these names
  bool Key(const char* data, rapidjson::SizeType size, bool) {
    if (depth_ <= 2) keys_[depth_ - 1].assign(data, size);
    return true;
  }
  bool String(const char* data, rapidjson::SizeType size, bool) {
    return depth_ != 1 || keys_[0] != "type" || std::string_view(data, size) == "OFFERS";
  }
  bool StartObject() { return ++depth_ < kDeepest; }
  bool StartArray() {
    found_ = depth_ == 2 && keys_[0] == "offers" && keys_[1] == "offers";
    if (depth_ == 1) keys_[1].clear();
    return !found_ && StartObject();
  }
  bool EndObject(rapidjson::SizeType) { return --depth_ > 0; }
  bool EndArray(rapidjson::SizeType) { return --depth_ > 0; }
  // NOLINTEND(readability-identifier-naming)

 private:
  int depth_ = 0;
  std::string keys_[2];
  bool found_ = false;
};

// The last part takes whatever the record holds beside the offers that were cut out of it.
std::optional<std::string> merge_remainder(const std::string& remainder, Encoding encoding,
                                           mesos::Event& event) {
  mesos::Event rest;
  if (auto error = decode(remainder, encoding, rest)) return error;
  if (rest.type() != mesos::Event::OFFERS) return "an event of another type holds offers";
  event.MergeFrom(rest);
  return std::nullopt;
}

}  // namespace

EventParts::EventParts(std::string record, Encoding encoding)
    : record_(std::move(record)), encoding_(encoding) {
  if (record_.size() <= kWholeBytes) return;
  encoding_ == Encoding::kJson ? find_json_offers() : find_protobuf_offers();
  at_ = begin_;
}

std::optional<std::string> EventParts::next(mesos::Event& event) {
  if (begin_ == 0) {
    done_ = true;
    return decode(record_, encoding_, event);
  }
  event.Clear();
  event.set_type(mesos::Event::OFFERS);
  auto error = encoding_ == Encoding::kJson ? next_json(event) : next_protobuf(event);
  if (error) done_ = true;
  return error;
}

void EventParts::find_protobuf_offers() {
  std::string_view rest = record_;
  std::size_t begin = 0;
  bool is_offers = false;
  while (!rest.empty()) {
    const std::size_t start = record_.size() - rest.size();
    WireField field;
    if (!take_field(rest, field)) return;
    if (field.number == mesos::Event::kTypeFieldNumber && field.type == WireType::kVarint) {
      is_offers = field.varint == mesos::Event::OFFERS;
    } else if (field.number == mesos::Event::kOffersFieldNumber && field.type == WireType::kBytes &&
               begin == 0) {
      field_ = start;
      end_ = record_.size() - rest.size();
      begin = end_ - field.bytes.size();
    }
  }
  if (is_offers) begin_ = begin;
}

std::optional<std::string> EventParts::next_protobuf(mesos::Event& event) {
  const std::string_view offers = std::string_view(record_).substr(at_, end_ - at_);
  std::string_view rest = offers;
  for (int count = 0; count < kOffersPerPart && !rest.empty(); ++count) {
    if (WireField field; !take_field(rest, field)) return "not a valid protobuf message";
  }
  const std::string_view part = offers.substr(0, offers.size() - rest.size());
  if (auto error = decode(part, encoding_, *event.mutable_offers())) return error;
  at_ += part.size();
  done_ = rest.empty();
  if (!done_) return std::nullopt;
  return merge_remainder(record_.substr(0, field_) + record_.substr(end_), encoding_, event);
}

void EventParts::find_json_offers() {
  OfferListFinder finder;
  rapidjson::StringStream in(record_.c_str());
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<rapidjson::kParseNanAndInfFlag>(in, finder);
  if (finder.found()) begin_ = result.Offset();
}

std::optional<std::string> EventParts::next_json(mesos::Event& event) {
  constexpr int kOfferDepth = 3;  // the event, Offers and the array
  const Schema& schema = schema_of(*mesos::Offer::descriptor());
  const auto skip_space = [](char* text) { return text + std::strspn(text, kJsonSpace); };
  Scratch part;
  char* text = skip_space(record_.data() + at_);
  for (int count = 0; count < kOffersPerPart && *text == '{'; ++count) {
    part.put_tag(mesos::Event::Offers::kOffersFieldNumber, WireType::kBytes);
    const std::size_t start = part.begin_sized();
    if (auto error = json_to_wire(text, schema, kDefaultDepth - kOfferDepth, part)) return error->text;
    part.end_sized(start);
    text = skip_space(text);
    if (*text == ']') break;
    const bool separated = *text == ',' && *(text = skip_space(text + 1)) != ']';
    if (!separated) return "invalid JSON: a comma is out of place among the offers";
  }
  if (auto error = decode(part.view(), Encoding::kProtobuf, *event.mutable_offers())) return error;
  at_ = static_cast<std::size_t>(text - record_.data());
  done_ = *text != '{';
  if (!done_) return std::nullopt;
  return merge_remainder(record_.substr(0, begin_) + record_.substr(at_), encoding_, event);
}

}  // namespace mpp::wire
