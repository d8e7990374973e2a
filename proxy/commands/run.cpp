// This process becomes the command, so its terminal, signals and exit status need no relaying. The proxy
// runs beside it in a session of its own, out of reach of Ctrl-C and Ctrl-Z, and ends when it does.

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <system_error>

#include "policy/analysis/doubts.h"
#include "policy/rules/images.h"
#include "policy/text/words.h"
#include "proxy/commands/commands.h"
#include "proxy/commands/process_watch.h"
#include "proxy/net/handle.h"
#include "proxy/server/private_proxy.h"

namespace mpp {
namespace {

// As a shell has them.
constexpr int kExitCannotRun = 126;
constexpr int kExitNotFound = 127;

// Throws std::invalid_argument.
Rule rule_from_flags(const Options& options) {
  const auto refuse = [](const char* flag, const std::string& value, const std::string& why) {
    throw std::invalid_argument(std::string(flag) + " '" + value + "': " + why);
  };
  const auto warn = [](const char* flag, const Doubt& doubt) {
    if (doubt) std::cerr << flag << ": warning: " << words::printable(*doubt) << '\n';
  };
  Rule rule{{.name = "run"}};
  for (const std::string& text : options.constraints) {
    auto parsed = parse_condition(text);
    if (const auto* error = std::get_if<std::string>(&parsed)) refuse("--constraint", text, *error);
    rule.constraints.push_back({.any = {std::get<Condition>(std::move(parsed))}, .text = text});
    warn("--constraint", condition_doubt(rule.constraints.back().any.front(), text));
  }
  if (!options.role.empty()) {
    if (const auto error = target_error(options.role)) refuse("--role", options.role, *error);
    warn("--role", target_doubt(options.role));
    rule.role.all = options.role;
  }
  ContainerRule container;
  if (const std::string& name = options.containerizer; !name.empty()) {
    if (name != "mesos" && name != "docker") refuse("--containerizer", name, "expected mesos or docker");
    container.set_containerizer(name == "mesos" ? mesos::ContainerInfo::MESOS : mesos::ContainerInfo::DOCKER);
  }
  if (!options.image.empty()) {
    if (!is_image_name(options.image)) refuse("--image", options.image, "not a valid image name");
    container.set_image(options.image);
  }
  if (container.has_containerizer() || container.has_image()) rule.container = container;
  return rule;
}

int or_throw(long result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return static_cast<int>(result);
}

// Writes the proxy's address to `report` and closes it. An error goes to standard error instead.
[[noreturn]] void be_private_proxy(const Options& options, Rule rule, ProcessWatch command, net::Fd report) {
  int status = kExitFine;
  try {
    or_throw(::setsid(), "setsid");
    // A second fork, or a command that waits for all of its children would wait for the proxy.
    if (or_throw(::fork(), "fork") > 0) ::_exit(kExitFine);
    // Whoever is at the other end of a pipe must see it close when the command closes it.
    const net::Fd null(or_throw(::open("/dev/null", O_RDWR), "/dev/null"));
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO}) {
      if (standard != report.get()) or_throw(::dup2(null.get(), standard), "dup2");
    }
    const net::Fd lifeline = std::move(command).start();
    serve_privately(options.config, std::move(rule), lifeline.get(), [&](const std::string& address) {
      or_throw(::write(report.get(), address.data(), address.size()), "write");
      report = {};
    });
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    status = kExitFailed;
  }
  ::_exit(status);
}

// The proxy's "host:port", or nothing if it has said why it cannot start.
std::string start_private_proxy(const Options& options, Rule rule) {
  ProcessWatch this_process;
  std::array<int, 2> ends{};
  or_throw(::pipe2(ends.data(), O_CLOEXEC), "pipe");
  const net::Fd from_proxy(ends[0]);
  net::Fd to_command(ends[1]);
  const pid_t child = or_throw(::fork(), "fork");
  if (child == 0) be_private_proxy(options, std::move(rule), std::move(this_process), std::move(to_command));
  to_command = {};
  ::waitpid(child, nullptr, 0);

  std::array<char, 64> address{};
  const int size = or_throw(::read(from_proxy.get(), address.data(), address.size()), "read");
  return {address.data(), static_cast<std::size_t>(size)};
}

int become_command(std::vector<std::string> words, const std::string& master) {
  std::vector<char*> arguments;
  for (std::string& word : words) {
    RE2::GlobalReplace(&word, RE2(R"(\{master\})", RE2::Latin1), master);
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  or_throw(::setenv("MASTER", ("mesos://" + master).c_str(), 1), "setenv");
  or_throw(::setenv("MESOS_MASTER", master.c_str(), 1), "setenv");
  ::execvp(arguments.front(), arguments.data());
  const int error = errno;
  std::cerr << "cannot run " << words.front() << ": " << std::generic_category().message(error) << '\n';
  return error == ENOENT ? kExitNotFound : kExitCannotRun;
}

}  // namespace

int run_command(const Options& options) {
  Rule rule;
  try {
    rule = rule_from_flags(options);
  } catch (const std::invalid_argument& error) {
    std::cerr << error.what() << '\n';
    return kExitUsage;
  }
  const std::string master = start_private_proxy(options, std::move(rule));
  return master.empty() ? kExitFailed : become_command(options.command, master);
}

}  // namespace mpp
