#pragma once

#include <map>
#include <set>
#include <string>

#include "tests/unit/policy/simulation/proxy.h"

namespace mpp::simulation {

struct Temper {
  enum class Kind {
    kWorker,   // keeps a number of short tasks running, and declines the rest
    kService,  // the same with tasks that stay; it suppresses offers, and sends UPDATE_FRAMEWORK at each
               // start
    kGreedy,   // fills each offer with one task, as Spark does
    kIdle,     // declines everything
    kKeeper,   // a worker that runs its tasks on reservations, as Marathon does, and unreserves idle ones
    kSitter,   // holds offers for a long time, and launches nothing
  };

  std::string name;
  std::string principal;
  std::string role;
  Kind kind;
  bool driver;
  bool multi_role;
  double failover_timeout;  // one with 0 never comes back under its id
  double filter_seconds;
  Duration thinking_time;
  int task_cpus;
  bool has_executor;
  bool partition_aware;
};

// A framework's scheduler. It does all that Mesos asks of one, and no more: it revives when it wants more,
// and repeats that only if its REVIVE got no answer.
class Scheduler {
 public:
  Scheduler(Timeline& timeline, Master& master, Proxy& proxy, Temper temper);
  Scheduler(Scheduler&&) = delete;

  // It exits and starts anew after a while. With `direct` it goes straight to the master, and launches
  // nothing.
  void restart(bool direct);
  // It tears its framework down and starts another.
  void tear_down();
  void change_demand();
  // From here its demand stays, its tasks run for ever, and it answers each offer at once with a long filter.
  void calm_down();
  void stir_up() { calm_ = false; }

  [[nodiscard]] const Temper& temper() const { return temper_; }
  // Empty until the master has given one.
  [[nodiscard]] const std::string& id() const { return info_.id().value(); }
  [[nodiscard]] bool subscribed() const { return subscribed_ && !direct_; }
  // The CPUs of the smallest task that it would launch, or 0 if it wants none.
  [[nodiscard]] int wanted_cpus() const;
  // It has given up this former framework of its own, or asked for the end of this task.
  [[nodiscard]] bool has_given_up(const Task& task) const {
    return given_up_.contains(task.framework_id()) || killed_.contains(task.id());
  }

 private:
  struct OwnTask {
    int cpus;
    Time unconfirmed_since;  // Time::max() once it has had a status
  };

  void connect();
  void hang_up();
  void begin_anew();
  void look_after();
  void on_event(const mesos::Event& event);
  void on_subscribed(const std::string& framework_id);
  void on_status(const mesos::TaskStatus& status);
  void answer_offer(const std::string& offer_id);
  void add_launch(const mesos::Offer& offer, int cpus, mesos::Call::Accept& accept);
  void add_reservation(int cpus, int sign, mesos::Call::Accept& accept) const;
  void kill(const std::string& task_id);
  void revive();
  void send(mesos::Call call, mesos::Call::Type type);
  [[nodiscard]] int missing_cpus() const;

  Timeline& timeline_;
  Master& master_;
  Proxy& proxy_;
  Temper temper_;
  mesos::FrameworkInfo info_;
  LinePtr line_;
  ConnectionPtr stream_;              // if it is direct
  std::shared_ptr<bool> connection_;  // ends with either, and cancels what waits for it
  bool direct_ = false;
  bool has_been_direct_ = false;
  bool subscribed_ = false;
  bool suppressed_ = false;
  bool calm_ = false;
  int demand_ = 0;  // CPUs
  std::map<std::string, mesos::Offer> offers_;
  std::map<std::string, OwnTask> tasks_;
  std::set<std::string> given_up_, killed_;
  int revives_ = 0;
  int revives_answered_ = 0;
  int serial_ = 0;
};

}  // namespace mpp::simulation
