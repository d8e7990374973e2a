#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "gzip.h"
#include "proxy/http/decoding.h"
#include "proxy/http/http1_parser.h"
#include "proxy/http/http1_writer.h"

namespace mpp::http {
namespace {

// What the parser makes of the pieces, as "head|fields|body;" for each message.
struct Transcript final : Http1Parser::Handler {
  explicit Transcript(Http1Parser::Kind kind) : parser(kind, 128, *this) {}

  void on_head(const Http1Head& head) override {
    seen += head.status != 0 ? std::to_string(head.status) : head.method + " " + head.target;
    seen += (head.keep_alive ? "|" : " close|") + head.headers.lines() + "|";
  }
  void on_body(std::string_view piece) override { seen += piece; }
  void on_complete(Http1Head&) override {
    seen += closed ? "<close>" : ";";
    parser.end();
  }
  void on_refusal(const MessageError& refusal) override { refused = refusal.status; }

  Http1Parser parser;
  std::string seen;
  int refused = 0;
  bool closed = false;
};

std::string transcript(Http1Parser::Kind kind, const std::vector<std::string>& pieces) {
  Transcript made(kind);
  for (std::string_view input : pieces) {
    while ((made.parser.in_message() || !input.empty()) && made.parser.step(input)) {
      if (made.refused != 0) return std::to_string(made.refused);
    }
  }
  made.closed = true;
  (void)made.parser.complete_at_close();
  return made.seen;
}

void expect_at_every_split(Http1Parser::Kind kind, const std::string& bytes, const std::string& expected) {
  SCOPED_TRACE(bytes.substr(0, 200));
  std::vector<std::string> singly;
  for (std::size_t cut = 0; cut < bytes.size(); ++cut) {
    ASSERT_EQ(transcript(kind, {bytes.substr(0, cut), bytes.substr(cut)}), expected) << "cut at " << cut;
    singly.push_back(bytes.substr(cut, 1));
  }
  EXPECT_EQ(transcript(kind, singly), expected);
}

const std::string kChunkedPost = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";

TEST(Http1Parser, ReadsRequestsHoweverTheyAreCut) {
  const std::pair<std::string, std::string> cases[] = {
      {"GET /a?b HTTP/1.1\r\n\r\n", "GET /a?b||;"},
      {"POST /m(1)/x HTTP/1.1\r\nHost: \r\n\r\nGET / HTTP/1.1\r\nHost:\r\n\r\n",
       "POST /m(1)/x|Host: \r\n|;GET /|Host: \r\n|;"},
      {"POST / HTTP/1.1\r\nContent-Length: 4\r\nA:  b \r\n\r\n\r\n\r\nGET / HTTP/1.0\r\n\r\n",
       "POST /|A: b\r\n|\r\n\r\n;GET / close||;"},
      {"GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n", "GET /||;"},
      {"GET / HTTP/1.1\r\nConnection: close\r\n\r\n", "GET / close||;"},
      {kChunkedPost + "0\r\n\r\n" + kChunkedPost + "1\r\n\n\r\n0\r\n\r\n", "POST /||;POST /||\n;"},
      {kChunkedPost + "2;x=y\r\nab\r\nA\r\n0123\r\n6789\r\n0\r\nLate: 1\r\n\r\nGET / HTTP/1.1\r\n\r\n",
       "POST /||ab0123\r\n6789;GET /||;"},
      {"GET / HTTP/1.1\r\nA: " + std::string(105, 'a') + "\r\n\r\n",
       "GET /|A: " + std::string(105, 'a') + "\r\n|;"},
  };
  for (const auto& [bytes, seen] : cases) expect_at_every_split(Http1Parser::Kind::kRequest, bytes, seen);
}

TEST(Http1Parser, RefusesWhatCouldBeReadTwoWays) {
  const std::pair<std::string, std::string> cases[] = {
      {"\x16\x03\x01", "400"},
      {"hello there\r\n", "400"},
      {"GET / HTTP/1.1\n\n", "400"},
      {"GET / HTTP/3.0\r\n\r\n", "400"},
      {"GET / HTTP/1.1\r\nA : b\r\n\r\n", "400"},
      {"GET / HTTP/1.1\r\nA: b\r\n c\r\n\r\n", "400"},
      {"GET / HTTP/1.1\r\nA: b\rC: d\r\n\r\n", "400"},
      {"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", "400"},
      {"POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", "400"},
      {"POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", "501"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n", "501"},
      {kChunkedPost + "x\r\n", "400"},
      {kChunkedPost + "1\r\nabc0\r\n\r\n", "400"},
      {"GET / HTTP/1.1\r\nA: " + std::string(106, 'a') + "\r\n\r\n", "431"},
      {"GET /" + std::string(200, 'a'), "431"},
  };
  for (const auto& [bytes, seen] : cases) expect_at_every_split(Http1Parser::Kind::kRequest, bytes, seen);
  EXPECT_EQ(transcript(Http1Parser::Kind::kRequest, {kChunkedPost + "1;", std::string(9000, 'x')}), "400");
}

TEST(Http1Parser, ReadsResponsesHoweverTheyAreCut) {
  const std::pair<std::string, std::string> cases[] = {
      {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n", "100||;202||;"},
      {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc", "200||abc"},
      {"HTTP/1.0 200 OK\r\n\r\nabc", "200 close||abc<close>"},
  };
  for (const auto& [bytes, seen] : cases) expect_at_every_split(Http1Parser::Kind::kResponse, bytes, seen);
}

TEST(Headers, MatchInAnyCaseAndTheLastCounts) {
  Headers headers{{"Accept", "a"}, {"Accept-Language", "x"}, {"accept", "b"}, {"Host", ""}};
  EXPECT_EQ(headers.get("ACCEPT"), "b");
  EXPECT_EQ(headers.find("host"), "");
  EXPECT_FALSE(headers.has("Accep"));
  headers.set("Accept", headers.get("Accept-Language"));
  EXPECT_EQ(headers.lines(), "Accept-Language: x\r\nHost: \r\nAccept: x\r\n");
}

TEST(Headers, AreFoundAmongManyThatLookAlike) {
  Headers headers;
  for (int number = 100; number < 200; ++number)
    headers.add(std::to_string(number) + "-x", std::to_string(number));
  headers.remove("150-X");
  for (int number = 100; number < 201; ++number) {
    const std::string text = std::to_string(number);
    EXPECT_EQ(headers.get(text + "-X"), number == 150 || number == 200 ? "" : text);
  }
}

TEST(Headers, TakeNoValueForAFieldAfterAMove) {
  Headers headers{{"A", "1"}, {"Host", "real"}};
  const Headers taken = std::move(headers);
  headers.add("A", "123Host: forged");  // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  EXPECT_FALSE(headers.has("Host"));
  EXPECT_EQ(taken.get("Host"), "real");
}

TEST(Http1Writer, LetsNoTextInject) {
  std::string out;
  append_request(out,
                 {.method = "POST",
                  .path = "/a(1) HTTP/1.1\r\nX",
                  .query = "q=%20\n",
                  .headers = {{"A", "b\r\nEvil: 1"}, {"B\r\nEvil", "1"}, {"content-length", "9"}},
                  .body = "hi"},
                 "h\r\n:1");
  EXPECT_EQ(out,
            "POST /a(1)%20HTTP/1.1%0D%0AX?q=%20%0A HTTP/1.1\r\nHost: h%0D%0A:1\r\nA: b  Evil: 1\r\n"
            "Content-Length: 2\r\n\r\nhi");
}

TEST(Decoding, SplitsTargets) {
  const std::array<const char*, 4> cases[] = {{"/a/b?c=d?e", "/a/b", "c=d?e", "old"},
                                              {"HTTP://new:1/a?b", "/a", "b", "new:1"},
                                              {"https://new", "/", "", "new"}};
  for (const auto& [target, path, query, host] : cases) {
    Request request{.headers = {{"Host", "old"}}};
    EXPECT_FALSE(set_target(request, target));
    EXPECT_EQ(request.path, path);
    EXPECT_EQ(request.query, query);
    EXPECT_EQ(request.headers.get("Host"), host);
  }
  Request request;
  for (const char* bad : {"a/b", "http", "ftp://h/", "host:443"})
    EXPECT_TRUE(set_target(request, bad)) << bad;
}

TEST(Decoding, InflatesUpToTheLimit) {
  const std::string full(200'000, 'x');
  const struct {
    const char* coding;
    std::string body, expected;
  } cases[] = {{"GZIP", gzipped(full), full},
               {"gzip", gzipped("a") + gzipped("b"), "ab"},
               {"identity", "a", "a"},
               {"gzip", gzipped(full + "x"), "413"},
               {"gzip", gzipped("abc").substr(0, 15), "400"},
               {"gzip", gzipped("abc") + "junk", "400"},
               {"br", "a", "415"}};
  for (auto c : cases) {
    Headers headers{{"Content-Encoding", c.coding}};
    const auto refusal = decode_body(headers, c.body, full.size());
    EXPECT_EQ(refusal ? std::to_string(refusal->status) : c.body + headers.lines(), c.expected);
  }
}

TEST(Percent, EncodesAndDecodes) {
  EXPECT_EQ(percent_encode("a b/\xff", "/"), "a%20b/%FF");
  EXPECT_EQ(percent_decode("%zz%2%41%4"), "%zz%2A%4");
  EXPECT_EQ(query_parameter("a=1&b&a=x+y%26", "a"), "x y&");
  EXPECT_EQ(query_parameter("a=1&b", "b"), "");
  EXPECT_EQ(query_parameter("ab=1", "a"), std::nullopt);
}

}  // namespace
}  // namespace mpp::http
