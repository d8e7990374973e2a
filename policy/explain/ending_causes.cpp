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

class EndingCauses {
 public:
  explicit EndingCauses(Draft& draft)
      : draft_(draft),
        governor_(draft.evidence.governor),
        ending_(governor_.ending()),
        id_(draft.id),
        terms_(governor_.frameworks().terms(id_)),
        now_(draft.evidence.now) {}

  void add() {
    add_marks();
    terms_ ? add_run_times() : add_bypassing();
    add_reclaim_causes(draft_);
    add_claims();
  }

 private:
  // Why no KILL can go out for a task of this framework that is due.
  [[nodiscard]] std::string hindrance() const {
    if (!terms_) return "the framework does not come through the proxy";
    if (!governor_.sessions().contains(id_))
      return "the framework is away, and a KILL needs its subscription";
    if (!governor_.view().complete()) return "the master has not reported all agents and tasks to the proxy";
    return "";
  }

  void add_marks() {
    struct Group {
      std::vector<std::string> ids;
      Time time;
      const EndRecord* record = nullptr;
    };
    enum Stage { kWaiting, kSent, kOver };
    std::map<std::pair<Stage, std::string_view>, Group> groups;
    const auto& marks = ending_.kills().marks();
    for (auto mark = marks.lower_bound({id_, ""}); mark != marks.end() && mark->first.first == id_; ++mark) {
      const EndRecord& record = mark->second.record;
      if (record.has_over() && !record.sent()) continue;
      Group& group = groups[{record.has_over() ? kOver : record.sent() ? kSent : kWaiting, record.message()}];
      group.ids.push_back(mark->first.second);
      group.time = std::max(group.time, from_stored(record.has_over() ? record.over() : record.decided()));
      group.record = &record;
    }
    for (const auto& [key, group] : groups) {
      const std::string tasks = task_ids_text(group.ids), ago = rough_duration_text(now_ - group.time);
      const int line = group.record->line();
      const std::string why =
          clipped(key.second) + (line > 0 ? " (line " + std::to_string(line) + ")." : ".");
      std::string text = key.first == kOver ? "The proxy ended " : "The proxy is ending ";
      text += tasks;
      if (key.first == kOver) {
        text += ", the last " + ago + " ago. ";
      } else if (const std::string hindered = hindrance(); !hindered.empty()) {
        text += ", and has to wait: " + hindered + ". ";
      } else {
        text += key.first == kSent ? ", and has sent KILL for " + ago + ". "
                                   : ", once their agents are reachable. ";
      }
      draft_.mention(key.first == kOver ? "task_ended" : "task_ending", text + why);
    }
  }

  void add_run_times() {
    struct Group {
      std::vector<std::string> overdue;
      std::string next;
      Time next_at = Time::max();
    };
    if (!ending_.run_times().wanted()) return;
    RunTimeLimits limits(governor_.ledgers(), *governor_.frameworks().record(id_), *terms_, now_);
    std::map<const Entry*, Group> groups;
    for (const TaskList::Entry* task : governor_.view().tasks().of_framework(id_)) {
      if (ending_.kills().is_ending(task->first)) continue;
      for (const auto& [entry, at] : limits.passed(*task, Time::max())) {
        if (entry->audit && draft_.user != nullptr) continue;
        Group& group = groups[entry];
        if (at <= now_) {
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
        const std::string hindered = entry->audit ? "" : hindrance();
        text += " That has passed for " + task_ids_text(group.overdue) +
                (hindered.empty() ? "." : ", and the proxy has to wait: " + hindered + '.');
      }
      if (!group.next.empty())
        text += " The next is " + words::quote(group.next) + ", in " +
                rough_duration_text(group.next_at - now_) + '.';
      draft_.mention(entry->audit ? "audited_run_time" : "max_run_time", std::move(text));
    }
  }

  void add_bypassing() {
    if (ending_keys(*governor_.policy()).empty() || !governor_.view().tasks().has_framework(id_)) return;
    draft_.mention(
        "task_ending",
        "The policy has keys that end tasks. None of this framework's can be ended, as " + hindrance() + '.');
  }

  [[nodiscard]] bool serves_it(const AgentClaim& claim) const {
    if (!claim.framework.empty() || !terms_) return claim.framework == id_;
    return std::ranges::any_of(terms_->by_real, [&](const auto& role) {
      return role.first == claim.role || is_ancestor(claim.role, role.first);
    });
  }

  void add_claims() {
    constexpr std::size_t kMostClaims = 3;
    const auto has_task = [&](const TaskList::Entry* task) { return task->first.first == id_; };
    // Those that are for it come first, and then those on which it has tasks.
    std::multimap<int, const AgentClaims::value_type*> claims;
    for (const auto& claim : ending_.claims()) {
      const bool occupies = std::ranges::any_of(governor_.view().tasks().on_agent(claim.first), has_task);
      if (terms_ || occupies) claims.emplace(serves_it(claim.second) ? 0 : occupies ? 1 : 2, &claim);
    }
    std::size_t told = 0;
    for (const auto& [rank, claim] : claims) {
      if (++told > kMostClaims) break;
      std::string text = claim_text(claim->first, claim->second, rank == 0);
      if (claim->second.framework == id_) draft_.conclude(text);
      draft_.mention(rank == 0 ? "claim" : "claimed", std::move(text));
    }
    if (claims.size() > kMostClaims) {
      draft_.mention("claimed", "The proxy is emptying " +
                                    words::count(claims.size() - kMostClaims, "other agent") + " too.");
    }
    if (const Time rest = ending_.framework_claims().rests_until(id_); rest > now_) {
      draft_.mention("claim",
                     "It did not use the last agent that was emptied for it. No other is emptied for " +
                         rough_duration_text(rest - now_) + ", or until it revives.");
    }
  }

  // Empty for a reservation of the policy file.
  [[nodiscard]] std::string order_text(const std::string& reservation) const {
    const auto& all = governor_.policy()->reservations;
    const auto entry = std::ranges::find(all, reservation, &ReservationRule::name);
    if (entry == all.end() || !entry->place.order) return "";
    const OrderNote& order = *entry->place.order;
    return " (an order" + (draft_.user == nullptr ? " of " + words::quote(order.author) : "") + ": " +
           order.reason + ')';
  }

  [[nodiscard]] std::string claim_text(const std::string& agent_id, const AgentClaim& claim, bool own) const {
    const Occupation occupation = occupation_of(governor_.ledgers(), agent_id, claim);
    std::map<std::string, std::vector<std::string>> tasks;  // by framework
    for (const TaskList::Entry* task : occupation.tasks)
      tasks[task->first.first].push_back(task->first.second);

    std::string whom = claim.framework == id_ ? "it" : draft_.framework_text(claim.framework);
    if (!claim.framework.empty() && claim.framework != id_) {
      whom = whom.empty() ? "another framework" : "framework " + whom;
    } else if (claim.framework.empty()) {
      const bool named = draft_.user == nullptr || own || tasks.contains(id_);
      whom = named ? "reservation " + words::quote(claim.entry) + order_text(claim.entry) : "a reservation";
    }
    const KnownAgent* agent = governor_.view().agent(agent_id);
    std::string text = "Agent " + words::quote(agent ? agent->hostname() : agent_id) + " has been kept for " +
                       whom + " for " + rough_duration_text(now_ - claim.since) + ", so " +
                       (claim.need.whole ? "what comes free there goes"
                                         : "up to " + amounts_text(claim.need.wanted) + " go") +
                       " to nobody else.";
    if (occupation.empty()) return text + " Enough is free now.";
    return text + " In the way: " + obstacles_text(tasks, occupation.idle_executors) + ". " +
           eviction_text(agent_id, claim);
  }

  [[nodiscard]] std::string obstacles_text(const std::map<std::string, std::vector<std::string>>& tasks,
                                           int idle_executors) const {
    constexpr std::size_t kMostFrameworks = 5;
    std::vector<std::string> parts;
    std::size_t unnamed = 0;
    for (const auto& [framework, ids] : tasks) {
      const std::string name = framework == id_ ? "its own" : draft_.framework_text(framework);
      if (framework != id_ && (name.empty() || parts.size() >= kMostFrameworks)) {
        unnamed += ids.size();
        continue;
      }
      parts.push_back(task_ids_text(ids) + " of " + name);
      if (!governor_.sessions().contains(framework))
        parts.back() +=
            governor_.frameworks().record(framework) ? ", which is away" : ", which bypasses the proxy";
    }
    if (unnamed > 0) parts.push_back(words::count(unnamed, "task") + " of other frameworks");
    if (idle_executors > 0) parts.push_back(words::count(idle_executors, "executor") + " with no task");
    return words::join(parts, "; ");
  }

  [[nodiscard]] std::string eviction_text(const std::string& agent, const AgentClaim& claim) const {
    const Time due = ReservationClaims::eviction_time(claim, *governor_.policy());
    if (due == Time::max()) return "No task is ended for this.";
    if (!ending_.reservation_claims().can_evict(agent, claim)) {
      return "evict_after ends no task while that would not free enough: it spares tasks with a persistent "
             "volume, executors with no task, and frameworks that are away or bypass the proxy.";
    }
    return due > now_ ? "evict_after ends as many as are needed in " + rough_duration_text(due - now_) + '.'
                      : "evict_after has passed, so as many as are needed are being ended.";
  }

  Draft& draft_;
  const Governor& governor_;
  const Ending& ending_;
  const std::string& id_;
  std::shared_ptr<const Terms> terms_;  // null for a framework that bypasses the proxy
  Time now_;
};

}  // namespace

void add_ending_causes(Draft& draft) { EndingCauses(draft).add(); }

}  // namespace mpp
