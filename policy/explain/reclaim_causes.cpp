#include <algorithm>

#include "policy/ending/ending.h"
#include "policy/explain/ending_status.h"
#include "policy/explain/parts.h"
#include "policy/text/durations.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// Who holds how much of one total that has `limits.reclaim`, and who waits for it.
class ReclaimStanding {
 public:
  ReclaimStanding(const Governor& governor, const Usage::Account& account, const Bound& bound, Time now)
      : governor_(governor),
        account_(account),
        bound_(bound),
        reclaim_(*bound.limit->reclaim),
        shares_(governor.ledgers(), account, reclaim_.among),
        state_(find_in(governor.ending().reclaims().states(), account.key)),
        now_(now) {}

  void explain(Draft& draft, const Usage::Holder& holder) const {
    const std::string noun(among_text(reclaim_.among));
    const Amounts& held = shares_.held_with(holder);
    std::string text = "Under limits.reclaim of " + words::quote(bound_.entry->name) + " (" +
                       to_text(reclaim_.place) + (bound_.audited() ? "), which is audited, " : "), ") +
                       share_text() + ". " +
                       (reclaim_.among == Limit::Scope::kFramework ? "It" : "Its " + noun) + " holds " +
                       (held.empty() ? "nothing" : amounts_text(held)) + '.';
    if (shares_.is_above(held)) {
      text += std::string(" That is more, so its youngest tasks ") + (bound_.audited() ? "would be" : "are") +
              " ended when one that holds less has waited for " + duration_text(reclaim_.after) +
              " and launches." + rivals_text(draft);
    } else if (shares_.is_below(held) && !bound_.audited()) {
      text += wait_text(holder);
    } else {
      text += shares_.parties().size() > 1 ? " It loses no task."
                                           : " It can lose tasks once another " + noun + " waits.";
    }
    draft.mention("reclaim", std::move(text));
  }

  void note(report::Status::Ending& row) const {
    std::size_t below = 0;
    std::string obstacle;
    for (const RoomQueue::Waiter& waiter : shares_.waiters()) {
      if (!shares_.is_below(shares_.held_with(*waiter.holder))) continue;
      ++below;
      if (std::string found = obstacle_text(*waiter.holder);
          !found.empty() && now_ - waiter.since >= reclaim_.after) {
        row.set_blocked(row.blocked() + 1);
        obstacle = std::move(found);
      }
    }
    // A framework for which the proxy is asking the master again is not among the waiters meanwhile.
    const Reclaims::Attempt* asked =
        state_ && state_->open ? find_in(state_->attempts, state_->open->framework_id()) : nullptr;
    if (asked && asked->outcome == Reclaims::Attempt::Outcome::kNoOffer) row.set_blocked(row.blocked() + 1);
    row.set_note(
        "Now " + share_text() + '.' +
        (below > 0 ? " Waiting with less: " + words::count(below, "framework") + '.' + obstacle : ""));
  }

 private:
  [[nodiscard]] std::string share_text() const {
    return "the equal share among " +
           words::count(std::max<std::size_t>(shares_.parties().size(), 1), among_text(reclaim_.among)) +
           " is " + amounts_text(shares_.share());
  }

  [[nodiscard]] const Reclaims::Attempt* attempt_of(const Usage::Holder& holder) const {
    return state_ ? find_in(state_->attempts, holder.framework) : nullptr;
  }

  [[nodiscard]] std::string rivals_text(const Draft& draft) const {
    std::vector<std::string> names;
    std::size_t waiting = 0;
    for (const RoomQueue::Waiter& waiter : shares_.waiters()) {
      if (!shares_.is_below(shares_.held_with(*waiter.holder))) continue;
      ++waiting;
      if (std::string name = draft.framework_text(waiter.holder->framework); !name.empty())
        names.push_back(std::move(name));
    }
    if (waiting == 0) return "";
    return " Waiting with less: " +
           (names.size() == waiting ? words::some_of(names, 3) : words::count(waiting, "framework")) + '.';
  }

  // What only an administrator can change. Empty if there is nothing.
  [[nodiscard]] std::string obstacle_text(const Usage::Holder& holder) const {
    using Outcome = Reclaims::Attempt::Outcome;
    const Reclaims::Attempt* last = attempt_of(holder);
    if (last && last->outcome == Outcome::kNothingToEnd) {
      return " Nothing can be taken back: too few tasks of those above their share may be ended. Tasks with "
             "a persistent volume or an exception are spared, and so are frameworks that are away.";
    }
    for (std::size_t index = 0; index < holder.accounts.size(); ++index) {
      const Bound& other = holder.charges.bounds[index];
      if (other.binds && other.limit && holder.accounts[index] != &account_ &&
          !allows_an_offer(governor_.ledgers().usage.left(holder, index), holder.per_task))
        return " Nothing can be taken back, since " + other.text() + " is reached too.";
    }
    const auto fills_cluster = [&](const auto& share) {
      const Milli all = amount_in(governor_.view().agent_list().active_totals(), share.first);
      return all > 0 && amount_in(account_.used, share.first) >= all;
    };
    if (std::ranges::none_of(shares_.share(), fills_cluster) && !(last && last->outcome == Outcome::kNoOffer))
      return "";
    return " Nothing can be taken back, since the master has no free resources to offer beyond the total: "
           "set the total below the cluster's size.";
  }

  [[nodiscard]] std::string wait_text(const Usage::Holder& holder) const {
    const auto waiter = std::ranges::find(shares_.waiters(), &holder, &RoomQueue::Waiter::holder);
    const Reclaims::Attempt* last = attempt_of(holder);
    const auto terms = governor_.frameworks().terms(holder.framework);
    if (terms && terms->is_held()) return " It gets no more while it is held.";
    if (std::string obstacle = obstacle_text(holder); !obstacle.empty()) return obstacle;
    if (last && last->outcome == Reclaims::Attempt::Outcome::kOffered)
      return " It is shown the rest of its share on the next agent that it may use.";
    const std::string after = duration_text(reclaim_.after);
    if (waiter == shares_.waiters().end())
      return " If the total keeps it waiting for " + after + ", it is offered the rest of its share.";
    const Time due = std::max(waiter->since, last ? last->time : Time()) + reclaim_.after;
    const std::string unused = last ? " It did not use its last offer beyond the total." : "";
    if (due > now_)
      return unused + " It is offered the rest of its share in " + rough_duration_text(due - now_) + '.';
    return unused + (waiter->more_than.empty()
                         ? " It is offered the rest once that is enough for a task, and other tasks may be "
                           "ended: a framework loses tasks at most once in " +
                               after + '.'
                         : " It has declined offers of " + amounts_text(waiter->more_than) +
                               ", and is offered the rest of its share only if that is more.");
  }

  const Governor& governor_;
  const Usage::Account& account_;
  const Bound& bound_;
  const Limit::Reclaim& reclaim_;
  EqualShares shares_;
  const Reclaims::State* state_;
  Time now_;
};

}  // namespace

void add_reclaim_causes(Draft& draft) {
  const Governor& governor = draft.governor;
  const auto& holders = governor.ledgers().usage.holders();
  std::set<const Usage::Account*> told;
  for (auto entry = holders.lower_bound({draft.id, ""});
       entry != holders.end() && entry->first.first == draft.id; ++entry) {
    const Usage::Holder& holder = entry->second;
    for (const Usage::Account* account : holder.accounts) {
      const Bound* bound = reclaiming_bound(*account);
      if (!bound || (bound->audited() && draft.user != nullptr) || !told.insert(account).second) continue;
      ReclaimStanding(governor, *account, *bound, draft.now).explain(draft, holder);
    }
  }
}

void note_reclaim(const Governor& governor, Time now, report::Status::Ending& row) {
  for (const auto& [key, state] : governor.ending().reclaims().states()) {
    const Usage::Account* account =
        state.entry == row.rule() ? find_in(governor.ledgers().usage.accounts(), key) : nullptr;
    if (const Bound* bound = account ? reclaiming_bound(*account) : nullptr)
      ReclaimStanding(governor, *account, *bound, now).note(row);
  }
}

}  // namespace mpp
