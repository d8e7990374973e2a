// `tasks.require_labels`.

#include "policy/engine/launches/check.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

bool requires_labels(const Entry& entry) { return !entry.tasks.require_labels.empty(); }

std::string describe_labels(const Entry& entry) {
  const auto key_of_label = [](const auto& label) { return label.first; };
  return "requires the labels " + words::some_of(words::texts(entry.tasks.require_labels, key_of_label));
}

// Objects to each value of the key that no pattern matches. Returns whether there is the key at all.
bool check_label_values(const mesos::Labels& labels, const std::string& key, const Patterns& patterns,
                        Offences& offences) {
  bool found = false;
  for (const mesos::Label& label : labels.labels()) {
    if (label.key() != key) continue;
    found = true;
    if (any_matches(patterns, label.value())) continue;
    const auto quoted = [](const Pattern& pattern) { return words::quote(pattern.text()); };
    offences.add("label " + words::quote(key) + " is " + words::quote(label.value()) + ", not " +
                 words::join(patterns, " or ", quoted));
  }
  return found;
}

void check_labels(const Entry& entry, const LaunchFacts& facts, Offences& offences) {
  for (const auto& [key, patterns] : entry.tasks.require_labels) {
    const bool in_group =
        facts.group_labels && check_label_values(*facts.group_labels, key, patterns, offences);
    for (const PartFacts& part : facts.parts) {
      if (!part.is_task || check_label_values(*part.labels, key, patterns, offences) || in_group) continue;
      offences.add(part, "label " + words::quote(key) + " is missing");
    }
  }
}

}  // namespace

extern constexpr LaunchCheck kLabelsCheck = {"require_labels", Reason::kTasks, requires_labels,
                                             describe_labels, check_labels};

}  // namespace mpp
