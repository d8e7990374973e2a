#include "policy/explain/explain.h"

#include <algorithm>
#include <set>

#include "policy/explain/clipped.h"
#include "policy/explain/parts.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// How a question names a framework. Only those that it names in the first of these ways are explained.
enum class Naming { kById, kByName, kByOwner, kNotAtAll };

Naming naming_of(const RosterEntry& entry, const Peer* user, std::string_view wanted) {
  if (user != nullptr && (!entry.record || !is_own(*entry.record, *user))) return Naming::kNotAtAll;
  if (wanted.empty() ? user != nullptr : entry.id == wanted) return Naming::kById;
  if (clipped(entry.info->name()) == wanted) return Naming::kByName;
  if (user != nullptr || wanted.empty()) return Naming::kNotAtAll;
  const Peer& peer = entry.record != nullptr ? entry.record->peer() : Peer::default_instance();
  const std::string* principal = Applicant{*entry.info, peer}.principal();
  const bool owns = (principal != nullptr && *principal == wanted) || entry.info->user() == wanted ||
                    peer.source() == wanted;
  return owns ? Naming::kByOwner : Naming::kNotAtAll;
}

}  // namespace

Job explain(const Evidence& evidence, const Peer* user, std::string_view wanted, report::Explanations& out) {
  constexpr int kMaxExplanations = 3;  // each is a pass over all agents
  constexpr int kMostOthers = 20;
  std::vector<RosterEntry> entries = roster(evidence.governor, evidence.recent, evidence.now);
  Naming best = Naming::kByOwner;
  for (const RosterEntry& entry : entries) best = std::min(best, naming_of(entry, user, wanted));
  std::erase_if(entries, [&](const RosterEntry& entry) { return naming_of(entry, user, wanted) != best; });
  std::sort(entries.begin(), entries.end());
  out.set_time(epoch_seconds(evidence.now));
  out.set_matches(static_cast<int>(entries.size()));
  std::vector<Job> rest;  // `entries` do not outlast a pause
  for (const RosterEntry& entry : entries) {
    if (out.explanations_size() < kMaxExplanations) {
      rest.push_back(
          explain_framework({evidence, user, *out.add_explanations(), std::string(entry.id)}, entry));
    } else if (out.others_size() < kMostOthers) {
      report::Framework& other = *out.add_others();
      other.set_id(clipped(entry.id));
      other.set_name(clipped(entry.info->name()));
      other.set_state(std::string(name_of(entry.state)));
    }
  }
  for (Job& job : rest) co_yield std::move(job);
}

std::string no_such_framework(const Evidence& evidence, std::string_view wanted) {
  std::set<std::string> names;
  for (const RosterEntry& entry : roster(evidence.governor, evidence.recent, evidence.now)) {
    names.insert(clipped(entry.info->name()));
  }
  const std::string text = "no framework has the id, name, principal or user " + words::quote(wanted);
  if (names.empty()) return text + ": none has subscribed";
  const std::vector<std::string> known(names.begin(), names.end());
  if (std::string hint = did_you_mean(wanted, known); !hint.empty()) return text + hint;

  constexpr std::size_t kListed = 10;
  const auto listed = std::span(known).first(std::min(kListed, known.size()));
  return text + "; the proxy knows " + words::join(listed, ", ", words::quote) +
         (known.size() > kListed ? " and more" : "");
}

}  // namespace mpp
