#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "policy/protocol/machine.h"
#include "tests/unit/policy/simulation/master.h"

namespace mpp::simulation {

class Link;

// A scheduler's connection to the proxy. A driver's outlasts the proxy's process, as the next one dials it.
struct Line {
  struct Shown {
    Allocator::Offer offer;
    std::string id;
    Time declined = {}, filter_ends = {};
  };

  explicit Line(Timeline& timeline) : to_proxy(timeline), to_scheduler(timeline) {}

  Wire to_proxy, to_scheduler;
  std::string name;                      // the framework's
  std::string driver_pid;                // empty for a v1 scheduler
  bool open = true;                      // the scheduler still listens
  Link* link = nullptr;                  // null while no process serves it
  std::map<std::string, Shown> offered;  // by id, those that it has not answered
  std::vector<Shown> declined;           // since its last REVIVE, subscription or reload
  std::function<void(const mesos::Event&)> on_event;
  std::function<void(int revive)> on_revived;  // the proxy has answered the REVIVE of this number
  Step on_end;
};
using LinePtr = std::shared_ptr<Line>;

// What outlasts a process. A write is durable only some time after it was made.
class Disk final : public Archive {
 public:
  explicit Disk(Timeline& timeline) : timeline_(timeline) {}

  void put(std::string key, std::string value) override { write(std::move(key), std::move(value)); }
  void erase(const std::string& key) override { write(key, std::nullopt); }
  [[nodiscard]] std::uint64_t changes() const override { return changes_; }
  [[nodiscard]] std::uint64_t durable_changes() const override { return changes_ - pending_.size(); }
  // For a disk that is not flushed.
  void when_synced(Step step) { waiting_.push_back(std::move(step)); }
  // Only the oldest `count` of the pending writes become durable, and those of one moment all or none.
  void sync(std::size_t count);
  [[nodiscard]] std::size_t pending() const { return pending_.size(); }
  [[nodiscard]] const Archived& durable() const { return durable_; }

 private:
  void write(std::string key, std::optional<std::string> value);

  Timeline& timeline_;
  Archived durable_;
  std::uint64_t changes_ = 0;
  std::vector<std::tuple<Time, std::string, std::optional<std::string>>> pending_;
  std::vector<Step> waiting_;
};

// All that proxy/ does for the state machines, on the simulated network: one process after another.
class Proxy {
 public:
  static constexpr Duration kGrace = 24h;
  static constexpr Duration kAbsenceTimeout = 15s;

  struct Observer {
    std::function<void(const Line&, const mesos::Offer&)> on_shown;
    std::function<void(const mesos::Call&)> on_sent;  // to the master
    Step on_policy;                                   // a process has put the last policy in force
  };
  enum class Stop { kPlanned, kCrash, kHostDies };

  Proxy(Timeline& timeline, Master& master, bool operator_api, Observer observer);
  ~Proxy();

  void write_policy(const std::string& text);
  void start();
  void stop(Stop how);
  [[nodiscard]] bool runs() const { return process_ != nullptr; }
  void on_leader_change();

  // From schedulers.
  void subscribe(const LinePtr& line, const mesos::Call::Subscribe& subscribe);
  void call(const LinePtr& line, const mesos::Call& call, int revive);
  void hang_up(const LinePtr& line);
  [[nodiscard]] const std::list<LinePtr>& lines() const { return lines_; }

 private:
  friend class Link;
  friend class ViewFeed;
  struct Process;

  void end_process(Duration unnoticed);

  Timeline& timeline_;
  Master& master_;
  bool operator_api_;
  Observer observer_;
  Disk disk_{timeline_};
  std::string policy_;
  std::list<LinePtr> lines_;  // the open ones
  std::unique_ptr<Process> process_;
};

}  // namespace mpp::simulation
