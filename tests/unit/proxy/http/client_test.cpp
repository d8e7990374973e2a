#include "loopback.h"
#include "proxy/net/listener.h"

namespace mpp::http {
namespace {

// The test plays the server, byte by byte.
class ClientTest : public Loopback {
 protected:
  void dial(Duration patience = kPatience) {
    connection.emplace(loop, net::Endpoint{listener.address().host_port()}, patience);
    ASSERT_TRUE(eventually([&] { return peer.has_value(); }));
  }

  OnResult keep() {
    return [this](Result&& result) { results.push_back(std::move(result)); };
  }
  [[nodiscard]] bool results_reach(std::size_t count) {
    return eventually([&] { return results.size() == count; });
  }
  [[nodiscard]] bool closed() {
    return eventually([&] { return connection->is_closed(); });
  }

  std::optional<RawSocket> peer;
  net::Listener listener{
      loop, {"127.0.0.1", 0}, [this](net::Fd fd, auto&) { peer.emplace(loop, std::move(fd)); }, nullptr};
  std::optional<Connection> connection;
  std::vector<Result> results;
};

TEST_F(ClientTest, PipelinesAndMatchesResponsesInOrder) {
  dial();
  connection->send({}, keep());
  connection->send({.method = "POST", .body = "two"}, keep());
  connection->send({.path = "/three"}, keep());
  peer->until("/three");
  peer->send(
      "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\noneHTTP/1.1 100 Continue\r\n\r\n"
      "HTTP/1.1 400 Bad\r\nContent-Length: 2\r\n\r\nnoHTTP/1.1 200 OK\r\n\r\nuntil the end");
  peer->close();
  ASSERT_TRUE(closed());
  ASSERT_EQ(results.size(), 3U);
  EXPECT_EQ(results[1].response.status, 400);
  EXPECT_EQ(results[1].response.body, "no");
  EXPECT_EQ(results[2].response.body, "until the end");
}

TEST_F(ClientTest, SaysWhichFailedRequestsWereWritten) {
  dial();
  connection->send({.method = "POST", .body = std::string(32 << 20, 'x')}, keep());
  connection->send({}, keep());
  peer->until("POST");
  peer->close();
  ASSERT_TRUE(closed());
  connection->send({}, keep());
  ASSERT_TRUE(results_reach(3));
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_FALSE(results[i].ok());
    EXPECT_EQ(results[i].written, i == 0);
  }
}

TEST_F(ClientTest, ARefusedConnectionWroteNothingAndNamesNoAddress) {
  const net::Address any = *net::Address::parse("127.0.0.1");
  const net::Fd deaf = net::open_socket(any);
  ASSERT_EQ(bind(deaf.get(), any.raw(), any.raw_size()), 0);
  const Result result = fetch_now({net::Address::local_of(deaf.get()).host_port()}, {}, kPatience);
  EXPECT_EQ(result.error, "cannot connect: Connection refused");
  EXPECT_FALSE(result.written);
}

TEST_F(ClientTest, TimesOutOnASilentServer) {
  dial(std::chrono::milliseconds(20));
  connection->send({}, keep());
  ASSERT_TRUE(closed());
  EXPECT_EQ(results.at(0).error, "timed out waiting for the response");
  EXPECT_TRUE(results[0].written);
}

TEST_F(ClientTest, AFetchClosesWithItsResult) {
  const auto running = fetch(loop, {listener.address().host_port()}, {}, kPatience, keep());
  ASSERT_TRUE(eventually([&] { return peer.has_value(); }));
  peer->send("HTTP/1.1 204 No Content\r\n\r\n");
  peer->until_closed();
  EXPECT_EQ(results.at(0).response.status, 204);
}

TEST_F(ClientTest, AFetchTimesOutWhileItsResponseTrickles) {
  const auto running =
      fetch(loop, {listener.address().host_port()}, {}, std::chrono::milliseconds(500), keep());
  ASSERT_TRUE(eventually([&] { return peer.has_value(); }));
  peer->send("HTTP/1.1 200 OK\r\nContent-Length: 200\r\n\r\n");
  while (!loop.run_until([&] { return !results.empty(); }, std::chrono::milliseconds(50))) peer->send("x");
  EXPECT_EQ(results[0].error, "timed out waiting for the response");
  EXPECT_TRUE(results[0].written);
}

TEST_F(ClientTest, StreamsPausesAndNoticesACutStream) {
  serve();
  dial();
  std::string seen;
  connection->stream({}, {[&](const Response& head) { seen += head.headers.get("Id"); },
                          [&](std::string_view bytes) { seen += bytes; }, keep()});
  peer->send("HTTP/1.1 200 OK\r\nId: 7\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n");
  ASSERT_TRUE(eventually([&] { return seen == "7a"; }));
  connection->pause();
  connection->pause();
  connection->resume();
  peer->send("1\r\nb\r\n");
  ASSERT_TRUE(ask({address.host_port()}, {.path = "/echo"}).ok());  // several turns of the loop
  EXPECT_EQ(seen, "7a");
  connection->resume();
  peer->close_sending_side();
  ASSERT_TRUE(closed());
  EXPECT_EQ(seen, "7ab");
  EXPECT_FALSE(results.at(0).ok());
}

TEST_F(ClientTest, GivesARefusedStreamWhole) {
  dial();
  connection->stream({}, {[](auto&) { ADD_FAILURE(); }, [](auto) { ADD_FAILURE(); }, keep()});
  peer->send("HTTP/1.1 403 Forbidden\r\nContent-Length: 2\r\n\r\nno");
  ASSERT_TRUE(results_reach(1));
  EXPECT_EQ(results[0].response.body, "no");
  EXPECT_FALSE(connection->is_closed());
}

TEST_F(ClientTest, MayBeDestroyedInItsOwnCallback) {
  dial();
  connection->send({}, [&](Result&&) { connection.reset(); });
  connection->send({}, keep());
  peer->send("HTTP/1.1 204 No Content\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n");
  peer->until_closed();
  EXPECT_TRUE(results.empty());
}

TEST_F(ClientTest, ResolvesANameAndDialsFromTheGivenAddress) {
  serve();
  connection.emplace(loop, net::Endpoint{.address = {"localhost", address.port()},
                                         .bind = net::Address::parse("127.0.0.2", address.port())});
  connection->send({}, keep());
  ASSERT_TRUE(handled(1));
  EXPECT_EQ(requests[0].peer->address.ip(), "127.0.0.2");
  EXPECT_EQ(requests[0].headers.get("Host"), "localhost:" + std::to_string(address.port()));
}

}  // namespace
}  // namespace mpp::http
