#include "policy/engine/launches/docker_parameters.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "policy/rules/capabilities.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// The options that give no right with these values, or whose values are judged as the fields of the same
// meaning are. Any other option, also one that Docker has yet to invent, is a privilege.
struct OrdinaryOptions {
  std::string_view keys;          // separated by spaces
  const char* values = "(?s).*";  // a regular expression
};

constexpr OrdinaryOptions kOrdinaryOptions[] = {
    {"label workdir entrypoint hostname domainname init read-only tmpfs shm-size cap-drop tty interactive "
     "rm"},
    {"pull platform quiet sig-proxy stop-signal stop-timeout"},
    {"dns dns-search dns-opt dns-option add-host expose network-alias net-alias"},
    {"health-cmd health-interval health-retries health-timeout health-start-period health-start-interval"},
    {"no-healthcheck pids-limit blkio-weight device-read-bps device-read-iops device-write-bps"},
    {"device-write-iops cpuset-cpus cpuset-mems memory-swappiness kernel-memory"},
    {"cpus cpu-shares cpu-period cpu-quota memory memory-reservation memory-swap"},
    {"user volume mount net network privileged log-opt"},
    {"env", "(?s)[^=]*=.*"},  // a name alone takes its value from the agent or the executor
    {"log-driver", "[a-zA-Z0-9]([a-zA-Z0-9_:/@-]|\\.[a-zA-Z0-9])*"},
    {"security-opt", "no-new-privileges([:=](true|True|TRUE|t|T|1))?"},
    {"ulimit",
     "(rtprio|nice)=0(:0)?|(as|core|cpu|data|fsize|locks|memlock|msgqueue|nofile|nproc|rss|rttime|"
     "sigpending|stack)=.*"},
    {"oom-score-adj", "[0-9]+"},
    {"ipc", "private|none"},
    {"cgroupns", "private"},
};

// Those whose values a refusal shows. Others may hold secrets.
constexpr std::string_view kShownOptions[] = {"cap-add", "device", "pid",          "ipc",
                                              "uts",     "userns", "cgroupns",     "security-opt",
                                              "ulimit",  "env",    "oom-score-adj"};

bool is_ordinary(const DockerOption& option) {
  static const auto values_by_key = [] {
    std::map<std::string_view, std::shared_ptr<const RE2>> all;
    for (const auto& [keys, values] : kOrdinaryOptions) {
      const auto pattern = std::make_shared<const RE2>(values, RE2::Latin1);
      for (const std::string_view key : words::split(keys, ' ')) all[key] = pattern;
    }
    return all;
  }();
  const auto values = values_by_key.find(option.key);
  return values != values_by_key.end() && RE2::FullMatch(option.value, *values->second);
}

void read_option_rights(const DockerOption& option, PartFacts& facts) {
  const auto& [key, value] = option;
  if (!is_option_key(key)) {
    facts.unreadable.push_back(parameter_text(key) + " is not the name of a long option of Docker's");
  } else if (key == "cap-add") {
    facts.privileges.push_back({parameter_text(key, value), key, normal_capability(value)});
  } else if (key == "log-opt" && log_option_names_a_file(value)) {
    facts.privileges.push_back({parameter_text(key, value.substr(0, value.find('='))) +
                                    " names a file or a socket, which Docker's daemon opens as root",
                                key});
  } else if (!is_ordinary(option)) {
    const bool shown = std::ranges::count(kShownOptions, key) > 0;
    facts.privileges.push_back(
        {parameter_text(key, shown ? value : "") + " is not among the allowed_parameters", key});
  }
}

// Docker also reads "010" as octal, "3/2" and more. Zero and below mean no bound. All those give infinity.
double positive_decimal(const std::string& text) {
  static const RE2 kDecimal(R"((0|[1-9][0-9]{0,17})(\.[0-9]+)?)");
  const double number = RE2::FullMatch(text, kDecimal) ? words::number(text).value_or(0) : 0;
  return number > 0 ? number : HUGE_VAL;
}

// Of "512m", "1.5GiB" or a number of bytes.
double docker_megabytes(const std::string& text) {
  static const RE2 kSize("([0-9.]+) ?(?:([kmgtp])(?:i?b)?|b?)");
  std::string number, unit;
  if (!RE2::FullMatch(words::lower(text), kSize, &number, &unit)) return HUGE_VAL;
  const double power = unit.empty() ? 0 : static_cast<double>(std::string_view("kmgtp").find(unit) + 1);
  const double bytes = positive_decimal(number) * std::pow(1024, power);
  return bytes < 1 ? HUGE_VAL : bytes / (1024 * 1024);  // Docker rounds down, and zero is no bound
}

// These come after Mesos's own options, and replace them.
void read_option_sizes(const Amounts& mesos_size, PartFacts& facts) {
  const auto given = [&](std::string_view key) { return last_value(facts.parameters, key); };
  const auto add = [&](const char* resource, double amount, std::string_view key) {
    facts.docker_sizes.push_back({parameter_text(key, *given(key)), resource, amount});
  };
  constexpr double kUsualPeriod = 100'000;  // microseconds
  constexpr double kSharesOfOneCpu = 1024;
  const std::string* period = given("cpu-period");
  if (const std::string* quota = given("cpu-quota"); quota || period) {
    const double time =
        quota ? positive_decimal(*quota) : from_milli(amount_in(mesos_size, "cpus")) * kUsualPeriod;
    const double length = period && *period != "0" ? positive_decimal(*period) : kUsualPeriod;
    add("cpus", std::isinf(length) ? HUGE_VAL : time / length, quota ? "cpu-quota" : "cpu-period");
  }
  if (const std::string* value = given("cpus")) add("cpus", positive_decimal(*value), "cpus");
  if (const std::string* value = given("cpu-shares"))
    add("cpus", *value == "0" ? 1 : positive_decimal(*value) / kSharesOfOneCpu, "cpu-shares");
  if (const std::string* value = given("memory")) add("mem", docker_megabytes(*value), "memory");
  for (const char* key : {"memory-swap", "memory-reservation"}) {
    if (const std::string* value = given(key); value && *value != "0")
      add("mem", docker_megabytes(*value), key);
  }
  if (given("cpu-rt-runtime")) add("cpus", HUGE_VAL, "cpu-rt-runtime");
  if (given("cgroup-parent")) {
    for (const char* resource : {"cpus", "mem"}) add(resource, HUGE_VAL, "cgroup-parent");
  }
  double gpus = 0;  // each of these adds to the others
  for (const auto& [key, value] : facts.parameters) gpus += key == "gpus" ? positive_decimal(value) : 0;
  if (gpus > 0) add("gpus", gpus, "gpus");
}

}  // namespace

void read_docker_parameters(const mesos::ContainerInfo& container, const Amounts& mesos_size,
                            PartFacts& facts) {
  const std::string* privileged = last_value(facts.parameters, "privileged");
  if (!privileged || !is_docker_false(*privileged)) {
    if (container.docker().privileged()) facts.privileges.push_back({"docker.privileged is true"});
    if (privileged) facts.privileges.push_back({parameter_text("privileged", *privileged), "privileged"});
  }
  for (const DockerOption& option : facts.parameters) read_option_rights(option, facts);
  if (!facts.parameters.empty()) read_option_sizes(mesos_size, facts);
}

bool log_option_names_a_file(std::string_view option) {
  static const RE2 kFileKey("(?is)([^=]*[-_])?(cert|key|capath|path|dir)=.*|[^=]*-file=.*[^0-9].*",
                            RE2::Latin1);
  static const RE2 kAddressKey("(?is)[^=]*(address|url|endpoint)=.*", RE2::Latin1);
  static const RE2 kNetworkAddress(R"((?is)[^=]*=(((tcp|udp|tcp\+tls|tls|https?)://.*)|[^/]*))", RE2::Latin1);
  const std::string text(option);
  return RE2::FullMatch(text, kFileKey) ||
         (RE2::FullMatch(text, kAddressKey) && !RE2::FullMatch(text, kNetworkAddress));
}

std::string parameter_text(std::string_view key, std::string_view value) {
  return "Docker parameter " +
         words::quote(value.empty() ? std::string(key) : std::string(key) + '=' + std::string(value));
}

}  // namespace mpp
