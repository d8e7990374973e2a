#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "config/config.h"
#include "metrics/condition.h"
#include "policy/rules/group_policy.pb.h"
#include "proxy/net/worker.h"
#include "proxy/state/store.h"
#include "proxy/zookeeper/election.h"
#include "proxy/zookeeper/policy_mailbox.h"

namespace mpp {

// With `high_availability` the policy belongs to the group, and a host's file replaces it only when the file
// has changed. This remembers which file the host last read, carries a changed one to the active proxy and
// its answer back, and keeps `group_policy` and `stale_file` in the condition.
//
// Each change has an id, which the host stores before it sends the file, and which the active proxy stores
// together with the policy. Ids grow with time, and a change counts only if its id is above that of the last
// one that came into force. So however long a host is away, it neither publishes a change twice nor undoes a
// later one. A new id is above all that its host has heard of, so clocks need not agree.
class GroupPolicy {
 public:
  struct Callbacks {
    // On the active proxy, after each look: the newest file of another host that awaits its answer.
    std::function<void(const std::optional<SavedPolicy>& file)> on_file;
    // On a standby: why the active proxy delays this host's file, or empty once it does so no longer.
    std::function<void(const std::string& reason)> on_delay;
    // The answer to this host's file. `refusal` is empty if the file came into force.
    std::function<void(const std::string& refusal)> on_answer;
  };

  // Blocks. `membership` is read only in callbacks of the loop.
  GroupPolicy(net::Loop& loop, const config::Config& config, const Membership& membership, std::string file,
              ProxyCondition& condition, Callbacks callbacks);

  // The host has read its file. False if that is no change: on a new host, or where it undoes an edit that
  // never came into force. Otherwise `then` is called once the change is on this host's disk. `valid_text` is
  // nothing for a file that does not load.
  bool note_reading(const std::string& hash, std::optional<std::string> valid_text, net::Task then);
  // The id of this host's change while that awaits its answer, and else empty.
  [[nodiscard]] const std::string& unanswered() const { return unanswered_; }
  // Whether this host has a change that still counts for the proxy that takes over this state.
  [[nodiscard]] bool has_change_for(const Store& store) const;

  // This proxy has become the active one, with the policy of this hash, or is so no longer.
  void attach(Store& store, const std::string& hash);
  void detach();
  // On the active proxy: what became of a change, and the hash of the policy that is now in force.
  void answer(const std::string& id, const std::string& refusal, const std::string& hash);
  // On the active proxy: why that change has to wait. No id says that none does.
  void tell_delay(const std::string& id, const std::string& reason);
  // On the active proxy: it has no answer yet, and no later change is in force.
  [[nodiscard]] bool is_open(const std::string& id) const;

 private:
  // One visit to the mailbox, which the worker makes.
  struct Visit {
    Membership membership;
    bool active = false;
    std::set<std::string> withdraw;
    std::optional<SavedPolicy> file;     // a standby posts it, and the active proxy finds it
    std::optional<std::string> answers;  // the active proxy writes them, and a standby finds them
    std::set<std::string> known;         // the ids that the active proxy passes over
    std::string error;
  };

  [[nodiscard]] std::string new_id();
  void remember(net::Task then);
  void store_answers();
  void take_answers(const PolicyAnswers& answers);
  void judge_staleness();
  void visit();
  static Visit carry_out(Visit visit, const std::string& state_path);
  void on_visited(const Visit& visit);

  net::Loop& loop_;
  const Membership& membership_;
  const std::string state_dir_, state_path_, file_;
  ProxyCondition& condition_;
  Callbacks callbacks_;
  std::string read_hash_;                  // empty on a new host
  std::optional<std::string> valid_text_;  // of that file
  std::string settled_hash_;               // of the file before any edits that have not come into force
  std::string highest_id_;                 // that this host has made or heard of
  std::string delay_;                      // as last reported
  std::string unanswered_;
  std::string remembered_;        // `unanswered_`, as the disk has it
  std::set<std::string> posted_;  // ids that may lie in the mailbox
  std::string logged_error_;

  // The active proxy's.
  struct ActiveState {
    Store& store;
    PolicyAnswers answers;
    std::optional<std::string> unwritten;  // answers that are durable, and not in the mailbox yet
    bool store_failed;
  };
  std::optional<ActiveState> active_;

  net::Timer timer_;
  net::Worker disk_;
  net::Worker mailbox_;
};

}  // namespace mpp
