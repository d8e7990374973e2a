#include "policy/cluster/label_ledger.h"

namespace mpp {

void LabelLedger::count(const KnownTask& task, int sign) {
  if (!task.reachable) return;
  const auto entry = tasks_.try_emplace({task.labels.get(), task.footprint.get()}).first;
  if ((entry->second += sign) == 0) tasks_.erase(entry);
}

std::map<std::string, LabelLedger::Sum> LabelLedger::sums(std::string_view key) const {
  std::map<std::string, Sum> by_value;
  for (const auto& [kind, tasks] : tasks_) {
    const auto& [labels, footprint] = kind;
    Sum& sum = by_value[label_value(labels, key)];
    sum.tasks += tasks;
    for (const auto& [name, amount] : footprint->amounts) sum.amounts[name] += amount * tasks;
  }
  return by_value;
}

}  // namespace mpp
