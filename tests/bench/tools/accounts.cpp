// usage: bench_accounts TASKS
//
// Has so many tasks of 1,000 principals start and end in a cluster view, 500 in each second of a fake clock,
// with and without accounts. Prints the CPU seconds of both as JSON, and the CPU time that was accounted.

#include <ctime>
#include <iostream>

#include "policy/accounts/account_book.h"
#include "policy/accounts/meter.h"

namespace mpp::bench {
namespace {

constexpr int kPrincipals = 1000;
constexpr int kTasksInASecond = 500;
// As the proxy paces its readings when today's sums have this size.
constexpr int kSecondsBetweenReadings = 20;

struct Nowhere final : Findings, Archive {
  void report(const Finding& /*finding*/) override {}
  void put(std::string /*key*/, std::string /*value*/) override {}
  void erase(const std::string& /*key*/) override {}
};

std::string framework_id(int number) {
  return "5f1c2a9e-7b3d-4c58-9e21-0a6b8d4f7c13-" + std::to_string(number);
}

mesos::OperatorResponse::GetState cluster_of_frameworks() {
  mesos::OperatorResponse::GetState state;
  for (int number = 0; number < kPrincipals; ++number) {
    auto& info = *state.mutable_get_frameworks()->add_frameworks()->mutable_framework_info();
    info.mutable_id()->set_value(framework_id(number));
    info.set_name("job-" + std::to_string(number));
    info.set_user("user-" + std::to_string(number));
    info.set_principal("principal-" + std::to_string(number));
  }
  return state;
}

// The CPU seconds that it takes.
double churn(int tasks, bool accounted, double& cpu_time) {
  Nowhere nowhere;
  Governor governor(std::make_shared<Policy>(), {}, nowhere, nowhere, {});
  Time now(std::chrono::hours(500'000));
  governor.view().reset(cluster_of_frameworks(), now);
  Meter meter(governor, now, now);
  AccountBook book({});
  if (accounted) governor.ledgers().on_task_end = std::bind_front(&Meter::task_ended, &meter);

  mesos::OperatorEvent added, updated;
  added.set_type(mesos::OperatorEvent::TASK_ADDED);
  updated.set_type(mesos::OperatorEvent::TASK_UPDATED);
  mesos::Task& task = *added.mutable_task_added()->mutable_task();
  task.set_state(mesos::TASK_STAGING);
  *task.add_resources() = scalar_resource("cpus", 1000);
  *task.add_resources() = scalar_resource("mem", 128'000);
  auto& update = *updated.mutable_task_updated();
  const auto hear = [&](const mesos::OperatorEvent& event) {
    governor.view().tasks().set_time(now);
    if (accounted) meter.event_heard(event, now);
    governor.view().apply(event);
  };

  const std::clock_t start = std::clock();
  for (int number = 1; number <= tasks; ++number) {
    task.mutable_framework_id()->set_value(framework_id(number % kPrincipals));
    task.mutable_task_id()->set_value("task-" + std::to_string(number));
    *update.mutable_framework_id() = task.framework_id();
    *update.mutable_status()->mutable_task_id() = task.task_id();
    hear(added);
    now += Duration(std::chrono::seconds(1)) / kTasksInASecond;
    for (const mesos::TaskState state : {mesos::TASK_STARTING, mesos::TASK_RUNNING, mesos::TASK_FINISHED}) {
      update.set_state(state);
      hear(updated);
    }
    if (!accounted || (number % (kTasksInASecond * kSecondsBetweenReadings) != 0 && number < tasks)) continue;
    std::optional<Charged> reading;
    meter.read(now, reading).finish();
    book.add(reading.value_or(Charged()));
    (void)book.take_changes(day_of(now, governor.policy()->zone));
  }
  const double spent = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  const AccountsReport report = book.report({.by = "rule", .until = 100'000});
  for (const auto& account : report.accounts()) cpu_time += account.seconds().at("cpus");
  return spent;
}

}  // namespace
}  // namespace mpp::bench

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: bench_accounts TASKS\n";
    return 2;
  }
  const int tasks = std::stoi(argv[1]);
  double cpu_time = 0;
  const double without = mpp::bench::churn(tasks, false, cpu_time);
  const double with = mpp::bench::churn(tasks, true, cpu_time);
  std::cout << R"({"without": )" << without << R"(, "with": )" << with << R"(, "accounted": )" << cpu_time
            << "}\n";
}
