#include "policy/explain/guard_effects.h"

#include "policy/cluster/charges.h"
#include "policy/engine/launches/checks.h"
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

}  // namespace

std::vector<std::string> effects_of(const Guard& guard) {
  Phrases effects;
  for (const Constraint& constraint : guard.constraints)
    effects.push_back("offers only agents with " + constraint.text);
  for (std::string& phrase : describe_checks(guard)) effects.push_back(std::move(phrase));
  if (guard.container) add_container_effects(*guard.container, effects);
  add_task_effects(guard.tasks, effects);
  for (const Limit& limit : guard.limits)
    effects.push_back("limits " + std::string(name_of(limit.scope)) + " to " + limit.text());
  if (guard.offers.hold_at_most)
    effects.push_back("rescinds an unanswered offer after " + in_seconds(*guard.offers.hold_at_most));
  if (guard.offers.min_refuse)
    effects.push_back("makes a decline last at least " + in_seconds(*guard.offers.min_refuse));
  if (!guard.except.empty()) effects.push_back("has " + words::count(guard.except.size(), "exception"));
  return effects;
}

}  // namespace mpp
