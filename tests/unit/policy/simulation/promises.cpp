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

int Promises::cpus_under_rule(Count count, const std::string& principal, const std::string& id) const {
  const auto counts = [&](const Use& use) {
    return RuleKeys::governs(use.framework.name()) && counts_on(cluster_.agents.at(use.agent), count) &&
           (principal.empty() || use.framework.principal() == principal) &&
           (id.empty() || use.framework_id() == id);
  };
  int cpus = 0;
  for (const auto& [task_id, task] : cluster_.tasks) cpus += task.runs() && counts(task) ? task.cpus : 0;
  for (const auto& [key, executor] : cluster_.executors)
    cpus += counts(executor) && (count == Count::kAll || !executor.follows_exit) ? executor.cpus : 0;
  for (const auto& [agent_id, agent] : cluster_.agents) {
    for (const auto& [role, reserved] : agent.reserved) {
      for (const auto& [maker, amount] : reserved)
        cpus += counts_on(agent, count) && (principal.empty() || maker == principal) ? amount : 0;
    }
  }
  return cpus;
}

int Promises::tasks_under_rule(Count count, bool with_unreachable_shares) const {
  return static_cast<int>(std::ranges::count_if(cluster_.tasks, [&](const auto& entry) {
    const Task& task = entry.second;
    return task.runs() && RuleKeys::governs(task.framework.name()) &&
           ((with_unreachable_shares && task.info.has_labels()) ||
            counts_on(cluster_.agents.at(task.agent), count));
  }));
}

// Whether `whole_agent` keeps the agent from this framework.
bool Promises::is_shared(const Agent& agent, const mesos::FrameworkInfo& framework) const {
  return std::ranges::any_of(cluster_.uses(), [&](const Use* use) {
    return use->agent == agent.id() && use->framework_id() != framework.id().value() &&
           (RuleKeys::governs(framework.name()) || RuleKeys::governs(use->framework.name()));
  });
}

void Promises::check_launch(const Task& task) {
  if (!RuleKeys::governs(task.framework.name())) return;
  if (const auto sent = launches_.find(task.id());
      sent != launches_.end() && policies_.size() > 1 && sent->second <= policies_.rbegin()[1].until + 1s) {
    // It was on its way then, or admitted and waiting for the store.
    used_at_reload_ += task.cpus + (task.info.has_executor_id() ? kExecutorCpus : 0);
  }
  if (task.cpus > 0) check_growth("task " + task.id(), task);
  const int seats = tasks_under_rule(Count::kWhatTheProxyMustKnow, true);
  promise(lately([&](const RuleKeys& keys) { return is_within(seats, keys.seats); }),
          "task " + task.id() + " overdraws the pool");
  const int tasks = tasks_under_rule(Count::kWhatTheProxyMustKnow, false);
  promise(lately([&](const RuleKeys& keys) { return is_within(tasks, keys.total_tasks); }),
          "task " + task.id() + " passes the number of tasks");
  const Agent& agent = cluster_.agents.at(task.agent);
  promise(!is_shared(agent, task.framework) || !counts_on(agent, Count::kWhatTheProxyMustKnow) ||
              lately([](const RuleKeys& keys) { return !keys.whole_agent; }),
          "task " + task.id() + " shares an agent that it should have whole");
}

void Promises::check_growth(const std::string& subject, const Use& use) const {
  const int used = cpus_under_rule(Count::kWhatTheProxyMustKnow);
  promise(lately([&](const RuleKeys& keys) { return is_within(used, most_cpus(keys)); }),
          subject + " passes the total: " + std::to_string(used) + " CPUs are in use");
  const int own =
      cpus_under_rule(Count::kWhatTheProxyMustKnow, use.framework.principal(), use.framework_id());
  promise(lately([&](const RuleKeys& keys) { return is_within(own, keys.cpus_per_framework); }),
          subject + " passes the limit per framework");
  const int of_principal = cpus_under_rule(Count::kWhatTheProxyMustKnow, use.framework.principal());
  promise(lately([&](const RuleKeys& keys) { return is_within(of_principal, keys.cpus_per_principal); }),
          subject + " passes the limit per principal");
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
  const Time launched = launches_.at(task.id());  // a frozen master may take the launch much later
  return RuleKeys::governs(task.framework.name()) && lately([&](const RuleKeys& keys) {
           if (keys.max_run_seconds > 0 && timeline_.now() >= launched + keys.max_run_seconds * 1s - 4s)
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
  const int tasks = tasks_under_rule(Count::kAll, true) + 1;
  if (scheduler.wanted_cpus() == 0 || !is_within(tasks, keys.seats) || !is_within(tasks, keys.total_tasks))
    return;
  const auto has_room = [&](int cpus) {
    return is_within(cpus_under_rule(Count::kAll) + cpus, keys.total_cpus) &&
           is_within(cpus_under_rule(Count::kAll, temper.principal) + cpus, keys.cpus_per_principal) &&
           is_within(cpus_under_rule(Count::kAll, temper.principal, scheduler.id()) + cpus,
                     keys.cpus_per_framework);
  };
  for (const auto& [id, agent] : cluster_.agents) {
    const Executor* executor = find_in(cluster_.executors, std::pair(scheduler.id(), id));
    const std::string role = roles_of(at_master).front();
    const int own = cluster_.unused_reserved(agent, role)[temper.principal];
    const int wanted = scheduler.wanted_cpus() + (temper.has_executor && !executor ? kExecutorCpus : 0) - own;
    const bool fits = wanted <= 0 || (cluster_.unused_cpus(agent) >= wanted && has_room(wanted));
    promise(!fits || (!keys.rack.empty() && keys.rack != agent.rack()) ||
                (policies_.back().keys.whole_agent && is_shared(agent, at_master)),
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
