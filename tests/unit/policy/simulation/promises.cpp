#include "tests/unit/policy/simulation/promises.h"

#include <algorithm>

#include "policy/mesos/roles.h"

namespace mpp::simulation {
namespace {

void promise(bool kept, const std::string& otherwise) {
  if (!kept) throw BrokenPromise(otherwise);
}

bool is_within(int amount, int limit) { return limit == 0 || amount <= limit; }

}  // namespace

RuleKeys RuleKeys::any(Timeline& timeline, bool operator_api) {
  RuleKeys keys{.role = timeline.pick({"", "one", "one", "two", "two", "dev", Master::kForbiddenRole}),
                .rack = timeline.pick({"", "", "r0", "r1"})};
  if (!operator_api) return keys;
  keys.total_cpus = timeline.pick({0, 2, 4, 4, 6});
  keys.cpus_per_framework = timeline.pick({0, 0, 0, 3});
  keys.seats = timeline.pick({0, 0, 0, 2});
  keys.max_run_seconds = timeline.pick({0, 0, 0, 0, 6});
  keys.reclaim = keys.total_cpus > 0 && timeline.one_in(4);
  return keys;
}

std::string RuleKeys::policy() const {
  const auto key = [](int value, const std::string& before, const std::string& after) {
    return value > 0 ? before + std::to_string(value) + after : "";
  };
  const std::string limits = key(total_cpus, "total: {cpus: ", "}, ") +
                             key(cpus_per_framework, "per_framework: {cpus: ", "}, ") +
                             (reclaim ? "reclaim: {among: principal, after: 5s}" : "");
  return key(seats, "pools: {seats: {amount: ", "}}\n") + "rules: [{name: team, match: {name: 'in*'}" +
         (role.empty() ? "" : ", role: " + role) +
         (rack.empty() ? "" : ", constraints: [rack == " + rack + "]") +
         (limits.empty() ? "" : ", limits: {" + limits + "}") +
         (seats > 0 ? ", pools: {seats: {per_task: 1}}" : "") +
         key(max_run_seconds, ", tasks: {max_run_time: ", "s}") + "}]";
}

// Under `reclaim` the total is passed for the time of a kill, by one share at most. Use that was above a
// lowered total stays.
int Promises::most_cpus(const RuleKeys& keys) const {
  if (!keys.reclaim) return keys.total_cpus;
  return std::max(keys.total_cpus, used_at_reload_) + (keys.total_cpus + 1) / 2;
}

void Promises::on_policy(const RuleKeys& keys) {
  if (!policies_.empty()) policies_.back().until = timeline_.now();
  policies_.push_back({keys});
  used_at_reload_ = cpus_under_rule(Count::kAll);
}

template <typename Test>
bool Promises::lately(const Test& test) const {
  return std::ranges::any_of(
      policies_, [&](const InForce& one) { return one.until > timeline_.now() - 10s && test(one.keys); });
}

const Scheduler& Promises::owner(const Task& task) const {
  return *std::ranges::find(schedulers_, task.framework.name(),
                            [](const Scheduler& one) { return one.temper().name; });
}

bool Promises::counts_on(const Agent& agent, Count count) const {
  return count == Count::kAll ||
         (agent.state != Agent::State::kUnreachable && agent.reachable_since < timeline_.now() - 10s);
}

int Promises::cpus_under_rule(Count count, const mesos::FrameworkInfo* framework) const {
  const auto counts = [&](const Use& use) {
    return RuleKeys::governs(use.framework.name()) && counts_on(cluster_.agents.at(use.agent), count) &&
           (!framework || use.framework_id() == framework->id().value());
  };
  int cpus = 0;
  for (const auto& [id, task] : cluster_.tasks) cpus += task.runs() && counts(task) ? task.cpus : 0;
  for (const auto& [key, executor] : cluster_.executors)
    cpus += counts(executor) && (count == Count::kAll || !executor.follows_exit) ? executor.cpus : 0;
  for (const auto& [id, agent] : cluster_.agents) {
    for (const auto& [role, reserved] : agent.reserved) {
      for (const auto& [principal, amount] : reserved)
        cpus += counts_on(agent, count) && (!framework || principal == framework->principal()) ? amount : 0;
    }
  }
  return cpus;
}

// A task that was launched with a share keeps it while it is unreachable.
int Promises::seats_taken(Count count) const {
  return static_cast<int>(std::ranges::count_if(cluster_.tasks, [&](const auto& entry) {
    const Task& task = entry.second;
    return task.runs() && RuleKeys::governs(task.framework.name()) &&
           (task.info.has_labels() || counts_on(cluster_.agents.at(task.agent), count));
  }));
}

void Promises::check_launch(const Task& task) {
  if (!RuleKeys::governs(task.framework.name())) return;
  if (const auto sent = launches_.find(task.id());
      sent != launches_.end() && policies_.size() > 1 && sent->second <= policies_.rbegin()[1].until + 1s) {
    // It was on its way then, or admitted and waiting for the store.
    used_at_reload_ += task.cpus + (task.info.has_executor_id() ? kExecutorCpus : 0);
  }
  if (task.cpus > 0) check_growth("task " + task.id(), task);
  promise(lately([&](const RuleKeys& keys) {
            return is_within(seats_taken(Count::kWhatTheProxyMustKnow), keys.seats);
          }),
          "task " + task.id() + " overdraws the pool");
}

void Promises::check_growth(const std::string& subject, const Use& use) const {
  const int used = cpus_under_rule(Count::kWhatTheProxyMustKnow);
  promise(lately([&](const RuleKeys& keys) { return is_within(used, most_cpus(keys)); }),
          subject + " passes the total: " + std::to_string(used) + " CPUs are in use");
  const int own = cpus_under_rule(Count::kWhatTheProxyMustKnow, &use.framework);
  promise(lately([&](const RuleKeys& keys) { return is_within(own, keys.cpus_per_framework); }),
          subject + " passes the limit per framework");
}

void Promises::check_shown(const Line& line, const mesos::Offer& offer,
                           const std::list<LinePtr>& lines) const {
  const std::string subject = "offer " + offer.id().value() + " to " + line.name;
  const Temper& temper = std::ranges::find(schedulers_, line.name, [](const Scheduler& one) {
                           return one.temper().name;
                         })->temper();
  promise(temper.multi_role ? offer.allocation_info().role() == temper.role : !offer.has_allocation_info(),
          subject + " is not in the role that it asked for");
  if (!RuleKeys::governs(line.name)) return;
  const std::string& rack = cluster_.agents.at(offer.agent_id().value()).rack();
  promise(lately([&](const RuleKeys& keys) { return keys.rack.empty() || keys.rack == rack; }),
          subject + " fails the constraint");
  // An offer may have been made before a recent DECLINE. A pool's release rightly brings all offers back,
  // and only under a limit does the proxy remember declines.
  const Line::Shown& shown = line.offered.at(offer.id().value());
  const auto covers = [&, now = timeline_.now()](const Line::Shown& refused) {
    return refused.offer.agent == shown.offer.agent && refused.offer.contains(shown.offer) &&
           now > refused.declined + 5s && now < refused.filter_ends - 1s;
  };
  promise(std::ranges::none_of(line.declined, covers) || lately([](const RuleKeys& keys) {
            return keys.seats > 0 || keys.total_cpus == 0 || keys.reclaim;
          }),
          subject + " shows what its own filter has refused");
  int held = cpus_under_rule(Count::kWhatTheProxyMustKnow);
  for (const LinePtr& other : lines) {
    for (const auto& [id, one] : other->offered) held += RuleKeys::governs(other->name) ? one.offer.cpus : 0;
  }
  promise(cpus_of(offer.resources()) == 0 ||
              lately([&](const RuleKeys& keys) { return is_within(held, most_cpus(keys)); }),
          subject + " passes the total: tasks and offers have " + std::to_string(held) + " CPUs");
}

bool Promises::is_due(const Task& task) const {
  return RuleKeys::governs(task.framework.name()) && lately([&](const RuleKeys& keys) {
           if (keys.max_run_seconds > 0 && timeline_.now() >= task.launched + keys.max_run_seconds * 1s - 4s)
             return true;
           return keys.reclaim && std::ranges::any_of(cluster_.tasks, [&](const auto& other) {
                    return other.second.framework.principal() != task.framework.principal();
                  });
         });
}

void Promises::on_sent(const mesos::Call& call) {
  for (const mesos::Offer::Operation& operation : call.accept().operations()) {
    for (const mesos::TaskInfo& task : operation.launch().task_infos())
      launches_[task.task_id().value()] = timeline_.now();
  }
  const auto killed = cluster_.tasks.find(call.kill().task_id().value());
  if (killed != cluster_.tasks.end() && is_due(killed->second)) due_kills_.insert(killed->first);
}

void Promises::check_kill(const Task& task) const {
  promise(owner(task).has_given_up(task) || due_kills_.contains(task.id()),
          "task " + task.id() + " is killed, though that was neither asked for nor due");
}

void Promises::check_removal(const Task& task) const {
  promise(owner(task).has_given_up(task),
          "task " + task.id() + " ends with framework " + task.framework_id() + ", which did not leave");
}

void Promises::check_waiting(const Scheduler& scheduler, const mesos::FrameworkInfo& at_master) const {
  const Temper& temper = scheduler.temper();
  const RuleKeys keys = RuleKeys::governs(temper.name) ? policies_.back().keys : RuleKeys();
  if (scheduler.wanted_cpus() == 0 || !is_within(seats_taken(Count::kAll) + 1, keys.seats)) return;
  for (const auto& [id, agent] : cluster_.agents) {
    const Executor* executor = find_in(cluster_.executors, std::pair(scheduler.id(), id));
    const std::string role = roles_of(at_master).front();
    const int own = cluster_.unused_reserved(agent, role)[temper.principal];
    const int wanted = scheduler.wanted_cpus() + (temper.has_executor && !executor ? kExecutorCpus : 0) - own;
    const bool fits = wanted <= 0 ||
                      (cluster_.unused_cpus(agent) >= wanted &&
                       is_within(cpus_under_rule(Count::kAll) + wanted, keys.total_cpus) &&
                       is_within(cpus_under_rule(Count::kAll, &at_master) + wanted, keys.cpus_per_framework));
    promise(!fits || (!keys.rack.empty() && keys.rack != agent.rack()),
            scheduler.id() + " waits for " + std::to_string(scheduler.wanted_cpus()) + " CPUs, which " + id +
                " and its limits have free");
  }
}

void Promises::check_rest(const Master& master) const {
  const RuleKeys& keys = policies_.back().keys;
  for (const Scheduler& scheduler : schedulers_) {
    const Temper& temper = scheduler.temper();
    const mesos::FrameworkInfo* at_master = master.framework(scheduler.id());
    promise(scheduler.subscribed() && at_master != nullptr, temper.name + " is not subscribed");
    const std::vector<std::string> roles = roles_of(*at_master);
    const std::string& role = RuleKeys::governs(temper.name) && !keys.role.empty() ? keys.role : temper.role;
    // Before 1.9 a new role waits for the scheduler's next SUBSCRIBE.
    promise(master.release() < 10900 ? roles.size() == 1 : roles == std::vector{role},
            scheduler.id() + " is not in role " + role);
    promise(at_master->failover_timeout() == to_seconds(Proxy::kGrace),
            scheduler.id() + " lacks the failover grace");
    check_waiting(scheduler, *at_master);
  }
  for (const auto& [id, task] : cluster_.tasks) {
    promise(task.framework_id() == owner(task).id() ||
                master.failover_timeout(task.framework_id()) != to_seconds(Proxy::kGrace),
            "task " + id + " lives on the failover grace of a framework that has left");
    promise(task.unacknowledged.empty() || task.framework_id() != owner(task).id(),
            "a status of task " + id + " is never acknowledged");
  }
}

}  // namespace mpp::simulation
