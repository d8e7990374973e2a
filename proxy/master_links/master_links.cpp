#include "proxy/master_links/master_links.h"

#include <utility>

namespace mpp {

MasterLinks::MasterLinks(const LinkContext& shared)
    : LinkContext(shared),
      operator_api_(loop, master, secrets),
      machines_(governor, outages, *this,
                {config.absence_timeout, config.limits.queued_calls, config.limits.body_bytes}),
      leader_changes_(master.subscribe([this] {
        rate_limits_.read();
        tell_all(&Link::on_leader_change);
      })),
      ticker_(loop, [this] { tick(); }) {
  for (const auto& [id, record] : governor.records()) {
    if (!record.has_left_at()) add(id, {.peer = record.peer()}, nullptr);
  }
  rate_limits_.read();
  governor.tick(loop.now());
  ticker_.start(Duration::zero());
}

Link& MasterLinks::add(const std::string& id, Arrival arrival, FrameworkClient* client) {
  const auto link = std::make_shared<Link>(*this, id, std::move(arrival), client);
  links_.emplace(link.get(), link);
  return *link;
}

void MasterLinks::tell_all(void (Link::*news)()) {
  for (const auto& [link, owned] : links_) ((*owned).*news)();
}

void MasterLinks::tick() {
  machines_.tick(loop.now());
  ticker_.start(std::chrono::milliseconds(100));
}

void MasterLinks::list_frameworks() {
  if (listing_) return;
  listing_ = operator_api_.call(
      operator_call(mesos::OperatorCall::GET_FRAMEWORKS), [this](const OperatorApi::Reply& reply) {
        listing_.reset();
        if (!reply.response && reply.outcome != OperatorApi::Reply::Outcome::kRefused) return;
        const auto& response = reply.response ? *reply.response : mesos::OperatorResponse::default_instance();
        machines_.on_listing(response.get_frameworks(), loop.now());
      });
}

}  // namespace mpp
