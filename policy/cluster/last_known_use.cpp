#include "policy/cluster/last_known_use.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "policy/archived_messages.h"

namespace mpp {
namespace {

constexpr const char* kAgentUseKeys = "agent_use/";
constexpr const char* kAllStoredKey = "use_is_whole/";
// The margins are stored as the use of an agent with an empty id, which counts as awaited while any agent is.
constexpr const char* kAnyAgent = "";
constexpr const char* kCapacityKey = "capacity/";

void add_stored(google::protobuf::Map<std::string, std::int64_t>& to, const Amounts& amounts) {
  for (const auto& [name, amount] : amounts) to[name] += amount;
}

// The same record gives the same bytes, which the archive does not write again.
std::string stable_bytes(const AgentUseRecord& record) {
  std::string bytes;
  google::protobuf::io::StringOutputStream stream(&bytes);
  {
    google::protobuf::io::CodedOutputStream out(&stream);
    out.SetSerializationDeterministic(true);
    record.SerializeToCodedStream(&out);
  }
  return bytes;
}

}  // namespace

void LastKnownUse::restore(const Archived& archived) {
  all_stored_ = has_limits_ && archived.contains(kAllStoredKey);
  if (!has_limits_) archive_.erase(kAllStoredKey);
  read_archived<AgentUseRecord>(archived, kAgentUseKeys, [&](std::string_view id, AgentUseRecord record) {
    const std::string& agent = *stored_.emplace(id).first;
    changed_.insert(agent);
    for (const AgentUseRecord::Reserved& reserved : record.reservations())
      reservations_.remember(agent, {reserved.role(), reserved.principal()},
                             stored_amounts(reserved.thousandths()));
    count_tasks(agent, restored_[agent] = std::move(record), 1);
  });
  read_archived<CapacityRecord>(archived, kCapacityKey, [&](auto /*key*/, const CapacityRecord& record) {
    usage_.set_capacity(stored_amounts(record.thousandths()));
  });
}

void LastKnownUse::count_tasks(const std::string& agent, const AgentUseRecord& record, int sign) {
  for (const AgentUseRecord::Tasks& tasks : record.tasks()) {
    const Footprint sum{tasks.role(), stored_amounts(tasks.thousandths()),
                        stored_amounts(tasks.on_own_reservations())};
    usage_.count_footprint(tasks.framework_id(), agent, sum, tasks.count(), sign);
  }
}

void LastKnownUse::follow_policy(const Policy& policy) {
  const bool had_limits = std::exchange(has_limits_, !policy.quotas.empty());
  has_percentages_ = false;
  for (const Entry* entry : entries_of(policy)) {
    has_limits_ = has_limits_ || !entry->limits.empty();
    for (const Limit& limit : entry->limits) has_percentages_ = has_percentages_ || !limit.percent.empty();
  }
  if (!has_limits_ && std::exchange(all_stored_, false)) archive_.erase(kAllStoredKey);
  if (had_limits != has_limits_) {
    changed_.insert(stored_.begin(), stored_.end());
    for (const auto& [id, agent] : view_.agents()) note_change(id);
    for (const auto& [id, info] : view_.awaited_agents()) note_change(id);
  }
  follow_capacity();
}

void LastKnownUse::note_change(const std::string& agent) {
  if (has_limits_) changed_.insert(agent);
}

void LastKnownUse::snapshot_taken() {
  std::erase_if(restored_, [&](const auto& entry) {
    if (entry.first == kAnyAgent ? !view_.complete() : view_.awaited_agents().contains(entry.first))
      return false;
    count_tasks(entry.first, entry.second, -1);
    changed_.insert(entry.first);
    return true;
  });
  if (view_.complete() || all_stored_) usage_.note_known();
  follow_capacity();
}

void LastKnownUse::follow_capacity() {
  if (!view_.known()) return;
  Amounts capacity = has_percentages_ ? view_.agent_list().active_totals() : Amounts();
  if (has_percentages_ && !view_.complete()) raise_amounts(capacity, usage_.capacity());
  if (capacity == usage_.capacity()) return;
  CapacityRecord record;
  add_stored(*record.mutable_thousandths(), capacity);
  capacity.empty() ? archive_.erase(kCapacityKey) : archive_.put(kCapacityKey, record.SerializeAsString());
  usage_.set_capacity(std::move(capacity));
}

AgentUseRecord LastKnownUse::record_of(const std::string& agent) const {
  AgentUseRecord record;
  std::map<Usage::HolderKey, AgentUseRecord::Tasks> sums;
  // An agent can be offered before a snapshot shows what it has brought back.
  if (const AgentUseRecord* former = find_in(restored_, agent)) {
    for (const AgentUseRecord::Tasks& sum : former->tasks()) sums[{sum.framework_id(), sum.role()}] = sum;
  }
  const auto add = [&](const TaskKey& key, const KnownTask& task) {
    const Charges& charges = usage_.holders().at({key.first, task.footprint->role}).charges;
    if (!task.reachable || (charges.rule.empty() && !charges.limited())) return;
    AgentUseRecord::Tasks& sum = sums[{key.first, task.footprint->role}];
    sum.set_count(sum.count() + 1);
    add_stored(*sum.mutable_thousandths(), task.footprint->amounts);
    add_stored(*sum.mutable_on_own_reservations(), task.footprint->reserved);
  };
  for (const TaskList::Entry* entry : view_.tasks().on_agent(agent)) add(entry->first, entry->second);
  tasks_.visit_launches(agent, add);
  if (agent == kAnyAgent) {
    for (const auto& [holder, margin] : margins_.all()) {
      const auto tasks = static_cast<int>(amount_in(margin.stored, kTaskCount) / 1000);
      if (tasks == 0) continue;
      AgentUseRecord::Tasks& sum = sums[holder];
      sum.set_count(sum.count() + tasks);
      add_stored(*sum.mutable_thousandths(), margin.stored);
      sum.mutable_thousandths()->erase(kTaskCount);
    }
  }
  for (auto& [key, sum] : sums) {
    sum.set_framework_id(key.first);
    sum.set_role(key.second);
    *record.add_tasks() = std::move(sum);
  }
  for (const auto& [reserver, amounts] : reservations_.on_agent(agent)) {
    AgentUseRecord::Reserved& reserved = *record.add_reservations();
    reserved.set_role(reserver.role);
    reserved.set_principal(reserver.principal);
    add_stored(*reserved.mutable_thousandths(), amounts);
  }
  return record;
}

bool LastKnownUse::covers(const Usage::HolderKey& holder, const Amounts& launched) {
  if (margins_.take(holder, launched)) return true;
  if (!margins_.all().at(holder).stored.empty()) store(kAnyAgent);
  return false;
}

void LastKnownUse::store(const std::string& agent) {
  const std::string bytes = has_limits_ ? stable_bytes(record_of(agent)) : "";
  if (!bytes.empty()) {
    archive_.put(kAgentUseKeys + *stored_.insert(agent).first, bytes);
  } else if (stored_.erase(agent) > 0) {
    archive_.erase(kAgentUseKeys + agent);
  }
}

void LastKnownUse::tick() {
  follow_capacity();
  for (const std::string& framework : usage_.take_newly_governed()) {
    if (!has_limits_) break;
    for (const TaskList::Entry* task : view_.tasks().of_framework(framework))
      note_change(task->second.agent_id);
  }
  if (has_limits_ && view_.snapshot_time() == Time()) return;

  if (round_.empty() && archive_.durable_changes() >= round_end_) {
    if (margins_.begin_round()) store(kAnyAgent);
    round_.swap(changed_);
  }
  constexpr int kAgentsPerTick = 200;
  for (int budget = kAgentsPerTick; budget > 0 && !round_.empty(); --budget) {
    store(round_.extract(round_.begin()).value());
    round_end_ = archive_.changes();
  }
  if (has_limits_ && view_.known() && usage_.known() && changed_.empty() && round_.empty() &&
      !std::exchange(all_stored_, true))
    archive_.put(kAllStoredKey, "");
}

}  // namespace mpp
