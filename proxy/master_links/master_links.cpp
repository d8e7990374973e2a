#include "proxy/master_links/master_links.h"

#include <utility>

namespace mpp {

MasterLinks::MasterLinks(LinkContext& context)
    : context_(context),
      operator_api_(context.loop, context.master, context.secrets),
      machines_(context.governor, *this,
                {context.config.absence_timeout, context.config.limits.queued_calls,
                 context.config.limits.body_bytes}),
      leader_changes_(context.master.subscribe([this] {
        rate_limits_.read();
        tell_all(&Link::on_leader_change);
      })),
      ticker_(context.loop, [this] { tick(); }) {
  for (const auto& [id, record] : context.governor.records()) {
    if (!record.has_left_at()) add(id, {.peer = record.peer()}, nullptr);
  }
  rate_limits_.read();
  context.governor.tick(context.loop.now());
  ticker_.start(Duration::zero());  // what precedes the loop's first turn is no outage
}

Link& MasterLinks::add(const std::string& id, Arrival arrival, FrameworkClient* client) {
  const auto link = std::make_shared<Link>(*this, context_, id, std::move(arrival), client);
  links_.emplace(link.get(), link);
  return *link;
}

void MasterLinks::tell_all(void (Link::*news)()) {
  for (const auto& [link, owned] : links_) ((*owned).*news)();
}

void MasterLinks::tick() {
  machines_.tick(context_.loop.now());
  ticker_.start(std::chrono::milliseconds(100));
}

void MasterLinks::list_frameworks() {
  if (listing_) return;
  listing_ = operator_api_.call(
      operator_call(mesos::OperatorCall::GET_FRAMEWORKS), [this](const OperatorApi::Reply& reply) {
        listing_.reset();
        if (!reply.response && reply.outcome != OperatorApi::Reply::Outcome::kRefused) return;
        const auto& response = reply.response ? *reply.response : mesos::OperatorResponse::default_instance();
        machines_.on_listing(response.get_frameworks(), context_.loop.now());
      });
}

}  // namespace mpp
