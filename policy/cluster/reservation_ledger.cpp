#include "policy/cluster/reservation_ledger.h"

#include "policy/cluster/task_ledger.h"

namespace mpp {

void ReservationLedger::agent_counted(const KnownAgent& agent, int sign, bool awaited) {
  std::map<Reserver, Amounts> reserved;
  for (const mesos::Resource& resource : agent.total_resources()) {
    if (const Reservation* reservation = framework_reservation(resource)) {
      reserved[{reservation->role(), reservation->principal()}][resource.name()] += size_of(resource);
    }
  }
  for (const auto& [reserver, amounts] : reserved) {
    const Key key(agent.id(), reserver);
    if (sign < 0 && awaited) remember(agent.id(), reserver, amounts);
    add_amounts(sums_[key].listed, amounts, sign);
    recount(key);
  }
}

void ReservationLedger::remember(const std::string& agent, const Reserver& reserver, const Amounts& amounts) {
  const Key& key = *remembered_.emplace(agent, reserver).first;
  sums_[key].remembered = amounts;
  recount(key);
}

void ReservationLedger::forget_returned(const ClusterView& view) {
  std::erase_if(remembered_, [&](const Key& key) {
    if (view.awaited_agents().contains(key.first)) return false;
    sums_[key].remembered.clear();
    recount(key);
    return true;
  });
}

std::map<Reserver, Amounts> ReservationLedger::on_agent(const std::string& agent) const {
  std::map<Reserver, Amounts> all;
  for (auto entry = sums_.lower_bound({agent, {}}); entry != sums_.end() && entry->first.first == agent;
       ++entry) {
    all.emplace(entry->first.second, entry->second.counted);
  }
  return all;
}

void ReservationLedger::expect(const std::string& agent, const Reserver& reserver, const Amounts& amounts,
                               int sign, Time now) {
  if (amounts.empty()) return;
  const Key key(agent, reserver);
  Sums& sums = sums_[key];
  if (sign > 0) sums.expected = sums.counted;
  add_amounts(sums.expected, amounts, sign);
  expected_since_[key] = now;
  recount(key);
}

void ReservationLedger::agents_listed(const ClusterView& view, Time asked) {
  std::erase_if(expected_since_, [&](const auto& entry) {
    if (entry.second > asked - kLaunchDelay || view.awaited_agents().contains(entry.first.first))
      return false;
    sums_[entry.first].expected.clear();
    recount(entry.first);
    return true;
  });
}

void ReservationLedger::recount(const Key& key) {
  Sums& sums = sums_[key];
  Amounts counted = sums.listed;
  raise_amounts(counted, sums.expected);
  raise_amounts(counted, sums.remembered);
  if (counted != sums.counted) {
    usage_.count_reserved(key.second, counted, 1);
    usage_.count_reserved(key.second, std::exchange(sums.counted, counted), -1);
  }
  if (counted.empty()) sums_.erase(key);
}

}  // namespace mpp
