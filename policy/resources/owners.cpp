#include "policy/resources/owners.h"

#include <algorithm>
#include <set>
#include <vector>

#include "policy/archived_messages.h"

namespace mpp {
namespace {

constexpr std::string_view kOwnersKeys = "owners/";
constexpr char kVolumeMark = 'v';  // in a volume's key, it follows the key of the reservation
// A list of an agent's resources that comes this soon after an operation may have been made before it.
constexpr std::chrono::minutes kOperationDelay{1};
// The master may refuse a DESTROY, and an UNRESERVE may leave a rest. So what was given up keeps its owner
// until the agent's totals lack it, or, without the operator API, until it has not been seen for this long.
constexpr std::chrono::days kGivenUpLife{14};

const Reservation& last_reservation(const mesos::Resource& resource) {
  return resource.reservations().empty() ? resource.reservation() : *resource.reservations().rbegin();
}

bool has_own_labels(const Reservation& reservation) {
  return std::ranges::any_of(reservation.labels().labels(), [](const mesos::Label& label) {
    return !label.key().starts_with(kProxyLabelPrefix);
  });
}

void append_to_key(std::string& key, std::string_view part) {
  key.append(std::to_string(part.size())).append(1, ':').append(part);
}

// The same for all resources of one reservation, whatever their names and amounts.
std::string reservation_key(const mesos::Resource& resource) {
  const Reservation& reservation = last_reservation(resource);
  std::string key;
  append_to_key(key, owner_of(resource));
  append_to_key(key, reservation.principal());
  for (const auto& [name, value] : sorted_labels(reservation.labels())) {
    append_to_key(key, name);
    append_to_key(key, value);
  }
  return key;
}

std::string holding_key(const mesos::Resource& resource) {
  std::string key = reservation_key(resource);
  if (!is_volume(resource)) return key;
  append_to_key(key += kVolumeMark, resource.disk().persistence().id());
  append_to_key(key, resource.disk().persistence().principal());
  return key;
}

OwnersRecord::Holding holding_of(const mesos::Resource& resource) {
  OwnersRecord::Holding holding;
  normalize(*holding.mutable_resource() = resource);
  holding.mutable_resource()->clear_allocation_info();
  return holding;
}

// The claimed resources of an ACCEPT, in the order of its operations.
struct ClaimStep {
  const mesos::Resource* resource;
  bool given_up;
};

std::vector<ClaimStep> claim_steps(const mesos::Call::Accept& accept) {
  std::vector<ClaimStep> steps;
  const auto add = [&](const Resources& resources, bool given_up = false) {
    for (const mesos::Resource& resource : resources) {
      if (is_claimed(resource)) steps.push_back({&resource, given_up});
    }
  };
  const auto add_tasks = [&](const auto& tasks) {
    for (const mesos::TaskInfo& task : tasks) {
      add(task.resources());
      if (task.has_executor()) add(task.executor().resources());
    }
  };
  for (const mesos::Offer::Operation& operation : accept.operations()) {
    using Operation = mesos::Offer::Operation;
    const Operation::Type type = operation.type();
    if (type == Operation::LAUNCH) add_tasks(operation.launch().task_infos());
    if (type == Operation::LAUNCH_GROUP) {
      add(operation.launch_group().executor().resources());
      add_tasks(operation.launch_group().task_group().tasks());
    }
    if (type == Operation::RESERVE) add(operation.reserve().resources());
    if (type == Operation::CREATE) add(operation.create().volumes());
    if (type == Operation::UNRESERVE) add(operation.unreserve().resources(), true);
    if (type == Operation::DESTROY) add(operation.destroy().volumes(), true);
  }
  return steps;
}

}  // namespace

bool is_claimed(const mesos::Resource& resource) {
  return is_volume(resource) || (resource.has_reservation() && has_own_labels(resource.reservation())) ||
         std::ranges::any_of(resource.reservations(), has_own_labels);
}

std::string_view principal_of_claim(const mesos::Resource& resource) {
  const auto& persistence = resource.disk().persistence();
  if (persistence.has_principal()) return persistence.principal();
  const Reservation& reservation = last_reservation(resource);
  return has_own_labels(reservation) ? reservation.principal() : std::string_view();
}

void Owners::restore(Archive& archive, const Archived& archived) {
  read_archived<OwnersRecord>(archived, kOwnersKeys, [&](std::string_view id, const OwnersRecord& record) {
    OnAgent& entry = agents_[std::string(id)];
    entry.agent = record.agent();
    for (const auto& holding : record.holdings()) entry.holdings[holding_key(holding.resource())] = holding;
  });
  archive_ = &archive;
}

Owners::OnAgent& Owners::entry_for(const mesos::Offer& offer) {
  const auto [found, added] = agents_.try_emplace(offer.agent_id().value());
  if (mesos::AgentInfo& agent = found->second.agent; added) {
    agent.mutable_id()->set_value(found->first);
    agent.set_hostname(offer.hostname());
    *agent.mutable_attributes() = offer.attributes();
    if (offer.has_domain()) *agent.mutable_domain() = offer.domain();
  }
  return found->second;
}

// Erases an entry that has become empty.
void Owners::store(OnAgent& entry, Time now) {
  entry.changed = now;
  const std::string id = entry.agent.id().value();
  std::erase_if(entry.holdings, [&](const auto& held) {
    return held.second.has_given_up_at() && held.second.given_up_at() < epoch_seconds(now - kGivenUpLife);
  });
  if (entry.holdings.empty()) {
    agents_.erase(id);
    return archive_ ? archive_->erase(std::string(kOwnersKeys) + id) : void();
  }
  OwnersRecord record;
  *record.mutable_agent() = entry.agent;
  for (const auto& [key, holding] : entry.holdings) *record.add_holdings() = holding;
  if (archive_) archive_->put(std::string(kOwnersKeys) + id, record.SerializeAsString());
}

void Owners::note_offer(const mesos::Offer& offer, Time now) {
  OnAgent* changed = nullptr;
  for (const mesos::Resource& resource : offer.resources()) {
    if (!is_claimed(resource)) continue;
    const std::string key = holding_key(resource);
    OnAgent* entry = find_in(agents_, offer.agent_id().value());
    OwnersRecord::Holding* holding = entry ? find_in(entry->holdings, key) : nullptr;
    if (holding && holding->has_given_up_at()) {
      holding->clear_given_up_at();
      changed = entry;
    } else if (!holding && is_volume(resource)) {
      changed = &entry_for(offer);
      changed->holdings[key] = holding_of(resource);
    }
  }
  if (changed) store(*changed, now);
}

void Owners::note_accept(const mesos::Call::Accept& accept, const std::string& offer, const std::string& role,
                         const std::string& principal, Time now) {
  const std::vector<ClaimStep> steps = claim_steps(accept);
  if (steps.empty()) return;
  mesos::Offer parsed;
  parsed.ParsePartialFromString(offer);
  OnAgent& entry = entry_for(parsed);
  bool changed = entry.holdings.empty();
  for (const auto& [resource, given_up] : steps) {
    const std::string key = holding_key(*resource);
    if (given_up) {
      OwnersRecord::Holding* holding = find_in(entry.holdings, key);
      if (holding) holding->set_given_up_at(epoch_seconds(now));
      changed = changed || holding != nullptr;
      continue;
    }
    // The master refuses to make it in another's name, or to make a volume twice.
    const std::string_view maker = principal_of_claim(*resource);
    if (!principal.empty() && !maker.empty() && maker != principal) continue;
    OwnersRecord::Holding& holding = entry.holdings[key];
    if (holding.has_given_up_at()) {  // it is used after all, or made anew
      holding.clear_given_up_at();
      if (is_volume(*resource)) holding.clear_asked_roles();
      changed = true;
    }
    if (is_volume(*resource) ? !holding.asked_roles().empty()
                             : std::ranges::count(holding.asked_roles(), role) > 0) {
      continue;
    }
    if (!holding.has_resource()) holding = holding_of(*resource);
    holding.add_asked_roles(role);
    changed = true;
  }
  if (changed) store(entry, now);
}

void Owners::note_totals(const std::string& agent_id, const Resources& totals, Time now) {
  OnAgent* entry = find_in(agents_, agent_id);
  if (!entry || now < entry->changed + kOperationDelay) return;
  std::set<std::string> present;
  for (const mesos::Resource& resource : totals) {
    if (is_claimed(resource)) present.insert({holding_key(resource), reservation_key(resource)});
  }
  if (std::erase_if(entry->holdings, [&](const auto& held) { return !present.contains(held.first); }) > 0)
    store(*entry, entry->changed);
}

const google::protobuf::RepeatedPtrField<std::string>* Owners::asked_roles(
    std::string_view agent_id, const mesos::Resource& resource) const {
  const OnAgent* entry = find_in(agents_, agent_id);
  if (!entry) return nullptr;
  for (const std::string& key : {holding_key(resource), reservation_key(resource)}) {
    const auto found = entry->holdings.find(key);
    if (found != entry->holdings.end() && !found->second.asked_roles().empty())
      return &found->second.asked_roles();
  }
  return nullptr;
}

bool Owners::has_volume_on(std::string_view agent_id, const mesos::Resource& reserved,
                           const std::string& role) const {
  const OnAgent* entry = find_in(agents_, agent_id);
  if (!entry) return false;
  const std::string volumes = reservation_key(reserved) + kVolumeMark;
  for (auto held = entry->holdings.lower_bound(volumes);
       held != entry->holdings.end() && held->first.starts_with(volumes); ++held) {
    if (std::ranges::count(held->second.asked_roles(), role) > 0) return true;
  }
  return false;
}

}  // namespace mpp
