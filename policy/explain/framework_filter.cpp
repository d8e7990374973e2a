#include <re2/re2.h>

#include <algorithm>
#include <deque>

#include "policy/explain/roster.h"
#include "policy/mesos/roles.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

std::vector<std::string_view> searched_texts(const RosterEntry& entry, const Placement& placement,
                                             const std::vector<std::string>& asked_roles) {
  const mesos::FrameworkInfo& info = *entry.info;
  std::vector<std::string_view> texts{info.name(), entry.id, name_of(entry.state), info.user(),
                                      info.principal()};
  texts.insert(texts.end(), asked_roles.begin(), asked_roles.end());
  if (entry.record) texts.emplace_back(entry.record->peer().principal());
  if (placement.rule) texts.emplace_back(placement.rule->name);
  if (!placement.terms) return texts;
  for (const auto& [asked, role] : placement.terms->roles) {
    texts.emplace_back(role.real);
    for (const EntryInForce& own : role.entries) texts.emplace_back(own.entry->name);
    for (const RoleTerms& trial : role.trials) texts.emplace_back(trial.audited->name);
  }
  return texts;
}

}  // namespace

void keep_found(std::vector<RosterEntry>& entries, std::string_view filter, const Governor& governor) {
  constexpr std::size_t kMostWords = 16;  // each is one more look at every framework
  static const RE2 kAnySpaces(R"([\s\pZ]+)");
  std::string spaced(filter);
  RE2::GlobalReplace(&spaced, kAnySpaces, " ");
  RE2::Options options(RE2::Quiet);  // a text that is not UTF-8 finds nothing
  options.set_case_sensitive(false);
  options.set_literal(true);
  std::deque<RE2> wanted;
  for (const std::string_view word : words::split(spaced, ' ')) {
    if (!word.empty() && wanted.size() < kMostWords) wanted.emplace_back(std::string(word), options);
  }
  if (wanted.empty()) return;
  std::erase_if(entries, [&](const RosterEntry& entry) {
    const std::vector<std::string> asked_roles = roles_of(*entry.info);
    const auto texts = searched_texts(entry, placement_of(entry, governor), asked_roles);
    return !std::ranges::all_of(wanted, [&](const RE2& word) {
      return std::ranges::any_of(texts, [&](auto text) {
        return RE2::PartialMatch({text.data(), text.size()}, word);
      });
    });
  });
}

}  // namespace mpp
