#include "tests/unit/policy/simulation/simulation.h"

namespace mpp::simulation {
namespace {

// Longer than any wait of the proxy's, of the master's model or of a scheduler's.
constexpr Duration kRestTime = 45s;
// A task with a share of a pool keeps it, and its whole agent, this long after the master has ended it
// unseen by the agent.
constexpr Duration kUnconfirmedEndTime = 2min;
constexpr Duration kLongestUnrest = 8min;

}  // namespace

Simulation::Simulation(std::uint64_t seed, bool tracing)
    : timeline_(seed, tracing),
      master_(timeline_, cluster_, any_release(),
              {.on_launch = [this](const Task& task) { promises_.check_launch(task); },
               .on_kill = [this](const Task& task) { promises_.check_kill(task); },
               .on_removal = [this](const Task& task) { promises_.check_removal(task); },
               .on_reserve = [this](const Use& use) { promises_.check_growth("a reservation", use); },
               .on_return = [this] { promises_.on_agent_return(); },
               .on_leader = [this] { proxy_.on_leader_change(); }}),
      proxy_(timeline_, master_, operator_api_,
             {.on_shown =
                  [this](const Line& line, const mesos::Offer& offer) {
                    promises_.check_shown(line, offer, proxy_.lines());
                  },
              .on_sent = [this](const mesos::Call& call) { promises_.on_sent(call); },
              .on_policy = [this] { promises_.on_policy(keys_); }}) {
  for (int index = 1 + timeline_.below(3); index >= 0; --index) {
    const std::string id = "a" + std::to_string(index);
    Agent& agent = cluster_.agents[id];
    agent.cpus = crowded_ ? (cluster_.agents.size() == 1 ? 8 : 2) : timeline_.pick({2, 4, 8});
    agent.info.set_hostname(id);
    agent.info.mutable_id()->set_value(id);
    mesos::Attribute& rack = *agent.info.add_attributes();
    rack.set_name("rack");
    rack.set_type(mesos::Value::TEXT);
    rack.mutable_text()->set_value("r" + std::to_string(index % 2));
  }
  timeline_.trace([&] {
    std::string text = "Mesos " + master_.version() + (operator_api_ ? "" : " without the operator API");
    for (const auto& [id, agent] : cluster_.agents)
      text += ", " + id + " has " + std::to_string(agent.cpus) + " CPUs";
    return text;
  });
  for (int index = crowded_ ? timeline_.pick({1, 2, 2, 4, 7}) : timeline_.pick({0, 1, 2, 3}); index >= 0;
       --index)
    add_scheduler("in" + std::to_string(index));
  if (timeline_.one_in(2)) add_scheduler("out");
}

int Simulation::any_release() {
  return timeline_.pick(
      {10403, 10500, 10602, 10602, 10702, 10703, 10800, 10801, 10900, 11000, 11100, 11100, 11100});
}

RuleKeys Simulation::any_keys() {
  if (crowded_) return {.total_cpus = timeline_.pick({3, 3, 4})};
  RuleKeys keys = RuleKeys::any(timeline_, operator_api_);
  if (has_keepers_) keys.role = "one";  // the proxy refuses a reload that would strand reservations
  return keys;
}

void Simulation::add_scheduler(const std::string& name) {
  using enum Temper::Kind;
  Temper temper{
      .name = name,
      .principal = timeline_.pick({"ann", "bob"}),
      .role = timeline_.pick({"*", "dev"}),
      .kind = timeline_.pick({kWorker, kWorker, kService, kService, kGreedy, kIdle, kIdle, kSitter}),
      .driver = timeline_.one_in(2),
      .multi_role = timeline_.one_in(2),
      .failover_timeout = timeline_.pick({0.0, 3600.0, 3600.0}),
      .filter_seconds = timeline_.pick({5.0, 3600.0, 3600.0}),
      .thinking_time = timeline_.pick({0ms, 20ms, 300ms}),
      .task_cpus = timeline_.pick({1, 2, 3}),
      .has_executor = timeline_.one_in(4),
      .partition_aware = timeline_.one_in(3)};
  if (has_keepers_ && RuleKeys::governs(name) && timeline_.one_in(2)) {
    temper.kind = kKeeper;
    temper.principal = name;
    temper.role = "dev";
    temper.has_executor = false;
  }
  timeline_.trace([&] {
    return name + ": of kind " + std::to_string(static_cast<int>(temper.kind)) +
           (temper.driver ? ", a driver" : "") + (temper.has_executor ? ", with an executor" : "") + ", in " +
           temper.role + ", with tasks of " + std::to_string(temper.task_cpus) + " CPUs";
  });
  schedulers_.emplace_back(timeline_, master_, proxy_, temper);
}

void Simulation::reload(const RuleKeys& keys) {
  keys_ = keys;
  master_.expects_declines = keys.whole_agent;  // a shared agent is declined for seconds at a time
  timeline_.trace([&] { return "policy: " + keys.policy(); });
  proxy_.write_policy(keys.policy());
}

Scheduler& Simulation::any_scheduler() {
  return *std::next(schedulers_.begin(), timeline_.below(static_cast<int>(schedulers_.size())));
}

void Simulation::inject_fault(int kind) {
  Scheduler& anyone = any_scheduler();
  const auto stop_proxy = [this](Proxy::Stop how) {
    proxy_.stop(how);
    timeline_.after(timeline_.between(600ms, timeline_.pick({700ms, 700ms, 6000ms})),
                    [this] { proxy_.start(); });
  };
  const std::pair<const char*, Step> faults[] = {
      {"the proxy's host dies", [&] { stop_proxy(Proxy::Stop::kHostDies); }},
      {"the proxy crashes", [&] { stop_proxy(Proxy::Stop::kCrash); }},
      {"the proxy is restarted", [&] { stop_proxy(Proxy::Stop::kPlanned); }},
      {"the policy is reloaded", [&] { reload(any_keys()); }},
      {"the master fails over",
       [&] {
         const Duration downtime = timeline_.between(1100ms, 3000ms);
         master_.fail_over(timeline_.one_in(3) ? any_release() : master_.release(), downtime);
       }},
      {"the master freezes", [&] { master_.freeze(timeline_.between(100ms, 3000ms)); }},
      {"a stream breaks", [&] { master_.cut_a_stream(); }},
      {"an agent is partitioned",
       [&] {
         Agent& agent =
             std::next(cluster_.agents.begin(), timeline_.below(static_cast<int>(cluster_.agents.size())))
                 ->second;
         master_.partition(agent, timeline_.between(1000ms, timeline_.pick({3000ms, 20000ms})));
       }},
      {"a call is lost", [&] { master_.break_next_call(false); }},
      {"an answer is lost", [&] { master_.break_next_call(true); }},
      {"a scheduler restarts", [&] { anyone.restart(false); }},
      {"a scheduler goes past the proxy, or back", [&] { anyone.restart(anyone.subscribed()); }},
      {"a framework is torn down", [&] { anyone.tear_down(); }},
  };
  const auto& fault = faults[static_cast<std::size_t>(kind) % std::size(faults)];
  timeline_.trace([&] { return "FAULT: " + std::string(fault.first); });
  ++faults_;
  fault.second();
}

void Simulation::run() {
  reload(any_keys());
  proxy_.start();
  for (int storms = crowded_ ? 6 : 2; storms > 0; --storms) {
    storm();
    come_to_rest();
    // What the faults have left behind may show only when room comes free, or is wanted.
    for (Scheduler& scheduler : schedulers_) {
      if (scheduler.wanted_cpus() == 0 && !timeline_.one_in(3)) scheduler.change_demand();
    }
    come_to_rest();
  }
}

void Simulation::storm() {
  for (Scheduler& scheduler : schedulers_) scheduler.stir_up();
  // Few kinds of fault, far apart, reach the states that take long to build. Many make each other overlap.
  const int kinds = timeline_.pick({1, 3, 20});
  std::vector<int> chosen(static_cast<std::size_t>(kinds));
  // A proxy that takes over the streams of a dead host inherits the most that it cannot know.
  for (int& kind : chosen) kind = crowded_ && timeline_.one_in(2) ? 0 : timeline_.below(1 << 20);
  const std::chrono::milliseconds gap = timeline_.pick({500ms, 2000ms, 6000ms});
  for (int round = crowded_ ? timeline_.pick({1, 2, 4}) : timeline_.pick({3, 10, 30}); round > 0; --round) {
    timeline_.run_for(timeline_.between(0ms, gap));
    if (timeline_.one_in(2)) any_scheduler().change_demand();
    if (timeline_.one_in(2)) inject_fault(chosen[timeline_.below(kinds)]);
    const int ambush = chosen[timeline_.below(kinds)];
    timeline_.after_messages(1 + timeline_.below(30), [this, ambush] { inject_fault(ambush); });
  }
  timeline_.run_for(1s);
}

void Simulation::come_to_rest() {
  timeline_.trace([] { return "CALM"; });
  timeline_.cancel_ambushes();
  master_.calm_down();
  // A reload revives everybody, which would hide much, so there is one only where nothing could rest.
  if (RuleKeys keys = keys_; keys.role == Master::kForbiddenRole || keys.max_run_seconds > 0) {
    if (keys.role == Master::kForbiddenRole) keys.role = "two";
    keys.max_run_seconds = 0;
    reload(keys);
  }
  for (Scheduler& scheduler : schedulers_) scheduler.calm_down();
  const Time calm = timeline_.now();
  const Duration rest = kRestTime + (keys_.seats > 0 || keys_.whole_agent ? kUnconfirmedEndTime : Duration());
  while (timeline_.now() < std::max(calm, master_.last_call().first) + rest) {
    if (timeline_.now() > calm + kLongestUnrest)
      throw BrokenPromise("nothing changes, yet the master still gets " + master_.last_call().second);
    proxy_.start();
    timeline_.run_for(5s);
  }
  promises_.check_rest(master_);
}

}  // namespace mpp::simulation
