#include "policy/protocol/departures.h"

#include <algorithm>
#include <vector>

namespace mpp {

void Departures::mark_left(const std::string& id, Time now) {
  const FrameworkRecord* known = frameworks_.record(id);
  if (!known || is_subscribed_(id)) return;
  FrameworkRecord record = *known;
  record.set_left_at(epoch_seconds(now));
  frameworks_.put(record, frameworks_.terms(id));
}

void Departures::forget(const std::string& id, Time now) {
  if (is_subscribed_(id)) return;
  may_have_tasks(id) ? mark_left(id, now) : erase(id);
}

void Departures::note_removed(const std::string& id) {
  if (is_subscribed_(id)) {
    removed_.insert(id);
  } else {
    erase(id);
  }
}

void Departures::take_removals() {
  removed_.merge(ledgers_.take_removed());
  for (const std::string& id : std::exchange(removed_, {})) note_removed(id);
}

void Departures::expire(Time now) {
  constexpr std::chrono::minutes kMargin{1};
  std::vector<std::string> expired;
  for (const auto& [id, record] : frameworks_.records()) {
    if (!record.has_left_at() || is_subscribed_(id)) continue;
    // Its tasks may have outlived its time-out, and only the view can tell. They count under its limits.
    if (!ledgers_.view.known() && ledgers_.usage.is_limited(id)) continue;
    const Duration timeout = from_seconds(record.asked().framework_info().failover_timeout());
    // It may have gone straight to the master, and may come back with its executors.
    if (now > Time(from_seconds(record.left_at())) + timeout + kMargin && !ledgers_.view.framework(id) &&
        !may_have_tasks(id)) {
      expired.push_back(id);
    }
  }
  for (const std::string& id : expired) erase(id);
}

bool Departures::left_since_listing(const FrameworkRecord& record) const {
  constexpr std::chrono::seconds kTimeToClose{1};
  if (!record.has_left_at()) return false;
  if (ledgers_.view.frameworks_time() > Time(from_seconds(record.left_at())) + kTimeToClose) return false;
  const auto* listed = ledgers_.view.framework(record.asked().framework_info().id().value());
  return listed != nullptr && listed->connected();
}

bool Departures::any_left_since_listing() const {
  return std::ranges::any_of(frameworks_.records(),
                             [&](const auto& entry) { return left_since_listing(entry.second); });
}

// After a failover the master knows a framework only once an agent has brought one of its tasks back.
bool Departures::may_have_tasks(const std::string& id) const {
  return ledgers_.view.tasks().has_framework(id) || (ledgers_.view.known() && !ledgers_.view.complete());
}

void Departures::erase(const std::string& id) {
  ledgers_.executors.erase_framework(id);
  ledgers_.unlisted.erase_framework(id);
  ledgers_.pools.release_all_of(id);
  frameworks_.erase(id);
}

}  // namespace mpp
