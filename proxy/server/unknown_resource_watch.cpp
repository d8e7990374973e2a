#include "proxy/server/unknown_resource_watch.h"

#include <spdlog/spdlog.h>

#include "policy/analysis/unknown_resources.h"
#include "policy/protocol/governor.h"
#include "policy/text/words.h"

namespace mpp {

UnknownResourceWatch::UnknownResourceWatch(net::Loop& loop, const Governor& governor)
    : governor_(governor), timer_(loop, [this] { look(); }) {
  look();
}

void UnknownResourceWatch::look() {
  constexpr std::size_t kMostLines = 20;
  timer_.start(std::chrono::seconds(1));
  const Policy& policy = *governor_.policy();
  const Amounts& totals = governor_.view().agent_list().active_totals();
  if (!governor_.view().complete() || totals.empty() || policy.hash == logged_policy_) return;
  logged_policy_ = policy.hash;
  for (const Warning& warning : unknown_resources(policy, totals, kMostLines))
    spdlog::warn("{}:{}: {}", policy.file, warning.place.line, words::printable(warning.text));
}

}  // namespace mpp
