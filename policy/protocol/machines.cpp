#include "policy/protocol/machines.h"

#include <algorithm>
#include <utility>

#include "policy/protocol/machine.h"

namespace mpp {

void Machines::tick(Time now) {
  governor_.tick(now);
  const Duration interval = std::min<Duration>(options_.absence_timeout / 10, std::chrono::seconds(2));
  if (now >= last_review_ + interval) review_absences(now);
}

void Machines::review_absences(Time now) {
  const Time before = std::exchange(last_review_, now);
  const Duration outage = outages_.last(now) > before && before != Time() ? now - before : Duration::zero();
  bool wants_listing = false;
  for (const auto& [id, machine] : by_id_) wants_listing = machine->review_absence(outage) || wants_listing;
  if (wants_listing) actions_.list_frameworks();
}

void Machines::on_listing(const mesos::OperatorResponse::GetFrameworks& listing, Time now) {
  governor_.advance(now);
  std::map<std::string_view, const ListedFramework*> listed;
  for (const ListedFramework& framework : listing.frameworks())
    listed[framework.framework_info().id().value()] = &framework;
  for (const auto& [id, machine] : by_id_) machine->on_listed(listed[id]);
}

bool Machines::stop() {
  stopping_ = true;
  bool any = false;
  for (const auto& [id, machine] : by_id_) any = machine->on_stop() || any;
  return any;
}

bool Machines::any_present() const {
  return std::ranges::any_of(by_id_, [](const auto& entry) { return entry.second->session() != nullptr; });
}

bool Machines::busy() const {
  return std::ranges::any_of(by_id_, [](const auto& entry) { return entry.second->busy(); });
}

}  // namespace mpp
