#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "policy/archive.h"
#include "policy/cluster/cluster_view.h"
#include "policy/cluster/usage.h"
#include "policy/mesos/record.pb.h"

namespace mpp {

// An executor's id is unique only within one framework on one agent.
struct ExecutorKey {
  using View = std::tuple<std::string_view, std::string_view, std::string_view>;  // finds one without a copy

  std::string framework, agent, id;

  auto operator<=>(const ExecutorKey&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
  auto operator<=>(const View& other) const { return View(framework, agent, id) <=> other; }
};

// An executor that runs, or lately ran.
struct KnownExecutor {
  // Complete if the proxy launched the executor. Otherwise it has only the ids, until a snapshot adds the
  // rest.
  ExecutorRecord record;
  Footprint footprint = {};
  bool stored = false;  // the proxy launched it, so `record` is in the archive
  Time launched = {};   // or when the proxy first heard of it; zero if unknown
  // The tasks that were launched on it while it was not known to run. If the master refuses them all, it did
  // not start.
  std::vector<std::string> first_tasks = {};
  // When it seemed to end. The stored record stays until an offer no longer lists the executor, since a
  // launch that crossed the FAILURE event may have started it again.
  Time ended = Time::max();
  std::uint32_t listed_in = 0;  // the last snapshot that had it
  bool is_default = false;  // a snapshot has shown that it is the default executor, which runs task groups

  [[nodiscard]] ExecutorKey key() const {
    return {record.framework_id(), record.agent_id(), record.executor_id()};
  }
  [[nodiscard]] bool runs() const { return ended == Time::max(); }
  // Whether `record` has its resources and the digest of its ExecutorInfo.
  [[nodiscard]] bool described() const { return stored || record.has_digest(); }
};

// The executors of all frameworks, counted in the usage. No operator event tells of them, so they are known
// from launches, snapshots, offers and FAILURE events.
class ExecutorLedger {
 public:
  ExecutorLedger(Usage& usage, const ClusterView& view, Archive& archive)
      : usage_(usage), view_(view), archive_(archive) {}

  // Throws std::runtime_error if a stored entry is damaged.
  void restore(const Archived& archived);

  [[nodiscard]] const KnownExecutor* find(std::string_view framework, std::string_view agent,
                                          std::string_view id) const;
  [[nodiscard]] const KnownExecutor* find(const ExecutorKey& key) const { return find_in(executors_, key); }
  [[nodiscard]] std::vector<const KnownExecutor*> running_on(std::string_view framework,
                                                             std::string_view agent) const;
  void launched(KnownExecutor executor);
  // A task is being launched on this agent, with this executor or with none. Call it after `launched`.
  void note_launch(const TaskKey& task, const std::string& agent, const std::string& executor, Time now);
  void launch_refused(const TaskKey& first_task, Time now);
  void ended(const std::string& framework, const std::string& agent, const std::string& id, Time now);
  // Takes note of the executors that an offer lists. False if a snapshot has yet to describe one of them.
  [[nodiscard]] bool note_offer(const std::string& framework, const mesos::Offer& offer, Time now);
  void note_task(const mesos::Task& task, Time now);
  // The two halves of a snapshot. The second needs its agents.
  Job reset(const Listing& snapshot, Time requested);
  void snapshot_taken();
  void erase_framework(const std::string& framework);

  // Whether an offer has listed an executor that is newer than this snapshot and is not `described`.
  [[nodiscard]] bool undescribed_since(Time snapshot) const { return last_undescribed_ >= snapshot; }
  // Whether some framework for which `test` holds has a running executor.
  [[nodiscard]] bool any_of(const std::function<bool(const std::string& framework)>& test) const;

  // Called whenever an executor is added to the usage (1) or taken out of it (-1).
  std::function<void(const KnownExecutor&, int sign)> on_count;
  // Calls `on_count` for each executor that runs now.
  void count_all_in() const;

 private:
  using Name = ExecutorKey::View;
  using Executors = std::map<ExecutorKey, KnownExecutor, std::less<>>;

  void take_listed(const mesos::OperatorResponse::GetExecutors::Executor& running, Time requested);
  KnownExecutor& put(KnownExecutor executor);
  KnownExecutor& note_running(const Name& name, const Resources& in_its_role, Time now);
  void forget_first_tasks(KnownExecutor& executor);
  void set_ended(KnownExecutor& executor, Time ended);
  void count(const KnownExecutor& executor, int sign);
  Executors::iterator erase(Executors::iterator entry);

  Usage& usage_;
  const ClusterView& view_;
  Archive& archive_;
  Executors executors_;
  std::map<TaskKey, ExecutorKey> by_first_task_;
  std::vector<ExecutorKey>
      just_launched_;  // not in the current snapshot, and launched at most kLaunchDelay before it
  std::uint32_t snapshots_ = 0;
  Time last_undescribed_ = Time::min();
};

}  // namespace mpp
