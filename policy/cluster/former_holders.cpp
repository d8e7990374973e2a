#include "policy/cluster/former_holders.h"

#include <set>

#include "policy/archived_messages.h"

namespace mpp {
namespace {

constexpr const char* kFormerHolderKeys = "former_holder/";

}  // namespace

void FormerHolders::restore(const Archived& archived) {
  const auto take = [&](std::string_view name, FrameworkRecord record) {
    const Usage::HolderKey key = split_key(name);
    all_[key] = {std::move(record), usage_.hold(key.first, key.second)};
  };
  read_archived<FrameworkRecord>(archived, kFormerHolderKeys, take);
}

void FormerHolders::note_leaving(const FrameworkRecord& record, const std::string& asked,
                                 const std::string& real) {
  const Usage::HolderKey key(record.asked().framework_info().id().value(), real);
  const Usage::Holder* holder = find_in(usage_.holders(), key);
  if (!holder || (holder->shares.empty() && !usage_.has_reservation(*holder))) return;
  Former& former = all_[key] = {record, usage_.hold(key.first, real)};
  (*former.record.mutable_former_roles())[real] = asked;
  archive_.put(archive_key(kFormerHolderKeys, {key.first, real}), former.record.SerializeAsString());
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
    archive_.erase(archive_key(kFormerHolderKeys, {holder.framework, holder.role}));
    entry = all_.erase(entry);
  }
}

}  // namespace mpp
