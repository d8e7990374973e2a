// Guards and exceptions that apply to nobody, or to more than their writer thinks.

#include <algorithm>
#include <set>

#include "policy/analysis/lints/lints.h"
#include "policy/engine/launches/checks.h"
#include "policy/text/nearest.h"

namespace mpp {
namespace {

bool has_ended(const Schedule& schedule, Time now) { return schedule.until().value_or(Time::max()) <= now; }

// Whether no window of its `during` lies between its `from` and its `until`.
bool never_holds(const Schedule& schedule) {
  Time time = schedule.from().value_or(Time::max());
  while (time != Time::max() && !schedule.includes(time)) time = schedule.next_edge(time);
  return schedule.from() && time == Time::max();
}

// Whether one lists names, and the other's patterns match none of them.
bool are_disjoint(const Patterns& one, const Patterns& other) {
  const auto misses = [](const Patterns& names, const Patterns& patterns) {
    return std::ranges::all_of(names, [&](const Pattern& name) {
      return name.is_one_name() &&
             std::ranges::none_of(patterns, [&](const Pattern& pattern) { return pattern.covers(name); });
    });
  };
  return !one.empty() && !other.empty() && (misses(one, other) || misses(other, one));
}

bool ends_tasks(const Guard& guard) {
  return guard.tasks.max_run_time ||
         std::ranges::any_of(guard.limits, [](const Limit& limit) { return limit.reclaim.has_value(); });
}

class GuardLinter {
 public:
  GuardLinter(LintRun& run, Time now) : run_(run), now_(now) {
    governing_.insert(run.policy.unmatched.name);
    for (const Rule& rule : run.policy.rules) (rule.audit ? audited_ : governing_).insert(rule.name);
  }

  void lint(const Guard& guard) {
    if (keys_of(guard).empty())
      run_.warn(guard, "forbids nothing; give it 'constraints', 'container', 'tasks', 'limits' or 'offers'");
    if (has_ended(guard.schedule, now_))
      run_.warn(guard, "no longer applies, as its 'until' has passed; take it out");
    if (never_holds(guard.schedule))
      run_.warn(guard, "never applies, as no time of its 'during' lies between 'from' and 'until'");
    for (const std::string& text : unknown_rules(guard, guard.match)) run_.warn(guard, text);
    for (const Exception& exception : guard.except) lint(guard, exception);
  }

 private:
  void lint(const Guard& guard, const Exception& exception) {
    const auto warn = [&](const std::string& text) {
      run_.warn(exception.place, "an exception of " + title_of(guard) + ' ' + text);
    };
    const Match& match = exception.match;
    if (has_ended(exception.schedule, now_))
      warn("no longer applies, as its 'until' has passed; take it out");
    for (const std::string& text : unknown_rules(guard, match)) warn(text);
    for (const auto key : {&Match::name, &Match::principal, &Match::user, &Match::role, &Match::rule}) {
      if (are_disjoint(match.*key, guard.match.*key))
        return warn("lifts nothing, as the guard's 'match' takes in none of those that it names");
    }
    if (!exception.task.empty() && describe_checks(guard).empty() && !ends_tasks(guard))
      warn("lifts nothing: with 'task' it lifts only the checks of a task, and the guard has none");
    if (!match.role.empty() || !match.rule.empty()) return;
    if (!exception.task.empty())
      return warn(
          "has 'task' with neither 'role' nor 'rule', and any user may give a task that name; add one of "
          "them");
    const bool chosen = !match.name.empty() || !match.user.empty() || !match.labels.empty();
    if (chosen && match.id.empty() && match.principal.empty() && match.source.empty() &&
        match.listener.empty() && match.certificate.empty())
      warn(
          "rests on a name, user or labels, which any framework may claim; add 'principal', 'role' or "
          "'rule'");
  }

  std::vector<std::string> unknown_rules(const Guard& guard, const Match& match) {
    std::vector<std::string> texts;
    for (const Pattern& pattern : match.rule) {
      const std::string& text = pattern.text();
      if (governing_.contains(text) || (guard.audit && audited_.contains(text)) ||
          std::ranges::any_of(governing_, [&](const std::string& name) { return pattern.matches(name); })) {
        continue;
      }
      const std::vector<std::string> names(governing_.begin(),
                                           hints_left_ > 0 ? governing_.end() : governing_.begin());
      hints_left_ -= hints_left_ > 0;
      texts.push_back("names the rule " + words::quote(text) +
                      (audited_.contains(text)
                           ? ", which is audited and so governs nobody; audit the guard too"
                           : ", which matches no rule of the policy" + did_you_mean(text, names)));
    }
    return texts;
  }

  LintRun& run_;
  Time now_;
  std::set<std::string> governing_;
  std::set<std::string> audited_;
  int hints_left_ = 100;  // each "did you mean" compares a name with that of every rule
};

}  // namespace

void lint_guards(LintRun& run, Time now) {
  GuardLinter linter(run, now);
  for (const Guard& guard : run.policy.guards) linter.lint(guard);
  for (const ReservationRule& entry : run.policy.reservations) {
    const auto warn = [&](const char* text) {
      run.warn(entry.place, "reservation " + words::quote(entry.name) + ' ' + text);
    };
    const auto from = entry.schedule.from();
    if (has_ended(entry.schedule, now)) {
      warn("no longer applies, as its 'until' has passed; take it out");
    } else if (entry.evict_after && from && has_ended(entry.schedule, *from + *entry.evict_after)) {
      warn("ends before its 'evict_after' has run, which counts from 'from'; shorten that, or begin earlier");
    }
  }
}

}  // namespace mpp
