#include <nghttp2/nghttp2.h>

#include <map>

#include "gzip.h"
#include "loopback.h"

namespace mpp::http {
namespace {

// The test writes frames by hand, so that it can break rules that a real client keeps.
class Http2Test : public Loopback {
 protected:
  struct Answer {
    std::string fields, body;
    bool ended = false;
    std::optional<int> reset;
  };

  static std::string big_endian(std::uint32_t number, int bytes = 4) {
    std::string text;
    while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
    return text;
  }
  static std::string frame(int type, int flags, int id, const std::string& payload) {
    return big_endian(payload.size(), 3) + big_endian(type, 1) + big_endian(flags, 1) + big_endian(id) +
           payload;
  }
  // A literal field of HPACK, for texts of fewer than 127 bytes.
  static std::string literal(const std::string& name, const std::string& value) {
    return '\0' + big_endian(name.size(), 1) + name + big_endian(value.size(), 1) + value;
  }
  static std::string head(int id, const std::string& path, bool whole = true, const std::string& more = "") {
    return frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS | (whole ? NGHTTP2_FLAG_END_STREAM : 0), id,
                 literal(":method", "POST") + literal(":scheme", "http") + literal(":authority", "proxy") +
                     literal(":path", path) + more);
  }
  static std::string data(int id, const std::string& bytes, bool last = true) {
    return frame(NGHTTP2_DATA, last ? NGHTTP2_FLAG_END_STREAM : 0, id, bytes);
  }
  static std::string cancel(int id) { return frame(NGHTTP2_RST_STREAM, 0, id, big_endian(NGHTTP2_CANCEL)); }
  static std::string window(int id, int bytes) {
    return frame(NGHTTP2_WINDOW_UPDATE, 0, id, big_endian(bytes));
  }
  static std::string preface() { return NGHTTP2_CLIENT_MAGIC + frame(NGHTTP2_SETTINGS, 0, 0, ""); }

  void open(const Limits& limits = {}, const std::string& greeting = preface()) {
    serve(limits);
    nghttp2_hd_inflater* inflater = nullptr;
    nghttp2_hd_inflate_new(&inflater);
    inflater_.reset(inflater);
    client.emplace(loop, address);
    client->send(greeting);
  }

  [[nodiscard]] bool frames_show(const std::function<bool()>& condition) {
    return eventually([&] {
      while (take_frame()) {
      }
      return condition();
    });
  }
  const Answer& answer(int id) {
    EXPECT_TRUE(frames_show([&] { return answers[id].ended || answers[id].reset; }));
    return answers[id];
  }

  std::optional<RawSocket> client;
  std::map<int, Answer> answers;
  std::optional<int> goaway;

 private:
  bool take_frame() {
    std::string& bytes = client->received;
    const auto number = [&](std::size_t at, std::size_t size) {
      int value = 0;
      for (const unsigned char byte : bytes.substr(at, size)) value = value * 256 + byte;
      return value;
    };
    const std::size_t size = number(0, 3);
    if (bytes.size() < 9 + size) return false;
    const int type = number(3, 1);
    Answer& to = answers[number(5, 4)];
    if (type == NGHTTP2_DATA) to.body += bytes.substr(9, size);
    if (type == NGHTTP2_HEADERS) to.fields += unpack(bytes.substr(9, size));
    if (type <= NGHTTP2_HEADERS && (number(4, 1) & NGHTTP2_FLAG_END_STREAM) != 0) to.ended = true;
    if (type == NGHTTP2_RST_STREAM) to.reset = number(9, 4);
    if (type == NGHTTP2_GOAWAY) goaway = number(13, 4);
    bytes.erase(0, 9 + size);
    return true;
  }

  std::string unpack(std::string block) {
    std::string fields;
    for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
      nghttp2_nv field{};
      const ssize_t used = nghttp2_hd_inflate_hd2(
          inflater_.get(), &field, &flags, reinterpret_cast<std::uint8_t*>(block.data()), block.size(), 1);
      if (used < 0) return "bad HPACK";
      if ((flags & NGHTTP2_HD_INFLATE_EMIT) != 0) {
        fields += std::string(field.name, field.name + field.namelen) + "=" +
                  std::string(field.value, field.value + field.valuelen) + " ";
      }
      block.erase(0, used);
    }
    nghttp2_hd_inflate_end_headers(inflater_.get());
    return fields;
  }

  net::Handle<nghttp2_hd_inflater, nghttp2_hd_inflate_del> inflater_;
};

TEST_F(Http2Test, ServesARequestThatArrivesAByteAtATime) {
  open({}, "");
  const std::string bytes =
      preface() + head(1, "/kept?a", false, literal("content-encoding", "gzip")) + data(1, gzipped("call"));
  for (const char byte : bytes) {
    client->send({&byte, 1});
    loop.run_until([] { return false; }, Duration::zero());
  }
  ASSERT_TRUE(handled(1));
  EXPECT_EQ(requests[0].method + requests[0].path + requests[0].query + requests[0].body, "POST/keptacall");
  EXPECT_EQ(requests[0].headers.lines(), "Host: proxy\r\n");
  exchanges[0]->respond({202, {{"Mesos-Stream-Id", "7"}}, ""});
  EXPECT_EQ(answer(1).fields, ":status=202 mesos-stream-id=7 content-length=0 ");
}

TEST_F(Http2Test, AStalledStreamHoldsUpNoCallAndDrainsWithItsWindow) {
  open();
  client->send(window(0, 1 << 30) + head(1, "/kept"));
  ASSERT_TRUE(handled(1));
  const std::string bytes = numbered_bytes(3 << 20);
  bool drained = false;
  exchanges[0]->begin_stream(200, {});
  exchanges[0]->on_drain([&] { drained = true; });
  exchanges[0]->write(bytes);
  ASSERT_TRUE(frames_show([&] { return answers[1].body.size() == 65535; }));
  client->send(head(3, "/echo", false) + data(3, "call"));
  EXPECT_EQ(answer(3).body, "call");
  EXPECT_EQ(exchanges[0]->queued_bytes(), bytes.size() - 65535);
  EXPECT_TRUE(exchanges[0]->congested() && !drained);
  client->send(window(1, 1 << 30));
  ASSERT_TRUE(eventually([&] { return drained; }));
  exchanges[0]->finish();
  EXPECT_TRUE(answer(1).body == bytes);
}

TEST_F(Http2Test, TellsOfAResetAndOfAClose) {
  open();
  client->send(head(1, "/kept") + head(3, "/kept") + head(5, "/kept"));
  ASSERT_TRUE(handled(3));
  std::string told;
  exchanges[0]->on_close([&] { told += "1"; });
  exchanges[1]->on_close([&] { told += "3"; });
  exchanges[2]->abort();
  EXPECT_EQ(answer(5).reset, NGHTTP2_CANCEL);
  client->send(cancel(1));
  ASSERT_TRUE(eventually([&] { return told == "1"; }));
  client->send(head(7, "/kept") + cancel(7));
  client->close();
  EXPECT_TRUE(eventually([&] { return told == "13"; }));
  EXPECT_EQ(requests.size(), 4U);
}

TEST_F(Http2Test, RefusesOneRequestAndServesTheNext) {
  open({.header_bytes = 150, .body_bytes = 10, .request_time = std::chrono::milliseconds(200)});
  client->send(head(1, "/echo", true, literal("a", std::string(100, 'a'))) + head(3, "/echo", false) +
               data(3, "eleven bytes", false) + head(5, "/echo", false, literal("expect", "100-continue")) +
               head(7, "/echo"));
  EXPECT_THAT(answer(1).fields, testing::StartsWith(":status=431"));
  EXPECT_THAT(answer(3).fields, testing::StartsWith(":status=413"));
  EXPECT_THAT(answer(5).fields, testing::StartsWith(":status=100 :status=408"));
  ASSERT_TRUE(frames_show([&] { return answers[3].reset == 0 && answers[5].reset == 0; }));
  client->send(head(9, "/echo"));
  EXPECT_THAT(answer(9).fields, testing::StartsWith(":status=200"));
  EXPECT_THAT(breaches, testing::ElementsAre("header_bytes", "body_bytes", "request_time"));
}

TEST_F(Http2Test, LimitsStreams) {
  open({.http2_streams = 2});
  client->send(head(1, "/kept") + head(3, "/kept") + head(5, "/kept"));
  EXPECT_EQ(answer(5).reset, NGHTTP2_REFUSED_STREAM);
  EXPECT_EQ(requests.size(), 2U);
  EXPECT_THAT(breaches, testing::ElementsAre("http2_streams"));
}

TEST_F(Http2Test, LimitsResets) {
  open({.http2_resets = 10});
  std::string flood;
  for (int id = 1; id < 1000; id += 2) flood += head(id, "/kept") + cancel(id);
  client->send(flood);
  ASSERT_TRUE(frames_show([&] { return client->ended; }));
  EXPECT_EQ(goaway, NGHTTP2_ENHANCE_YOUR_CALM);
  EXPECT_LT(requests.size(), 25U);
  EXPECT_THAT(breaches, testing::ElementsAre("http2_resets"));
}

TEST_F(Http2Test, ClosesAConnectionThatNeverAsks) {
  open({.request_time = std::chrono::milliseconds(20)});
  client->until_closed();
  EXPECT_THAT(breaches, testing::ElementsAre("request_time"));
}

}  // namespace
}  // namespace mpp::http
