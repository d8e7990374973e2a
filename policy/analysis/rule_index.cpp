#include "policy/analysis/rule_index.h"

#include <algorithm>
#include <bitset>
#include <cctype>
#include <set>

#include "policy/analysis/keys.h"

namespace mpp {
namespace {

constexpr std::size_t kLongestAffix = 128;  // the bits of an address
const std::string kAlwaysTried;

template <typename T, typename Covers>
bool list_covers(const std::vector<T>& wide, const std::vector<T>& narrow, Covers covers) {
  const auto is_covered = [&](const T& one) {
    // A long list is most often compared with a copy of itself.
    const auto place = static_cast<std::size_t>(&one - narrow.data());
    if (place < wide.size() && covers(wide[place], one)) return true;
    return std::ranges::any_of(wide, [&](const T& other) { return covers(other, one); });
  };
  return wide.empty() || (!narrow.empty() && std::ranges::all_of(narrow, is_covered));
}

bool patterns_cover(const Patterns& wide, const Patterns& narrow) {
  return list_covers(wide, narrow, [](const Pattern& a, const Pattern& b) { return a.covers(b); });
}

std::string bits_of(const Network& network) {
  std::string bits;
  for (const std::uint8_t byte : network.base) bits += std::bitset<8>(byte).to_string();
  return bits.substr(0, static_cast<std::size_t>(network.bits));
}

std::string prefix_key(const std::string& key, std::string_view start) {
  return key + '<' + std::string(start.substr(0, kLongestAffix));
}

std::string suffix_key(const std::string& key, std::string_view end) {
  return key + '>' + std::string(end.substr(end.size() - std::min(end.size(), kLongestAffix)));
}

// The index key: the text that every value which matches the pattern starts with, or ends with.
std::string index_key(const std::string& key, const Pattern& pattern) {
  const std::string_view text = pattern.text();
  if (pattern.is_regex()) {
    const auto* special =
        std::ranges::find_if(text, [](unsigned char c) { return !std::isalnum(c) && c != '-' && c != '_'; });
    std::string_view start(text.begin(), special);
    const bool last_is_optional = text.find_first_of("*?{") == start.size() && !start.empty();
    start.remove_suffix(last_is_optional ? 1 : 0);
    return start.empty() || text.find('|') != std::string_view::npos ? kAlwaysTried : prefix_key(key, start);
  }
  const std::string_view start = text.substr(0, text.find_first_of("*?\\"));
  const std::string_view end = text.substr(text.find_last_of("*?\\") + 1);
  if (start.empty() && end.empty()) return kAlwaysTried;
  return start.size() >= end.size() ? prefix_key(key, start) : suffix_key(key, end);
}

std::set<std::string> index_keys(const Match& match, const MatchKey& given) {
  std::set<std::string> slots;
  if (given.patterns) {
    for (const Pattern& pattern : *given.patterns) slots.insert(index_key(given.name, pattern));
  } else {
    for (const Network& network : match.source) slots.insert(prefix_key(given.name, bits_of(network)));
  }
  return slots;
}

}  // namespace

bool match_covers(const Match& wide, const Match& narrow) {
  for (const PatternKey& key : kPatternKeys) {
    const Patterns& patterns = wide.*key.patterns;
    if (key.patterns == &Match::rule) continue;
    if (!key.may_be_absent && std::ranges::any_of(patterns, &Pattern::matches_everything)) continue;
    if (!patterns_cover(patterns, narrow.*key.patterns)) return false;
  }
  const auto label_covered = [&](const auto& label) {
    return std::ranges::any_of(narrow.labels, [&](const auto& other) {
      return other.first == label.first && patterns_cover(label.second, other.second);
    });
  };
  return std::ranges::all_of(wide.labels, label_covered) &&
         list_covers(wide.source, narrow.source,
                     [](const Network& a, const Network& b) { return a.contains(b); });
}

RuleIndex::RuleIndex(const Policy& policy) : policy_(policy) {
  for (const Rule& rule : policy.rules) {
    if (rule.audit) continue;
    // Index it by the key of `match` that the fewest rules share, as many rules may name one principal.
    std::set<std::string> best = {kAlwaysTried};
    std::size_t fewest = SIZE_MAX;
    for (const MatchKey& given : keys_of(rule.match)) {
      std::set<std::string> slots = index_keys(rule.match, given);
      std::size_t others = 0;
      for (const std::string& slot : slots) others += by_index_key_[slot].size();
      if (others >= fewest || slots.contains(kAlwaysTried)) continue;
      fewest = others;
      best = std::move(slots);
    }
    for (const std::string& slot : best) by_index_key_[slot].push_back(&rule);
  }
}

const Rule& RuleIndex::covering(const Match& match) const {
  const Rule* first = nullptr;
  const auto search = [&](const std::string& slot) {
    const auto found = by_index_key_.find(slot);
    if (found == by_index_key_.end()) return;
    for (const Rule* rule : found->second) {
      if (first && rule >= first) return;
      if (match_covers(rule->match, match)) first = rule;
    }
  };
  search(kAlwaysTried);
  // A rule that covers a list of patterns covers its first, so only that one is looked up.
  for (const MatchKey& given : keys_of(match)) {
    const std::string text = given.patterns ? given.patterns->front().text() : bits_of(match.source.front());
    for (std::size_t size = 0; size <= std::min(text.size(), kLongestAffix); ++size) {
      search(prefix_key(given.name, std::string_view(text).substr(0, size)));
      if (given.patterns) search(suffix_key(given.name, std::string_view(text).substr(text.size() - size)));
    }
  }
  return first ? *first : policy_.unmatched;
}

std::vector<const Rule*> RuleIndex::shadowing(const Rule& rule) const {
  const auto earlier_cover = [&](const Match& match) {
    const Rule& first = covering(match);
    return &first != &policy_.unmatched && &first < &rule ? &first : nullptr;
  };
  if (const Rule* whole = earlier_cover(rule.match)) return {whole};
  // Each entry of a list may be taken by another rule.
  for (const PatternKey& key : kPatternKeys) {
    if ((rule.match.*key.patterns).size() < 2) continue;
    std::set<const Rule*> covering_rules;
    Match part = rule.match;
    for (const Pattern& pattern : rule.match.*key.patterns) {
      part.*key.patterns = {pattern};
      if (!*covering_rules.insert(earlier_cover(part)).first) break;
    }
    if (!covering_rules.contains(nullptr)) return {covering_rules.begin(), covering_rules.end()};
  }
  return {};
}

}  // namespace mpp
