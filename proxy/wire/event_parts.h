#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "proxy/wire/codec.h"

namespace mesos {
class Event;
}

namespace mpp::wire {

// Decodes one record of a master's stream a part at a time, so that the loop can turn in between.
// A large OFFERS event gives successive OFFERS events, which hold its offers in order; unknown fields
// beside the offers come with the last. Any other record gives one event.
//
//   for (EventParts parts(std::move(record), encoding); !parts.done();) error = parts.next(event);
class EventParts {
 public:
  // Records up to this size are never cut, so a caller may as well `decode` them where they lie.
  static constexpr std::size_t kWholeBytes = 64 * 1024;
  static constexpr int kOffersPerPart = 256;

  EventParts(std::string record, Encoding encoding);

  [[nodiscard]] bool done() const { return done_; }
  // Replaces `event` by the next part, or returns what is wrong with the record, which ends it.
  [[nodiscard]] std::optional<std::string> next(mesos::Event& event);

 private:
  void find_protobuf_offers();
  void find_json_offers();
  std::optional<std::string> next_protobuf(mesos::Event& event);
  std::optional<std::string> next_json(mesos::Event& event);

  std::string record_;
  Encoding encoding_;
  bool done_ = false;
  // Positions in `record_`. `begin_` stays 0 for a record that is decoded whole.
  std::size_t begin_ = 0;  // the first offer
  std::size_t at_ = 0;     // the next offer
  std::size_t field_ = 0;  // protobuf only: the start and end of Event.offers
  std::size_t end_ = 0;
};

}  // namespace mpp::wire
