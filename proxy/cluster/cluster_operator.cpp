#include "proxy/cluster/cluster_operator.h"

#include <spdlog/spdlog.h>

#include "policy/analysis/warnings.h"

namespace mpp {

ClusterOperator::ClusterOperator(net::Loop& loop, Master& master, const Secrets& secrets, Governor& governor,
                                 Store& store, ProxyCondition& condition, std::size_t record_bytes)
    : governor_(governor),
      condition_(condition),
      api_(loop, master, secrets),
      feed_(loop, api_, governor, record_bytes,
            {.on_agents = [this](const auto& agents, Time asked) { on_agents(agents, asked); },
             .on_error = [this] { on_feed_error(); }}),
      guard_(loop, governor, feed_),
      registry_(loop, api_, governor),
      quotas_(api_, store, condition.upkeep.quotas, [this] { look_again(); }),
      reservations_(loop, api_, store, governor, condition.upkeep, [this] { look_again(); }) {}

ClusterOperator::~ClusterOperator() {
  condition_.view_error.clear();
  condition_.upkeep = {};
}

void ClusterOperator::on_agents(const ViewFeed::Agents& agents, Time asked) {
  guard_.on_agents(asked);
  governor_.ledgers().reservations.agents_listed(governor_.view(), asked);
  registry_.run();
  quotas_.run(governor_.policy(), agents);
  reservations_.run(agents, asked);
  log_unknown_resources();
}

// Once for each policy: those that it bounds and no agent has.
void ClusterOperator::log_unknown_resources() {
  constexpr std::size_t kMostLines = 20;
  const Policy& policy = *governor_.policy();
  const Amounts& totals = governor_.view().agent_list().active_totals();
  if (!governor_.view().complete() || totals.empty() ||
      std::exchange(logged_policy_, policy.hash) == policy.hash)
    return;
  for (const Warning& warning : unknown_resources(policy, totals, kMostLines))
    spdlog::warn("{}:{}: {}", policy.file, warning.place.line, words::printable(warning.text));
}

void ClusterOperator::on_feed_error() {
  condition_.view_error = feed_.error();
  guard_.on_feed_error();
}

}  // namespace mpp
