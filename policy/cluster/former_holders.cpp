#include "policy/cluster/former_holders.h"

#include <set>

#include "policy/archived_messages.h"

namespace mpp {
namespace {

constexpr const char* kFormerHolderKeys = "former_holder/";

// Mesos allows no slash in a framework's id.
std::string former_holder_key(const Usage::HolderKey& key) {
  return kFormerHolderKeys + key.first + '/' + key.second;
}

}  // namespace

void FormerHolders::restore(const Archived& archived) {
  read_archived<FrameworkRecord>(archived, kFormerHolderKeys,
                                 [&](std::string_view name, FrameworkRecord record) {
                                   const std::size_t slash = name.find('/');
                                   const Usage::HolderKey key(name.substr(0, slash), name.substr(slash + 1));
                                   all_[key].record = std::move(record);
                                   all_[key].holder = usage_.hold(key.first, key.second);
                                 });
}

void FormerHolders::note_leaving(const FrameworkRecord& record, const std::string& asked,
                                 const std::string& real) {
  const Usage::HolderKey key(record.asked().framework_info().id().value(), real);
  const Usage::Holder* holder = find_in(usage_.holders(), key);
  if (!holder || (holder->shares.empty() && !usage_.has_reservation(*holder))) return;
  Former& former = all_[key] = {record, usage_.hold(key.first, real)};
  (*former.record.mutable_former_roles())[real] = asked;
  archive_.put(former_holder_key(key), former.record.SerializeAsString());
}

const FrameworkRecord* FormerHolders::record(const std::string& framework, const std::string& real) const {
  const Former* former = find_in(all_, Usage::HolderKey(framework, real));
  return former ? &former->record : nullptr;
}

void FormerHolders::prune() {
  // Keep one record for each role, principal and rule, however often a framework is installed anew.
  std::set<std::pair<Reserver, std::string>> kept;
  for (auto entry = all_.end(); entry != all_.begin();) {
    const Usage::Holder& holder = *(--entry)->second.holder;
    const bool keeps_reservation =
        usage_.has_reservation(holder) &&
        kept.emplace(Reserver{holder.role, holder.charges.principal}, holder.charges.rule).second;
    if (keeps_reservation || !holder.shares.empty()) continue;
    archive_.erase(former_holder_key(entry->first));
    entry = all_.erase(entry);
  }
}

}  // namespace mpp
