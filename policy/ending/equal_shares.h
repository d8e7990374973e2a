#pragma once

// How a total with `limits.reclaim` is divided, and whose tasks would be ended to make room in it.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "policy/ending/task_units.h"

namespace mpp {

// As the policy spells it: principal, user, role or framework.
[[nodiscard]] inline std::string_view among_text(Limit::Scope among) {
  return name_of(among).substr(std::string_view("per_").size());
}

// Those who hold some of a total or wait for it, told apart by `among`. It lasts until the ledgers change.
class EqualShares {
 public:
  struct Party {
    Amounts held;  // of the resources that the total names
    std::vector<const Usage::Holder*> holders;
  };

  EqualShares(const Ledgers& ledgers, const Usage::Account& account, Limit::Scope among);

  // From here on, these tasks count as if they had ended. The share stays as it is.
  void leave_out(const TaskUnit& ending);

  [[nodiscard]] const Amounts& used() const { return used_; }
  [[nodiscard]] const std::map<std::string, Party>& parties() const { return parties_; }
  [[nodiscard]] const std::vector<RoomQueue::Waiter>& waiters() const { return waiters_; }
  // Names each resource of which the total allows any.
  [[nodiscard]] const Amounts& share() const { return share_; }
  [[nodiscard]] const std::string& party_name(const Usage::Holder& holder) const {
    return holder.name_in(among_);
  }
  [[nodiscard]] const Amounts& held_with(const Usage::Holder& holder) const;
  // In all resources, and in any.
  [[nodiscard]] bool is_below(const Amounts& held) const;
  [[nodiscard]] bool is_above(const Amounts& held) const;

 private:
  const Ledgers& ledgers_;
  const Usage::Account& account_;
  Limit::Scope among_;
  Amounts used_;
  std::vector<RoomQueue::Waiter> waiters_;
  std::map<std::string, Party> parties_;
  Amounts share_;
};

struct Victims {
  struct Victim {
    const Usage::Holder* holder;
    TaskUnit unit;
    bool larger = false;  // its end leaves its party less than its share
  };
  std::vector<Victim> chosen;
  Amounts freed;
  bool enough = false;  // if not, `chosen` has all that may be ended
};

using MayEnd = std::function<bool(const Usage::Holder&, const TaskUnit&)>;

// The youngest tasks of whoever is furthest above `share`, until `need` is free, and none that it can do
// without. Those whose end leaves their party its share go first.
[[nodiscard]] Victims choose_victims(const Ledgers& ledgers, const EqualShares& shares, const Amounts& share,
                                     const Amounts& need, const MayEnd& may_be_ended);

}  // namespace mpp
