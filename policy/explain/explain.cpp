#include "policy/explain/explain.h"

#include <algorithm>
#include <set>

#include "policy/explain/clipped.h"
#include "policy/explain/parts.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

bool is_id_of(const RosterEntry& entry, std::string_view wanted) {
  return !entry.id.empty() && entry.id == wanted;
}

bool is_name_of(const RosterEntry& entry, std::string_view wanted) {
  return clipped(entry.info->name()) == wanted;
}

bool is_owner_of(const RosterEntry& entry, std::string_view wanted) {
  const Peer& peer = entry.record != nullptr ? entry.record->peer() : Peer::default_instance();
  const std::string* principal = Applicant{*entry.info, peer}.principal();
  return !wanted.empty() && ((principal != nullptr && *principal == wanted) || entry.info->user() == wanted ||
                             peer.source() == wanted);
}

// Keeps those that fit in the first way in which any does.
void narrow(std::vector<RosterEntry>& entries, std::string_view wanted,
            std::initializer_list<bool (*)(const RosterEntry&, std::string_view)> ways) {
  for (const auto way : ways) {
    const auto fits = [&](const RosterEntry& entry) { return way(entry, wanted); };
    if (std::ranges::none_of(entries, fits)) continue;
    std::erase_if(entries, std::not_fn(fits));
    return;
  }
  entries.clear();
}

}  // namespace

Job explain(const Evidence& evidence, const Peer* user, std::string_view wanted, report::Explanations& out) {
  constexpr int kMostOthers = 20;
  std::vector<RosterEntry> entries = roster(evidence.governor, evidence.recent, evidence.now);
  if (user == nullptr) {
    narrow(entries, wanted, {is_id_of, is_name_of, is_owner_of});
  } else {
    std::erase_if(entries,
                  [&](const RosterEntry& entry) { return !entry.record || !is_own(*entry.record, *user); });
    if (!wanted.empty()) narrow(entries, wanted, {is_id_of, is_name_of});
  }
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
