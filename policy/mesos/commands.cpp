#include "policy/mesos/commands.h"

#include <algorithm>

namespace mpp {
namespace {

// A master takes a health check with a command and no type for one of type COMMAND.
template <typename Check>
bool runs_a_command(const Check& check) {
  return check.has_command() && check.type() != Check::HTTP && check.type() != Check::TCP;
}

}  // namespace

std::vector<CheckCommand<const mesos::CommandInfo>> check_commands(const mesos::TaskInfo& task) {
  std::vector<CheckCommand<const mesos::CommandInfo>> checks;
  if (runs_a_command(task.health_check())) checks.push_back({"health_check", task.health_check().command()});
  if (runs_a_command(task.check())) checks.push_back({"check", task.check().command().command()});
  return checks;
}

std::vector<CheckCommand<mesos::CommandInfo>> check_commands(mesos::TaskInfo& task) {
  std::vector<CheckCommand<mesos::CommandInfo>> checks;
  if (runs_a_command(task.health_check()))
    checks.push_back({"health_check", *task.mutable_health_check()->mutable_command()});
  if (runs_a_command(task.check()))
    checks.push_back({"check", *task.mutable_check()->mutable_command()->mutable_command()});
  return checks;
}

bool set_variable(mesos::CommandInfo& command, const std::string& name, const std::string& value) {
  auto& variables = *command.mutable_environment()->mutable_variables();
  const auto is_named = [&](const auto& variable) { return variable_name(variable.name()) == name; };
  const auto is_equal = [&](const auto& variable) {
    return variable.name() == name && variable.type() == mesos::Environment::Variable::VALUE &&
           variable.value() == value;
  };
  if (std::ranges::count_if(variables, is_named) == 1 && std::ranges::any_of(variables, is_equal)) {
    return false;
  }
  variables.erase(std::remove_if(variables.begin(), variables.end(), is_named), variables.end());
  auto& variable = *variables.Add();
  variable.set_name(name);
  variable.set_value(value);
  return true;
}

}  // namespace mpp
