#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "policy/mesos/scheduler.pb.h"
#include "policy/text/by_name.h"

namespace mpp {

// The KILL and SHUTDOWN calls that the proxy sends in frameworks' names, and what the frameworks hear of
// them. This is all that a session knows of ending tasks. A call that is lost needs no care: it is asked for
// again.
class OwnKills {
 public:
  // For a session.
  [[nodiscard]] bool has_call(std::string_view framework) const { return calls_.contains(framework); }
  // Fills in all of `call` but the framework's id, if there is one to send.
  [[nodiscard]] bool next_call(std::string_view framework, mesos::Call& call);
  // An update on its way to the framework, after all other rewriting.
  void on_status(const std::string& framework, mesos::TaskStatus& status);
  // An ACCEPT on its way to the master.
  void on_accept(const std::string& framework, const mesos::Call::Accept& accept);

  // For whoever decides. `message` goes into the task's TASK_KILLED, until `forget` or another launch of its
  // id.
  void kill(const std::string& framework, const std::string& agent, const std::string& task,
            std::string message);
  void shut_down(const std::string& framework, const std::string& agent, const std::string& executor);
  void forget(const std::string& framework, const std::string& task) { messages_.erase({framework, task}); }
  // The frameworks that have got a call since this was last asked.
  [[nodiscard]] std::set<std::string> take_woken() { return std::exchange(woken_, {}); }

 private:
  mesos::Call& add(const std::string& framework, mesos::Call::Type type);

  ByName<std::deque<mesos::Call>> calls_;                                // by framework; none is empty
  std::map<std::pair<std::string, std::string>, std::string> messages_;  // by framework and task
  std::set<std::string> woken_;
};

}  // namespace mpp
