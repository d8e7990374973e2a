#include "policy/analysis/cases.h"

#include <algorithm>
#include <set>

#include "policy/mesos/commands.h"
#include "policy/mesos/roles.h"
#include "policy/rules/docker_options.h"
#include "policy/rules/images.h"
#include "policy/rules/users.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

using Of = Expectation::Of;
using Texts = std::vector<std::string>;

// The container and the command that count for a task: its own, or those of the custom executor that takes
// it.
const mesos::ContainerInfo& container_running(const mesos::TaskInfo& task) {
  return task.has_command() ? task.container() : task.executor().container();
}
const mesos::CommandInfo& command_running(const mesos::TaskInfo& task) {
  return task.has_command() ? task.command() : task.executor().command();
}

// "none" stands for a task with no image, and for a user that the Docker image chooses.
std::string launched_property(Of of, const mesos::TaskInfo& task, const mesos::FrameworkInfo& framework,
                              const mesos::ExecutorInfo* parent) {
  const mesos::ContainerInfo& container = container_running(task);
  const bool docker = is_docker(container);
  if (of == Of::kContainerizer) return docker ? "docker" : "mesos";
  if (of == Of::kImage) {
    if (!has_image(container)) return "none";
    return docker ? container.docker().image() : container.mesos().image().docker().name();
  }
  if (of == Of::kCommandUser) return mesos_user(command_running(task), framework, parent).name;
  if (of == Of::kUser) {
    const std::string user = running_user(task, framework, parent);
    return user.empty() ? "none" : user;
  }
  if (docker && container.docker().network() != mesos::ContainerInfo::DockerInfo::USER) {
    return words::lower(mesos::ContainerInfo::DockerInfo::Network_Name(container.docker().network()));
  }
  for (const mesos::NetworkInfo& network : (parent ? parent->container() : container).network_infos()) {
    if (network.has_name()) return network.name();
  }
  return "host";
}

Texts label_values(const mesos::TaskInfo& task, const std::string& key) {
  Texts values;
  for (const mesos::Label& label : task.labels().labels()) {
    if (label.key() == key) values.push_back(label.value());
  }
  return values;
}

// Docker's parameter `env` wins over a variable.
Texts variable_values(const mesos::TaskInfo& task, const std::string& name) {
  Texts values;
  for (const auto& variable : command_running(task).environment().variables()) {
    if (variable.name() == name) values.push_back(variable.value());
  }
  for (const auto& [key, value] : docker_options(container_running(task))) {
    if (key == "env" && value.starts_with(name + '=')) values = {value.substr(name.size() + 1)};
  }
  return values;
}

Texts parameter_entries(const mesos::TaskInfo& task) {
  return words::texts(docker_options(container_running(task)),
                      [](const DockerOption& one) { return one.key + '=' + one.value; });
}

std::string listed_for_people(Texts values) {
  std::ranges::sort(values);
  return values.empty() ? "(nothing)" : words::join(values);
}

class CaseJudge {
 public:
  CaseJudge(const std::shared_ptr<const Policy>& policy, const Scenario& scenario, Time now)
      : policy_(*policy), scenario_(scenario), outcome_(run_scenario(policy, scenario, now)) {}

  std::optional<Difference> judge(const Expectation& expected) const {
    Difference difference{&expected, listed_for_people(expected.values)};
    const bool about_launch = expected.of >= Of::kRefused;
    if (about_launch && outcome_.launched.empty() && outcome_.refusal.empty()) {
      difference.actual = "no launch, for want of an offer";
    } else if (expected.of == Of::kRejected || expected.of == Of::kRefused) {
      const std::string& message = about_launch ? outcome_.refusal : outcome_.rejection;
      const std::string& wanted = expected.values.front();
      if (message.empty()
              ? wanted == "false"
              : wanted == "true" || (wanted != "false" && message.find(wanted) != std::string::npos)) {
        return std::nullopt;
      }
      difference.actual = message.empty() ? "false" : message;
      return difference;
    } else {
      difference.actual = listed_for_people(actual(expected));
      if (difference.actual == difference.expected) return std::nullopt;
    }
    difference.notes = notes(expected);
    return difference;
  }

 private:
  Texts actual(const Expectation& expected) const {
    const auto key_of = [](const auto& entry) { return entry.first; };
    switch (expected.of) {
      case Of::kRule:
        return rules(expected.values.front());
      case Of::kAudited:
        return words::texts(outcome_.audited, key_of);
      case Of::kRole:
        return outcome_.roles;
      case Of::kOffers:
        return words::texts(outcome_.offers, key_of);
      case Of::kOffer: {
        const auto offer = outcome_.offers.find(expected.name);
        return offer == outcome_.offers.end() ? Texts() : resource_entries(offer->second);
      }
      default:
        return of_launch(expected);
    }
  }

  // For a task group: the sum of its tasks' resources, or else the values that any of its tasks has.
  Texts of_launch(const Expectation& expected) const {
    const mesos::ExecutorInfo* parent = outcome_.group_executor ? &*outcome_.group_executor : nullptr;
    Resources resources;
    Texts all;
    for (const mesos::TaskInfo& task : outcome_.launched) {
      resources.MergeFrom(task.resources());
      if (expected.of == Of::kResources) continue;
      Texts own = expected.of == Of::kLabel      ? label_values(task, expected.name)
                  : expected.of == Of::kVariable ? variable_values(task, expected.name)
                  : expected.of == Of::kParameters
                      ? parameter_entries(task)
                      : Texts{launched_property(expected.of, task, scenario_.framework, parent)};
      std::erase_if(own, [&](const std::string& value) { return std::ranges::count(all, value) > 0; });
      all.insert(all.end(), own.begin(), own.end());
    }
    return expected.of == Of::kResources ? resource_entries(resources) : all;
  }

  // The launch's role if it names one, or else all roles.
  std::vector<const RoleTerms*> roles() const {
    std::vector<const RoleTerms*> found;
    for (const auto& [asked, role] : outcome_.terms->roles) {
      if (scenario_.task_role.empty() || scenario_.task_role == asked) found.push_back(&role);
    }
    return found;
  }

  // The rules of those roles. It is just `wanted` if that is one of them, or an audited rule that matches.
  Texts rules(const std::string& wanted) const {
    std::set<std::string> names;
    for (const RoleTerms* role : roles()) {
      const auto is_wanted = [&](const RoleTerms& trial) { return trial.rule->name == wanted; };
      if (is_wanted(*role) || std::ranges::any_of(role->trials, is_wanted)) return {wanted};
      names.insert(role->rule->name);
    }
    return {names.begin(), names.end()};
  }

  Texts notes(const Expectation& expected) const {
    if (expected.of == Of::kAudited)
      return words::texts(outcome_.audited, [](const auto& one) { return one.first + ": " + one.second; });
    if (expected.of == Of::kRule) return {why_not_rule(expected.values.front())};
    if (!outcome_.rejection.empty()) return {outcome_.rejection};
    if (expected.of >= Of::kRefused && !outcome_.refusal.empty()) return {outcome_.refusal};
    Texts notes;
    for (const auto& [host, reason] : outcome_.dropped) {
      const bool wanted = expected.of == Of::kOffers
                              ? std::ranges::count(expected.values, host) > 0
                              : expected.of >= Of::kRefused && outcome_.launched.empty();
      if (wanted) notes.push_back(host + " is not offered: " + reason);
    }
    return notes;
  }

  std::string why_not_rule(const std::string& name) const {
    Texts names = {policy_.unmatched.name};
    const RoleTerms& role = *roles().front();
    std::string first =
        "rule " + words::quote(role.rule->name) + " on " + to_text(role.rule->place) + " matches first";
    if (name == policy_.unmatched.name) return first;
    for (const Rule& rule : policy_.rules) {
      names.push_back(rule.name);
      if (rule.name != name) continue;
      const std::string why = why_not(rule.match, {scenario_.framework, scenario_.peer, &role.asked});
      return why.empty() ? first : "rule " + words::quote(name) + " does not match: " + why;
    }
    return "the policy has no rule " + words::quote(name) + did_you_mean(name, names);
  }

  const Policy& policy_;
  const Scenario& scenario_;
  const ScenarioOutcome outcome_;
};

}  // namespace

std::vector<std::string> resource_entries(const Resources& resources) {
  std::map<std::string, Milli> sums;
  for (const mesos::Resource& resource : resources) {
    const std::string owner(owner_of(resource));
    sums[resource.name() + (owner == kDefaultRole ? "" : '(' + owner + ')')] += size_of(resource);
  }
  return words::texts(sums, [](const auto& sum) { return sum.first + ':' + milli_text(sum.second); });
}

std::vector<Difference> run_case(const std::shared_ptr<const Policy>& policy, const Case& test, Time now) {
  const CaseJudge judge(policy, test.scenario, now);
  std::vector<Difference> differences;
  for (const Expectation& expectation : test.expectations) {
    if (auto difference = judge.judge(expectation)) differences.push_back(std::move(*difference));
  }
  return differences;
}

}  // namespace mpp
