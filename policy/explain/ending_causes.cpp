#include <algorithm>

#include "policy/ending/ending.h"
#include "policy/explain/clipped.h"
#include "policy/explain/parts.h"
#include "policy/mesos/roles.h"
#include "policy/text/durations.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// As in "2 tasks ('a', 'b')".
std::string task_ids_text(const std::vector<std::string>& ids) {
  return words::count(ids.size(), "task") + " (" + words::some_of(ids, 5, words::quote) + ')';
}

// Why no KILL can go out for a task of this framework that is due.
std::string kill_hindrance(const Draft& draft) {
  if (!draft.governor.frameworks().terms(draft.id)) return "the framework does not come through the proxy";
  if (!draft.governor.sessions().contains(draft.id))
    return "the framework is away, and a KILL needs its subscription";
  if (!draft.governor.view().complete())
    return "the master has not reported all agents and tasks to the proxy";
  return "";
}

void add_ended_tasks(Draft& draft) {
  struct Group {
    std::vector<std::string> ids;
    Time time;
    const EndRecord* record = nullptr;
  };
  enum Stage { kWaiting, kSent, kOver };
  std::map<std::pair<Stage, std::string_view>, Group> groups;
  const auto& marks = draft.governor.ending().kills().marks();
  for (auto mark = marks.lower_bound({draft.id, ""}); mark != marks.end() && mark->first.first == draft.id;
       ++mark) {
    const EndRecord& record = mark->second.record;
    if (record.has_over() && !record.sent()) continue;
    Group& group = groups[{record.has_over() ? kOver : record.sent() ? kSent : kWaiting, record.message()}];
    group.ids.push_back(mark->first.second);
    group.time = std::max(group.time, from_stored(record.has_over() ? record.over() : record.decided()));
    group.record = &record;
  }
  for (const auto& [key, group] : groups) {
    const std::string tasks = task_ids_text(group.ids), ago = rough_duration_text(draft.now - group.time);
    const int line = group.record->line();
    const std::string why = clipped(key.second) + (line > 0 ? " (line " + std::to_string(line) + ")." : ".");
    std::string text = key.first == kOver ? "The proxy ended " : "The proxy is ending ";
    text += tasks;
    if (key.first == kOver) {
      text += ", the last " + ago + " ago. ";
    } else if (const std::string hindered = kill_hindrance(draft); !hindered.empty()) {
      text += ", and has to wait: " + hindered + ". ";
    } else {
      text += key.first == kSent ? ", and has sent KILL for " + ago + ". "
                                 : ", once their agents are reachable. ";
    }
    draft.mention(key.first == kOver ? "task_ended" : "task_ending", text + why);
  }
}

void add_run_times(Draft& draft, const Terms& terms) {
  struct Group {
    std::vector<std::string> overdue;
    std::string next;
    Time next_at = Time::max();
  };
  if (!draft.governor.ending().run_times().wanted()) return;
  RunTimeLimits limits(draft.governor.ledgers(), *draft.governor.frameworks().record(draft.id), terms,
                       draft.now);
  std::map<const Entry*, Group> groups;
  for (const TaskList::Entry* task : draft.governor.view().tasks().of_framework(draft.id)) {
    if (draft.governor.ending().kills().is_ending(task->first)) continue;
    for (const auto& [entry, at] : limits.passed(*task, Time::max())) {
      if (entry->audit && draft.user != nullptr) continue;
      Group& group = groups[entry];
      if (at <= draft.now) {
        group.overdue.push_back(task->first.second);
      } else if (at < group.next_at) {
        group.next = task->first.second;
        group.next_at = at;
      }
      if (!entry->audit) break;
    }
  }
  for (const auto& [entry, group] : groups) {
    std::string text = "tasks.max_run_time of " + title_of(*entry) + " (" + to_text(entry->place) +
                       (entry->audit ? "), which is audited, would end" : ") ends") + " its tasks after " +
                       duration_text(*entry->tasks.max_run_time) + '.';
    if (!group.overdue.empty()) {
      const std::string hindered = entry->audit ? "" : kill_hindrance(draft);
      text += " That has passed for " + task_ids_text(group.overdue) +
              (hindered.empty() ? "." : ", and the proxy has to wait: " + hindered + '.');
    }
    if (!group.next.empty())
      text += " The next is " + words::quote(group.next) + ", in " +
              rough_duration_text(group.next_at - draft.now) + '.';
    draft.mention(entry->audit ? "audited_run_time" : "max_run_time", std::move(text));
  }
}

void add_bypassing(Draft& draft) {
  if (ending_keys(*draft.governor.policy()).empty() || !draft.governor.view().tasks().has_framework(draft.id))
    return;
  draft.mention("task_ending",
                "The policy has keys that end tasks. None of this framework's can be ended, as " +
                    kill_hindrance(draft) + '.');
}

std::string occupants_text(const Draft& draft, const std::map<std::string, std::vector<std::string>>& tasks,
                           int idle_executors) {
  constexpr std::size_t kMostFrameworks = 5;
  std::vector<std::string> parts;
  std::size_t unnamed = 0;
  for (const auto& [framework, ids] : tasks) {
    const std::string name = framework == draft.id ? "its own" : draft.framework_text(framework);
    if (framework != draft.id && (name.empty() || parts.size() >= kMostFrameworks)) {
      unnamed += ids.size();
      continue;
    }
    parts.push_back(task_ids_text(ids) + " of " + name);
    if (!draft.governor.sessions().contains(framework))
      parts.back() +=
          draft.governor.frameworks().record(framework) ? ", which is away" : ", which bypasses the proxy";
  }
  if (unnamed > 0) parts.push_back(words::count(unnamed, "task") + " of other frameworks");
  if (idle_executors > 0) parts.push_back(words::count(idle_executors, "executor") + " with no task");
  return words::join(parts, "; ");
}

std::string eviction_text(const Draft& draft, const std::string& agent, const AgentClaim& claim) {
  const Time due = ReservationClaims::eviction_time(claim, *draft.governor.policy());
  if (due == Time::max()) return "No task is ended for this.";
  if (!draft.governor.ending().reservation_claims().can_evict(agent, claim)) {
    return "evict_after ends no task while that would not free enough: it spares tasks with a persistent "
           "volume, executors with no task, and frameworks that are away or bypass the proxy.";
  }
  return due > draft.now
             ? "evict_after ends as many as are needed in " + rough_duration_text(due - draft.now) + '.'
             : "evict_after has passed, so as many as are needed are being ended.";
}

// Empty for a reservation of the policy file.
std::string reserving_order_text(const Draft& draft, const std::string& reservation) {
  const ReservationRule* entry = reservation_named(*draft.governor.policy(), reservation);
  if (!entry || !entry->place.order) return "";
  const OrderNote& order = *entry->place.order;
  return " (an order" + (draft.user == nullptr ? " of " + words::quote(order.author) : "") + ": " +
         order.reason + ')';
}

std::string claim_text(const Draft& draft, const std::string& agent_id, const AgentClaim& claim, bool own) {
  const Occupation occupation = occupation_of(draft.governor.ledgers(), agent_id, claim);
  std::map<std::string, std::vector<std::string>> tasks;  // by framework
  for (const TaskList::Entry* task : occupation.tasks) tasks[task->first.first].push_back(task->first.second);

  std::string whom = claim.framework == draft.id ? "it" : draft.framework_text(claim.framework);
  if (!claim.framework.empty() && claim.framework != draft.id) {
    whom = whom.empty() ? "another framework" : "framework " + whom;
  } else if (claim.framework.empty()) {
    const bool named = draft.user == nullptr || own || tasks.contains(draft.id);
    whom = named ? "reservation " + words::quote(claim.entry) + reserving_order_text(draft, claim.entry)
                 : "a reservation";
  }
  const KnownAgent* agent = draft.governor.view().agent(agent_id);
  std::string text =
      "Agent " + words::quote(agent ? agent->hostname() : agent_id) + " has been kept for " + whom + " for " +
      rough_duration_text(draft.now - claim.since) + ", so " +
      (claim.need.whole ? "what comes free there goes" : "up to " + amounts_text(claim.need.wanted) + " go") +
      " to nobody else.";
  if (occupation.empty()) return text + " Enough is free now.";
  return text + " In the way: " + occupants_text(draft, tasks, occupation.idle_executors) + ". " +
         eviction_text(draft, agent_id, claim);
}

// Whether the agent is emptied for this framework, or for a reservation that one of its roles can use.
bool is_claim_for(const AgentClaim& claim, const std::string& framework, const Terms* terms) {
  if (!claim.framework.empty() || !terms) return claim.framework == framework;
  return std::ranges::any_of(terms->by_real, [&](const auto& role) {
    return role.first == claim.role || is_ancestor(claim.role, role.first);
  });
}

void add_claims(Draft& draft, const Terms* terms) {
  constexpr std::size_t kMostClaims = 3;
  const auto has_task = [&](const TaskList::Entry* task) { return task->first.first == draft.id; };
  // Those that are for it come first, and then those on which it has tasks.
  std::multimap<int, const AgentClaims::value_type*> claims;
  for (const auto& claim : draft.governor.ending().claims()) {
    const bool occupies = std::ranges::any_of(draft.governor.view().tasks().on_agent(claim.first), has_task);
    if (terms || occupies)
      claims.emplace(is_claim_for(claim.second, draft.id, terms) ? 0 : occupies ? 1 : 2, &claim);
  }
  std::size_t told = 0;
  for (const auto& [rank, claim] : claims) {
    if (++told > kMostClaims) break;
    draft.blame_if(claim->second.framework == draft.id, rank == 0 ? "claim" : "claimed",
                   claim_text(draft, claim->first, claim->second, rank == 0));
  }
  if (claims.size() > kMostClaims) {
    draft.mention("claimed", "The proxy is emptying " +
                                 words::count(claims.size() - kMostClaims, "other agent") + " too.");
  }
  if (const Time rest = draft.governor.ending().framework_claims().rests_until(draft.id); rest > draft.now) {
    draft.mention("claim", "It did not use the last agent that was emptied for it. No other is emptied for " +
                               rough_duration_text(rest - draft.now) + ", or until it revives.");
  }
}

}  // namespace

void add_ending_causes(Draft& draft) {
  const auto terms = draft.governor.frameworks().terms(draft.id);  // null if it bypasses the proxy
  add_ended_tasks(draft);
  terms ? add_run_times(draft, *terms) : add_bypassing(draft);
  add_reclaim_causes(draft);
  add_claims(draft, terms.get());
}

}  // namespace mpp
