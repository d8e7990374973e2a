#pragma once

#include <cstdint>
#include <list>

#include "tests/unit/policy/simulation/promises.h"

namespace mpp::simulation {

// One cluster, made from a seed: storms of faults, and after each a calm, in which all must come to rest.
class Simulation {
 public:
  Simulation(std::uint64_t seed, bool tracing);

  // Throws BrokenPromise.
  void run();
  [[nodiscard]] int faults() const { return faults_; }

 private:
  [[nodiscard]] int any_release();
  [[nodiscard]] RuleKeys any_keys();
  void add_scheduler(const std::string& name);
  void reload(const RuleKeys& keys);
  [[nodiscard]] Scheduler& any_scheduler();
  void storm();
  // Any number stands for some kind, and 0 for the death of the proxy's host.
  void inject_fault(int kind);
  void come_to_rest();

  Timeline timeline_;
  Cluster cluster_;
  bool crowded_ = timeline_.one_in(3);  // many frameworks share a small total, and no other key revives them
  bool operator_api_ = crowded_ || !timeline_.one_in(4);
  bool has_keepers_ = timeline_.one_in(4);
  RuleKeys keys_;
  std::list<Scheduler> schedulers_;
  Promises promises_{timeline_, cluster_, schedulers_};
  Master master_;
  Proxy proxy_;
  int faults_ = 0;
};

}  // namespace mpp::simulation
