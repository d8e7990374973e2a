#include "policy/explain/guard_effects.h"

#include "policy/cluster/charges.h"
#include "policy/engine/launches/checks.h"
#include "policy/explain/exception_text.h"
#include "policy/text/durations.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

using Phrases = std::vector<std::string>;

// The keys of a list of pairs, in its order.
std::string keys_text(const auto& pairs) {
  Phrases keys;
  for (const auto& pair : pairs) keys.push_back(pair.first);
  return words::some_of(keys);
}

std::string in_seconds(Duration duration) { return milli_text(to_milli(to_seconds(duration))) + " s"; }

void add_container_effects(const ContainerRule& rule, Phrases& effects) {
  if (rule.has_user()) effects.push_back("runs root's tasks as " + rule.user());
  for (const auto& [registry, mirror] :
       std::map<std::string, std::string>(rule.mirrors().begin(), rule.mirrors().end())) {
    effects.push_back(std::string("replaces ").append(registry).append(" by ").append(mirror));
  }
}

void add_task_effects(const TaskRule& rule, Phrases& effects) {
  if (rule.max_run_time) effects.push_back("ends a task after " + duration_text(*rule.max_run_time));
  if (!rule.set_labels.empty()) effects.push_back("sets the labels " + keys_text(rule.set_labels));
  if (!rule.set_env.empty()) effects.push_back("sets the variables " + keys_text(rule.set_env));
}

void add_rule_effects(const Rule& rule, Phrases& effects) {
  if (rule.container && rule.container->has_containerizer()) {
    effects.push_back("runs tasks under the " +
                      words::lower(mesos::ContainerInfo::Type_Name(rule.container->containerizer())) +
                      " containerizer");
  }
  if (rule.container && rule.container->has_image())
    effects.push_back("gives tasks with no image " + words::quote(rule.container->image()));
  if (!rule.offers.resources.empty()) effects.push_back("shows only " + words::join(rule.offers.resources));
  if (rule.offers.whole_agent) effects.emplace_back("takes whole agents");
  if (rule.offers.first_pick) effects.emplace_back("has the first pick of its agents");
  for (const PoolUse& use : rule.pools) effects.push_back("draws on pool " + words::quote(use.pool));
}

}  // namespace

std::vector<std::string> effects_of(const Entry& entry) {
  Phrases effects;
  for (const Constraint& constraint : entry.constraints)
    effects.push_back("offers only agents with " + constraint.text);
  for (std::string& phrase : describe_checks(entry)) effects.push_back(std::move(phrase));
  if (entry.container) add_container_effects(*entry.container, effects);
  add_task_effects(entry.tasks, effects);
  for (const Limit& limit : entry.limits)
    effects.push_back("limits " + std::string(name_of(limit.scope)) + " to " + limit.text());
  if (entry.offers.hold_at_most)
    effects.push_back("rescinds an unanswered offer after " + in_seconds(*entry.offers.hold_at_most));
  if (entry.offers.min_refuse)
    effects.push_back("makes a decline last at least " + in_seconds(*entry.offers.min_refuse));
  if (entry.calls_per_second)
    effects.push_back("passes on " + milli_text(to_milli(*entry.calls_per_second)) + " calls a second");
  if (entry.is_guard) {
    for (const Exception& exception : static_cast<const Guard&>(entry).except)
      effects.push_back("makes an exception for " + to_text(exception));
  } else {
    add_rule_effects(static_cast<const Rule&>(entry), effects);
  }
  return effects;
}

}  // namespace mpp
