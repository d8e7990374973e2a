#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "policy/ending/first_known.h"
#include "policy/ending/stream_news.h"
#include "policy/ending/task_units.h"
#include "policy/mesos/scheduler.pb.h"

namespace mpp {

// As in metrics and logs: max_run_time, reclaim, evict_after or evict.
[[nodiscard]] std::string_view name_of(EndRecord::Reason reason);

// What a framework is told when a rule or a guard ends its task, with the entry's own `message`.
[[nodiscard]] std::string ended_by(const Entry& entry, const std::string& why);

// Why tasks are to be ended.
struct EndCause {
  EndRecord::Reason reason;
  std::string entry;  // the name of the rule, guard, reservation or order
  Place place;
  std::string message;  // for the framework, so it names no other
};

// The one mechanism by which the proxy ends tasks. A task is marked and the mark is stored. A KILL goes out
// in its framework's name until the task has ended, and the framework's TASK_KILLED says why.
//
// This is all that a session knows of ending tasks. A call that is lost needs no care, since it is repeated.
class OwnKills {
 public:
  struct Mark {
    EndRecord record;
    bool restored = false;  // a KILL may have gone out that the record does not show
    bool told = false;      // the framework has got its terminal update
    int kills = 0;
    Time next = Time::max();  // when it is looked at again
  };
  struct Tally {
    std::uint64_t ended = 0;
    Time last;
  };
  using Cause = std::pair<std::string, EndRecord::Reason>;  // an entry's name, and the key or order

  // Throws std::runtime_error if a stored entry is damaged.
  OwnKills(const EndingSurroundings& around, StreamNews& news, FirstKnown& first_known,
           const Archived& archived);

  // For a session.
  [[nodiscard]] bool has_call(std::string_view framework) const { return due_.contains(framework); }
  // Fills in all of `call` but the framework's id, if there is one to send.
  [[nodiscard]] bool next_call(std::string_view framework, mesos::Call& call);
  // An update on its way to the framework, after all other rewriting.
  void on_status(const std::string& framework, mesos::TaskStatus& status);
  // An ACCEPT on its way to the master.
  void on_accept(const std::string& framework, const mesos::Call::Accept& accept);

  // For whoever decides. Whether a KILL could go out now for each of the tasks.
  [[nodiscard]] bool can_end(const TaskUnit& unit) const;
  // It is marked, or has ended and the view has yet to show that.
  [[nodiscard]] bool is_ending(const TaskKey& task) const;
  // The marked tasks that still count as use, and that a KILL can reach.
  [[nodiscard]] TaskUnit ending_tasks() const;
  // Some task that was marked for this cause, or its executor, has yet to end.
  [[nodiscard]] bool is_under_way(const Cause& cause) const;
  // An executor there may be about to end, since a task of it was ended.
  [[nodiscard]] bool awaits_executor_on(std::string_view agent) const;
  // An order's marks stand until the tasks have ended. A key's lapse if no KILL can be sent soon.
  void end(const TaskUnit& unit, const EndCause& cause, Time now);
  // Drops the marks for which `test` holds and no KILL has gone out.
  void withdraw(const std::function<bool(const EndRecord&)>& test);

  // For Ending.
  void on_gone(const TaskKey& task);
  std::function<void(const std::string& framework)> on_operation;  // it has launched a task, or reserved, say
  // Gives the frameworks that have got a call to send.
  [[nodiscard]] std::set<std::string> tick(Time now);
  // `keys` are those of a new policy that end tasks.
  void on_policy(const std::set<Cause>& keys, Time now);

  // With those of tasks that ended in the last ten minutes.
  [[nodiscard]] const std::map<TaskKey, Mark>& marks() const { return marks_; }
  [[nodiscard]] const std::map<Cause, Tally>& tallies() const { return tallies_; }

 private:
  using Marks = std::map<TaskKey, Mark>;
  struct Shutdown {
    Cause cause;
    int sent = 0;
    Time next = {};
  };
  struct Due {
    std::set<std::string> tasks;
    std::set<ExecutorKey> executors;
  };

  [[nodiscard]] const TaskList::Entry* marked_task(const Marks::value_type& mark) const;
  void on_launch(const std::string& framework, const mesos::TaskInfo& task,
                 const mesos::ExecutorInfo& executor, const std::string& group);
  [[nodiscard]] bool is_idle(const ExecutorKey& executor) const;
  [[nodiscard]] bool make_kill(const TaskKey& task, mesos::Call& call);
  [[nodiscard]] bool make_shutdown(const ExecutorKey& executor, mesos::Call& call);
  void review(Marks::iterator mark);
  void finish(Marks::value_type& mark);
  void look_again(Marks::value_type& mark, Time when);
  void store(const Marks::value_type& mark);
  Marks::iterator erase(Marks::iterator mark);

  const EndingSurroundings& around_;
  StreamNews& news_;
  FirstKnown& first_known_;
  Marks marks_;
  std::set<std::pair<Time, TaskKey>> agenda_;  // each mark's `next`
  std::map<ExecutorKey, Shutdown> shutdowns_;  // those whose last task the proxy may have ended
  ByName<Due> due_;                            // by framework
  std::map<Cause, Tally> tallies_;
  bool has_policy_ = false;
  Time now_;
};

}  // namespace mpp
