#pragma once

// A case of `test`: a scenario, and what its writer expects of it.

#include <memory>
#include <string>
#include <vector>

#include "policy/analysis/scenario.h"

namespace mpp {

struct Expectation {
  enum class Of {
    // These are about the subscription and its offers.
    kRule,
    kRejected,
    kRole,
    kAudited,
    kOffers,
    kOffer,
    // These are about the launch.
    kRefused,
    kResources,
    kLabel,
    kVariable,
    kContainerizer,
    kImage,
    kUser,
    kCommandUser,
    kParameters,
    kNetwork,
  };

  Of of = Of::kRule;
  std::string key;  // as the writer named it, such as "container.image"
  int line = 0;
  int column = 0;
  // In any order. For kRejected and kRefused: "true", "false" or a part of the message.
  std::vector<std::string> values;
  std::string name;  // the host for kOffer, or that of the label or variable
};

struct Case {
  std::string name;
  Scenario scenario;
  std::vector<Expectation> expectations;
};

struct Difference {
  const Expectation* expectation = nullptr;
  std::string expected;
  std::string actual;
  std::vector<std::string> notes;  // why it came out so
};

// How an expectation spells resources: one entry for each name and role, such as "cpus(spark):2".
[[nodiscard]] std::vector<std::string> resource_entries(const Resources& resources);

// None if the case passes.
[[nodiscard]] std::vector<Difference> run_case(const std::shared_ptr<const Policy>& policy, const Case& test,
                                               Time now);

}  // namespace mpp
