#include "policy/analysis/keys.h"

#include "policy/cluster/charges.h"
#include "policy/engine/launches/checks.h"
#include "policy/text/durations.h"

namespace mpp {
namespace {

std::string in_seconds(Duration duration) { return milli_text(to_milli(to_seconds(duration))) + " s"; }

std::string names_of(const Settings& settings) {
  return words::some_of(settings, 8, &Settings::value_type::first);
}

// As in "principal 'ann' or 'bo' and task 'backup-*'".
std::string exception_text(const Exception& exception) {
  std::vector<MatchKey> keys = keys_of(exception.match);
  if (!exception.task.empty()) keys.push_back({"task", &exception.task});
  const auto text_of = [&](const MatchKey& key) {
    const auto values = key.patterns ? words::texts(*key.patterns, &Pattern::text)
                                     : words::texts(exception.match.source, &Network::text);
    return key.name + ' ' + words::join(values, " or ", words::quote);
  };
  return keys.empty() ? "everybody" : words::join(keys, " and ", text_of);
}

}  // namespace

std::vector<Key> keys_of(const Entry& entry) {
  using enum Key::Trait;
  static const Rule kNoRule;
  const Rule& rule = entry.is_guard ? kNoRule : static_cast<const Rule&>(entry);
  const ContainerRule& container = entry.container ? *entry.container : ContainerRule::default_instance();
  const TaskRule& tasks = entry.tasks;
  const OfferRule& offers = entry.offers;
  std::vector<Key> keys;
  const auto add = [&](std::string name, int traits, std::string effect = "") {
    keys.push_back({std::move(name), traits, std::move(effect)});
  };

  if (!rule.role.all.empty() || !rule.role.by_role.empty()) add("role", kRestricts);
  if (!rule.reveal.empty()) add("reveal", kUnaudited);
  for (const Constraint& constraint : entry.constraints)
    add("constraints", kRestricts, "offers only agents with " + constraint.text);
  if (entry.container) add("container", kRestricts);
  for (auto& [section, effect] : describe_checks(entry))
    add(std::string(name_of(section)), kRestricts, std::move(effect));
  if (container.has_user()) add("container.user", kNone, "runs root's tasks as " + container.user());
  for (const auto& [registry, mirror] :
       std::map<std::string, std::string>(container.mirrors().begin(), container.mirrors().end()))
    add("container.mirrors", kNone, ("replaces " + registry).append(" by ").append(mirror));
  if (tasks.max_run_time)
    add("tasks.max_run_time", kRestricts, "ends a task after " + duration_text(*tasks.max_run_time));
  if (!tasks.set_labels.empty())
    add("tasks.set_labels", kNone, "sets the labels " + names_of(tasks.set_labels));
  if (!tasks.set_env.empty()) add("tasks.set_env", kNone, "sets the variables " + names_of(tasks.set_env));
  for (const Limit& limit : entry.limits)
    add("limits", kRestricts, "limits " + std::string(name_of(limit.scope)) + " to " + limit.text());
  if (offers.hold_at_most)
    add("offers.hold_at_most", kUnaudited,
        "rescinds an unanswered offer after " + in_seconds(*offers.hold_at_most));
  if (offers.min_refuse)
    add("offers.min_refuse", kUnaudited, "makes a decline last at least " + in_seconds(*offers.min_refuse));
  if (const auto& rate = entry.calls_per_second)
    add("calls_per_second", kUnaudited, "passes on " + milli_text(to_milli(*rate)) + " calls a second");
  if (container.has_containerizer()) {
    const std::string name = words::lower(mesos::ContainerInfo::Type_Name(container.containerizer()));
    add("container.containerizer", kNone, "runs tasks under the " + name + " containerizer");
  }
  if (container.has_image())
    add("container.image", kNone, "gives tasks with no image " + words::quote(container.image()));
  if (!offers.resources.empty())
    add("offers.resources", kRestricts, "shows only " + words::join(offers.resources));
  if (offers.totals) add("offers.totals", kUnaudited);
  if (offers.whole_agent) add("offers.whole_agent", kNone, "takes whole agents");
  if (offers.first_pick) add("offers.first_pick", kUnaudited, "has the first pick of its agents");
  for (const PoolUse& use : rule.pools)
    add("pools", use.per_task > 0 ? kUnaudited | kRestricts : kUnaudited,
        "draws on pool " + words::quote(use.pool));
  return keys;
}

std::vector<std::string> effects_of(const Entry& entry) {
  std::vector<std::string> effects = words::texts(keys_of(entry), &Key::effect);
  std::erase(effects, "");
  if (!entry.is_guard) return effects;
  for (const Exception& exception : static_cast<const Guard&>(entry).except)
    effects.push_back("makes an exception for " + exception_text(exception));
  return effects;
}

std::vector<MatchKey> keys_of(const Match& match) {
  std::vector<MatchKey> keys;
  for (const PatternKey& key : kPatternKeys) {
    if (!(match.*key.patterns).empty()) keys.push_back({key.name, &(match.*key.patterns)});
    if (key.patterns != &Match::rule) continue;  // the two other keys come next, as in `why_not`
    for (const auto& [label, values] : match.labels)
      keys.push_back({"label " + words::quote(label), &values});
    if (!match.source.empty()) keys.push_back({"source", nullptr});
  }
  return keys;
}

std::vector<PlacedMatch> matches_of(const Policy& policy) {
  std::vector<PlacedMatch> all;
  for (const Entry* entry : entries_of(policy)) all.push_back({entry->match, entry->place, title_of(*entry)});
  for (const Guard& guard : policy.guards) {
    for (const Exception& one : guard.except)
      all.push_back({one.match, one.place, "an exception of " + title_of(guard)});
  }
  return all;
}

}  // namespace mpp
