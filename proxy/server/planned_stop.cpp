#include "proxy/server/planned_stop.h"

#include <spdlog/spdlog.h>

#include <chrono>

namespace mpp {
namespace {

// For a launch that crosses the rescinding of its offer.
constexpr auto kCrossingLaunchTime = std::chrono::milliseconds(400);
// For the first request of a connection that was just accepted.
constexpr auto kFirstRequestTime = std::chrono::milliseconds(100);
// For drivers to close their connections in turn.
constexpr auto kDriverCloseTime = std::chrono::milliseconds(500);
// For the calls that the proxy has taken and not yet delivered.
constexpr auto kLastCallsTime = std::chrono::seconds(1);

void run_loop_for(net::Loop& loop, Duration time) {
  loop.run_until([] { return false; }, time);
}

}  // namespace

void finish_calls(net::Loop& loop, Gateway& gateway) {
  if (gateway.active() && gateway.active()->frameworks.machines().stop())
    run_loop_for(loop, kCrossingLaunchTime);
  if (gateway.active() && gateway.active()->drivers.has_drivers()) {
    // From here a driver's calls go to a new connection, which waits for the next process if systemd
    // holds the socket.
    http::Server& server = gateway.router().server();
    server.stop_accepting();
    run_loop_for(loop, kFirstRequestTime);
    loop.run_until([&] { return server.end_one_way_connections(); }, kDriverCloseTime);
  }
  const auto delivered = [&] { return !gateway.active() || !gateway.active()->frameworks.machines().busy(); };
  if (!loop.run_until(delivered, kLastCallsTime))
    spdlog::warn("the master has not answered the last calls of some frameworks; those calls may be lost");
}

}  // namespace mpp
