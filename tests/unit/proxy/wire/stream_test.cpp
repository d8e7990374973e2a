#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "policy/mesos/scheduler.pb.h"
#include "proxy/wire/event_parts.h"
#include "proxy/wire/recordio.h"

namespace mpp::wire {
namespace {

TEST(RecordIo, GivesTheSameRecordsWhereverTheStreamIsSplit) {
  const std::vector<std::string> records = {"12\n3", "", std::string(40, 'x'), "é"};
  std::string stream;
  for (const std::string& record : records) stream += record_prefix(record) + record;
  ASSERT_TRUE(stream.starts_with("4\n12\n30\n40\nx"));
  for (std::size_t size = 1; size <= stream.size(); ++size) {
    RecordReader reader(40);
    std::vector<std::string> read;
    for (std::size_t at = 0; at < stream.size(); at += size) {
      std::string_view input = std::string_view(stream).substr(at, size);
      while (const auto record = reader.next(input)) read.push_back(reader.keep(*record));
    }
    EXPECT_EQ(read, records) << size;
  }
}

TEST(RecordIo, StopsForGoodAtABadLength) {
  for (std::string_view input : {"\n", "x", "-1\n", "1\r\n", "101", "00000000000000000000000"}) {
    SCOPED_TRACE(input);
    RecordReader reader(100);
    EXPECT_EQ(reader.next(input), std::nullopt);
    EXPECT_NE(reader.error(), "");
    std::string_view sound = "1\na";
    EXPECT_EQ(reader.next(sound), std::nullopt);
  }
}

std::string offer_list(int count, const char* separator = ",") {
  std::string list;
  for (int i = 0; i < count; ++i) {
    list += std::string(i > 0 ? separator : "") + R"({"id":{"value":"o)" + std::to_string(i) +
            R"("},"framework_id":{"value":"f"},"agent_id":{"value":"a"},"hostname":")" +
            std::string(200, 'h') + R"(]}\"","url":{"offers":[]}})";
  }
  return list;
}

// The parts merged into one event, or the error.
std::string joined_parts(const std::string& record, Encoding encoding, int& count) {
  mesos::Event all;
  mesos::Event part;
  count = 0;
  for (EventParts parts(record, encoding); !parts.done(); ++count) {
    if (const auto error = parts.next(part)) return "error: " + *error;
    all.MergeFrom(part);
  }
  return encode(all, Encoding::kJson);
}

TEST(EventParts, AddUpToTheWholeEvent) {
  const struct {
    std::string json;
    int parts;
  } cases[] = {
      {R"({"type":"OFFERS","offers":{"offers":[)" + offer_list(3) + "]}}", 1},
      {R"({"type":"OFFERS","offers":{"offers":[)" + offer_list(512) + "]}}", 2},
      {R"({"a":{"offers":[1]},"offers":{"b":[],"offers":[ )" + offer_list(513, " ,\n") +
           R"( ],"c":1},"type":"OFFERS","d":2})",
       3},
      {R"({"type":"ERROR","offers":{"offers":[)" + offer_list(513) + "]}}", 1},
  };
  for (const auto& c : cases) {
    mesos::Event whole;
    ASSERT_EQ(decode(c.json, Encoding::kJson, whole), std::nullopt);
    for (const Encoding encoding : {Encoding::kJson, Encoding::kProtobuf}) {
      int parts = 0;
      const std::string record = encoding == Encoding::kJson ? c.json : encode(whole, encoding);
      EXPECT_TRUE(joined_parts(record, encoding, parts) == encode(whole, Encoding::kJson))
          << c.json.substr(0, 60);
      EXPECT_EQ(parts, c.parts);
    }
  }
}

TEST(EventParts, ReportWhatAWholeDecodeWould) {
  const std::string start = R"({"type":"OFFERS","offers":{"offers":[)" + offer_list(300);
  for (const char* end : {"", ",]}}", "{}]}}", ",{}]}}", "]}}x", R"(],"offers":[]}})"}) {
    int parts = 0;
    EXPECT_THAT(joined_parts(start + end, Encoding::kJson, parts).substr(0, 80),
                testing::StartsWith("error: "))
        << end;
  }
}

}  // namespace
}  // namespace mpp::wire
