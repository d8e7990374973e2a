#include "policy/explain/framework_filter.h"

#include <re2/re2.h>

#include <algorithm>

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

FrameworkFilter::FrameworkFilter(std::string_view text) {
  constexpr std::size_t kMostWords = 16;  // each is one more look at every framework
  static const RE2 kAnySpaces(R"([\s\pZ]+)");
  std::string spaced(text);
  RE2::GlobalReplace(&spaced, kAnySpaces, " ");
  RE2::Options options(RE2::Quiet);  // a text that is not UTF-8 finds nothing
  options.set_case_sensitive(false);
  options.set_literal(true);
  for (const std::string_view word : words::split(spaced, ' ')) {
    if (!word.empty() && words_.size() < kMostWords)
      words_.push_back(std::make_unique<const RE2>(std::string(word), options));
  }
}

FrameworkFilter::~FrameworkFilter() = default;

bool FrameworkFilter::finds(const RosterEntry& entry, const Governor& governor) const {
  if (words_.empty()) return true;
  const Placement placement = placement_of(entry, governor);
  const std::vector<std::string> asked_roles = roles_of(*entry.info);
  const std::vector<std::string_view> texts = searched_texts(entry, placement, asked_roles);
  return std::ranges::all_of(words_, [&](const auto& word) {
    return std::ranges::any_of(texts, [&](std::string_view text) {
      return RE2::PartialMatch({text.data(), text.size()}, *word);
    });
  });
}

}  // namespace mpp
