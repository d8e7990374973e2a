#include "proxy/master_links/rate_limit_watch.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "policy/mesos/operator_details.pb.h"

namespace mpp {

void RateLimitWatch::read() {
  retry_.stop();
  if (!api_.master().up()) return;
  call_ = api_.call(operator_call(mesos::OperatorCall::GET_FLAGS),
                    [this](const OperatorApi::Reply& reply) { on_flags(reply); });
}

void RateLimitWatch::note_master(const std::string& id) {
  if (std::exchange(master_id_, id) != id) read();
}

void RateLimitWatch::on_flags(const OperatorApi::Reply& reply) {
  const bool refused = reply.outcome == OperatorApi::Reply::Outcome::kRefused;
  if (!reply.response) retry_.start(std::chrono::seconds(refused ? 60 : 5));
  if (!reply.response && !refused) return;

  std::string news = reply.response ? "" : "cannot be read, so they bind no driver: " + reply.error;
  mesos::FlagsResponse response;
  if (reply.response) response.ParsePartialFromString(reply.response->SerializePartialAsString());
  std::string value;
  for (const auto& flag : response.get_flags().flags()) {
    if (flag.name() == "rate_limits") value = flag.value();
  }
  if (!value.empty()) news = "apply to the drivers behind the proxy";
  if (!limits_.set(value)) news = "have a form that the proxy cannot read";
  if (std::exchange(logged_, news) != news && !news.empty())
    spdlog::info("the master's --rate_limits {}", news);
}

}  // namespace mpp
