#include "policy/engine/launches/checks.h"

#include <algorithm>
#include <array>
#include <optional>

#include "policy/engine/launches/check.h"

namespace mpp {

// NOLINTBEGIN(readability-redundant-declaration): only a unity build has seen them already
extern const LaunchCheck kReadableCheck, kPrivilegedCheck, kRootCheck, kHostNetworkCheck, kHostPathsCheck,
    kImagesCheck, kDeniedImagesCheck, kLabelsCheck, kSizeCheck;
// NOLINTEND(readability-redundant-declaration)

namespace {

constexpr std::array kLaunchChecks = {&kReadableCheck,     &kPrivilegedCheck, &kRootCheck,
                                      &kHostNetworkCheck,  &kHostPathsCheck,  &kImagesCheck,
                                      &kDeniedImagesCheck, &kSizeCheck,       &kLabelsCheck};

}  // namespace

bool is_exempt(const EntryInForce& in_force, const Launch& launch) {
  return !launch.tasks.empty() && std::ranges::all_of(launch.tasks, [&](const mesos::TaskInfo* task) {
    return std::ranges::any_of(in_force.exceptions,
                               [&](const Exception* one) { return any_matches(one->task, task->name()); });
  });
}

std::vector<FailedCheck> failed_checks(std::span<const EntryInForce> entries, const Launch& launch) {
  std::vector<FailedCheck> failures;
  std::optional<LaunchFacts> facts;
  for (const EntryInForce& in_force : entries) {
    const Entry& entry = *in_force.entry;
    if (is_exempt(in_force, launch)) continue;
    for (const LaunchCheck* check : kLaunchChecks) {
      if (!check->is_set_in(entry)) continue;
      if (!facts) facts = read_facts(entries, launch);
      Offences offences;
      check->run(entry, *facts, offences);
      if (!offences.empty()) failures.push_back({&entry, check->reason, check->key, offences.text()});
    }
  }
  return failures;
}

std::vector<Decision> check_launch(std::span<const EntryInForce> entries, const Launch& launch) {
  std::vector<Decision> refusals;
  for (const auto& [entry, reason, key, text] : failed_checks(entries, launch))
    refusals.push_back({.reason = reason, .entry = entry, .text = (key + ": ").append(text)});
  return refusals;
}

std::vector<std::pair<Reason, std::string>> describe_checks(const Entry& entry) {
  constexpr std::string_view kForbids = "forbids ";
  std::vector<std::pair<Reason, std::string>> phrases;
  for (const LaunchCheck* check : kLaunchChecks) {
    if (!check->describe || !check->is_set_in(entry)) continue;
    std::string phrase = check->describe(entry);
    if (!phrases.empty() && phrases.back().second.starts_with(kForbids) && phrase.starts_with(kForbids)) {
      phrases.back().second.append(", ").append(phrase, kForbids.size());
    } else {
      phrases.emplace_back(check->reason, std::move(phrase));
    }
  }
  return phrases;
}

bool governs_launches(const Entry& entry) {
  return entry.container || !entry.tasks.set_labels.empty() || !entry.tasks.set_env.empty() ||
         std::ranges::any_of(kLaunchChecks,
                             [&](const LaunchCheck* check) { return check->is_set_in(entry); });
}

}  // namespace mpp
