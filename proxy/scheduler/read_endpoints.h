#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "proxy/files/secrets.h"
#include "proxy/http/client.h"
#include "proxy/http/exchange.h"
#include "proxy/master/master.h"
#include "proxy/master/proxy_address.h"
#include "proxy/net/worker.h"

namespace mpp {

// The master's read endpoints, for frameworks. Each read goes to the master as its caller and never
// as the proxy, so the master decides who may read. proxy/scheduler/public_pages.h cuts the answer down.
class ReadEndpoints {
 public:
  // The master's answers are large, so only a few reads run at once. Beyond the queue they get 503.
  static constexpr std::size_t kRunningReads = 4;
  static constexpr std::size_t kQueuedReads = 256;

  ReadEndpoints(net::Loop& loop, Master& master, const Secrets& secrets)
      : loop_(loop), master_(master), secrets_(secrets), worker_(loop) {}

  // Serves /state, /state-summary, /slaves and /api/v1, where it refuses every call but GET_AGENTS,
  // GET_MASTER, GET_VERSION and GET_HEALTH. False if `endpoint`, from `endpoint_of`, is none of them.
  bool serve(std::string_view endpoint, const http::Request& request, const ProxyAddress& proxy,
             const http::ExchangePtr& exchange);

 private:
  struct Reader {
    std::string authorization;  // the header that stands for it at the master, or empty
    ProxyAddress proxy;
  };
  struct Read {
    http::Request request;
    // Makes the caller's answer of the master's, or nothing if that is unreadable. Runs on the worker.
    std::function<std::optional<http::Response>(std::string body)> show;
    http::ExchangePtr exchange;
    std::shared_ptr<http::Fetch> fetch;
  };
  using Running = std::list<Read>::iterator;

  void serve_page(std::string_view name, const http::Request& request, const Reader& reader,
                  http::ExchangePtr exchange);
  void serve_call(const http::Request& request, const Reader& reader, http::ExchangePtr exchange);
  void enqueue(Read read, const Reader& reader);
  void start_next();
  void on_result(Running read, http::Result result);
  void finish(Running read, const http::Response& response);

  net::Loop& loop_;
  Master& master_;
  const Secrets& secrets_;
  std::deque<Read> queued_;
  std::list<Read> running_;
  net::Worker worker_;
};

}  // namespace mpp
