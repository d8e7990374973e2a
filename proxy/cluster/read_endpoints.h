#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "proxy/frameworks/proxy_address.h"
#include "proxy/http/client.h"
#include "proxy/http/exchange.h"
#include "proxy/master/master.h"
#include "proxy/net/worker.h"
#include "proxy/wire/encoding.h"

namespace mpp {

// The master's read endpoints, for frameworks. Each read goes to the master as its caller and never
// as the proxy, so the master decides who may read. proxy/cluster/public_pages.h cuts the answer down.
class ReadEndpoints {
 public:
  // The master's answers are large, so only a few reads run at once. Beyond the queue they get 503.
  static constexpr std::size_t kRunningReads = 4;
  static constexpr std::size_t kQueuedReads = 256;

  struct Caller {
    std::string authorization;  // the header that stands for it at the master, or empty
    ProxyAddress proxy;
  };

  ReadEndpoints(net::Loop& loop, Master& master) : loop_(loop), master_(master), worker_(loop) {}

  // `path` is "/state", "/state-summary" or "/slaves".
  void serve_page(std::string_view path, const http::Request& request, Caller caller,
                  http::ExchangePtr exchange);
  // /api/v1. It refuses every call but GET_AGENTS, GET_MASTER, GET_VERSION and GET_HEALTH.
  void serve_call(const http::Request& request, Caller caller, http::ExchangePtr exchange);

 private:
  struct Read {
    http::Request request;
    wire::Encoding encoding;                                           // of the answer to the caller
    std::function<std::optional<std::string>(std::string body)> show;  // runs on the worker
    http::ExchangePtr exchange;
    std::shared_ptr<http::Fetch> fetch;
  };
  using Running = std::list<Read>::iterator;

  void enqueue(Read read, const Caller& caller);
  void start_next();
  void on_result(Running read, http::Result result);
  void finish(Running read, const http::Response& response);

  net::Loop& loop_;
  Master& master_;
  std::deque<Read> queued_;
  std::list<Read> running_;
  net::Worker worker_;
};

}  // namespace mpp
