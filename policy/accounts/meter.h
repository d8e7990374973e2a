#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "policy/accounts/charged.h"
#include "policy/protocol/governor.h"

namespace mpp {

// Measures what limits count as use: tasks, executors, shares of pools and frameworks' idle reservations.
//
// A task is charged when it ends, and while it runs at each *reading*, both times from its start or from the
// last reading. So a task costs nothing until then, and only the time of the last reading has to be stored.
//
// In a *gap* the view is unknown: the proxy was down, or has lost the master. A reading then goes only as far
// as the gap's start. What ran through the gap is charged at the next reading as usual. What ended in it is
// charged up to its start, and for the rest as the master's list of completed tasks tells. So is a task that
// ended before its agent returned to a new master.
class Meter {
 public:
  // All use before `read_until` has been counted.
  Meter(const Governor& governor, Time read_until, Time now);

  // Call every 100 ms.
  void advance(Time now);
  // Before the view takes the event.
  void event_heard(const mesos::OperatorEvent& event, Time now);
  void task_ended(const EndedTask& ended);
  void executor_counted(const KnownExecutor& executor, int sign);
  void snapshot_taken(std::shared_ptr<const Listing> snapshot, bool was_known, Time now);

  // Something has ended since the last reading, which a crash would leave to the master's memory.
  [[nodiscard]] bool has_news() const { return has_news_; }
  // A new master is still hearing from its agents, or the proxy has just been stalled. Tasks may then turn
  // out to have ended earlier, so a reading is better put off.
  [[nodiscard]] bool is_catching_up() const { return now_ < catching_up_until_; }
  // Leaves `out` empty while no reading can be taken. One runs at a time, and must be run to its end.
  Job read(Time now, std::optional<Charged>& out);

 private:
  struct RunningExecutor {
    Footprint footprint;
    Time charged_until;
    int count = 0;  // a changed one is counted in before it is counted out
  };
  struct EndedExecutor {
    ExecutorKey key;
    Payer payer;
    Amounts amounts;
    Time from, to, heard;  // it ended at some time between `to` and `heard`
  };
  // A task whose end was not heard, and which is charged up to `from`.
  struct UnheardEnd {
    Payer payer;
    Amounts amounts;
    Time from;
  };
  // From the start of a gap until every agent has returned. Any snapshot of that time may be the first to
  // tell of a task's end.
  struct Recovery {
    Time start;
    std::set<TaskKey> charged;  // the tasks whose end is counted
  };
  struct Gap {
    Time start;
    std::map<Usage::HolderKey, Payer> payers;  // the master may remove their frameworks meanwhile
    std::map<TaskKey, UnheardEnd> unheard;
    std::vector<EndedExecutor> executors;
    std::shared_ptr<const Listing> snapshot;
    Time end;
    std::shared_ptr<Recovery> recovery;
    bool follows_another = false;  // in that recovery
  };

  [[nodiscard]] Payer payer_of(const std::string& framework, const std::string& role, const Charges* charges,
                               const TaskLabels* labels) const;
  [[nodiscard]] Payer payer_of(const std::string& framework, const std::string& role,
                               const TaskLabels* labels = nullptr) const {
    return payer_of(framework, role, charges_in(framework, role), labels);
  }
  [[nodiscard]] Time last_read(const TaskKey& task) const {
    return reading_ && task <= read_up_to_ ? *reading_ : read_until_;
  }
  [[nodiscard]] const Charges* charges_in(const std::string& framework, const std::string& role) const;
  void charge_task(const TaskKey& key, const KnownTask& task, const Charges* charges, Time from, Time to);
  void charge(const Payer& payer, const Amounts& amounts, Time from, Time to);
  void charge_idle_reservations(Time now);
  Gap& open_gap();
  Job charge_gap(Gap gap);

  const Governor& governor_;
  Time now_;
  Time read_until_;
  Time heard_until_;  // the last time at which the view was known
  Time event_end_;    // of the task that the event under way ends
  Time catching_up_from_, catching_up_until_;
  Time reservations_charged_until_;
  bool has_news_ = false;
  Charged charged_;
  // While a reading is under way: its time, the last task that it has charged, and the use after that time.
  std::optional<Time> reading_;
  TaskKey read_up_to_;
  Charged later_;
  std::map<ExecutorKey, RunningExecutor> executors_;
  std::map<TaskKey, UnheardEnd> unheard_;  // since the last snapshot
  std::optional<Gap> gap_;
  std::shared_ptr<Recovery> recovery_;
  std::deque<Gap> ended_gaps_;
  // The day that was last charged to, and its bounds.
  absl::TimeZone zone_;
  DayNumber day_ = 0;
  Time day_start_, day_end_;
};

[[nodiscard]] DayNumber day_of(Time time, const absl::TimeZone& zone);

}  // namespace mpp
