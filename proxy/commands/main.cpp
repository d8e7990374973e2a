#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "config/address.h"
#include "config/config.h"
#include "config/file.h"
#include "config/problem.h"
#include "proxy/commands/commands.h"
#include "proxy/commands/order_flags.h"

namespace mpp {
namespace {

// The flags that stand for keys of the config file.
struct Overrides {
  std::string config_file;
  std::optional<std::string> master, listen, admin, state_dir;
};

template <typename T>
T flag_value(const char* flag, std::variant<T, std::string> parsed) {
  if (const auto* error = std::get_if<std::string>(&parsed)) throw CLI::ValidationError(flag, *error);
  return std::get<T>(std::move(parsed));
}

config::Loaded<config::Config> configure(const Overrides& flags, bool needs_master) {
  config::Loaded<config::Config> loaded{config::Config()};
  if (!flags.config_file.empty()) loaded = config::load_with(config::parse_config, flags.config_file);
  if (!loaded) throw std::runtime_error(loaded.error());
  config::Config& config = *loaded;
  if (flags.master) {
    config.master.address = flag_value("--master", config::load_master_address(*flags.master));
  }
  if (flags.listen) {
    config.listeners.front().address = flag_value("--listen", config::parse_host_port(*flags.listen));
  }
  if (flags.admin) config.admin.address = flag_value("--admin", config::parse_host_port(*flags.admin));
  if (flags.state_dir) config.state_dir = *flags.state_dir;
  if (needs_master && !config.master.address) {
    throw CLI::RequiredError("--master (or master.address in --config)");
  }
  return loaded;
}

int run_program(int argc, char** argv) {
  CLI::App app("A policy proxy between Apache Mesos frameworks and their master", "mesos-policy-proxy");
  app.set_version_flag("--version", "mesos-policy-proxy " MPP_VERSION);
  app.require_subcommand(1);

  Overrides flags;
  const auto add_command = [&](const char* name, const char* purpose) {
    CLI::App* command = app.add_subcommand(name, purpose);
    command->add_option("--config", flags.config_file, "Listeners, credentials, certificates and limits")
        ->type_name("FILE");
    return command;
  };
  const auto add_master = [&](CLI::App* command) {
    return command
        ->add_option("--master", flags.master,
                     "host:port, http(s)://host:port, a comma-separated list of those, zk://hosts/path, or "
                     "file://PATH that holds one")
        ->type_name("ADDRESS");
  };
  const auto add_admin = [&](CLI::App* command) {
    command->add_option("--admin", flags.admin, "The admin listener (default 127.0.0.1:9055)")
        ->type_name("HOST:PORT");
  };
  const auto add_asking_command = [&](const char* name, const char* purpose, Login& login) {
    CLI::App* command = add_command(name, purpose);
    add_admin(command);
    CLI::Option* principal =
        command->add_option("--principal", login.principal, "An operator, or for --mine your frameworks' own")
            ->type_name("NAME");
    principal->needs(command->add_option("--secret-file", login.secret_file, "Holds that principal's secret")
                         ->type_name("FILE")
                         ->needs(principal));
    return command;
  };

  ServeOptions serving;
  CLI::App* serve = add_command("serve", "Govern the frameworks that subscribe through the proxy");
  serve->add_option("--policy", serving.policy_file, "The policy, reloaded when it changes")
      ->type_name("FILE")
      ->required();
  add_master(serve);
  serve->add_option("--listen", flags.listen, "The first listener for frameworks (default 127.0.0.1:5055)")
      ->type_name("HOST:PORT");
  add_admin(serve);
  serve
      ->add_option("--state-dir", flags.state_dir,
                   "What outlives a restart (default $STATE_DIRECTORY, else "
                   "$XDG_STATE_HOME/mesos-policy-proxy)")
      ->type_name("DIR");

  CheckOptions checking;
  CLI::App* check = add_command("check", "Find errors and doubtful rules in a policy");
  check->add_option("FILE", checking.policy_file, "The policy")->type_name("")->required();
  CLI::Option* live_agents = add_master(check)->expected(0, 1);  // alone, it asks the master of --config
  check->add_option("--agents", checking.agents_file, "A saved reply to /slaves or GET_AGENTS")
      ->type_name("FILE")
      ->excludes(live_agents);
  check->add_flag("--strict", checking.strict, "Exit with 1 if there is a warning");
  check->add_flag("--json", checking.json, "Print JSON");

  TestOptions testing;
  CLI::App* test = add_command("test", "Run cases against a policy");
  test->add_option("FILE", testing.policy_file, "The policy")->type_name("")->required();
  test->add_option("CASES", testing.case_files, "Files of cases")->type_name("")->required();

  ExplainOptions explaining;
  CLI::App* explain =
      add_asking_command("explain", "Ask a running proxy why a framework gets no offers", explaining.login);
  explain->add_option("FRAMEWORK", explaining.framework, "Its id, name, principal, user or IP address")
      ->type_name("");
  explain->add_flag("--json", explaining.json, "Print JSON");
  CLI::Option* mine = explain->add_flag("--mine", explaining.mine,
                                        "Your own frameworks; needs no access to the admin listener");
  mine->needs(add_master(explain)->description("The proxy, as your frameworks name it")->needs(mine));

  UsageOptions summing;
  CLI::App* usage =
      add_asking_command("usage", "Ask a running proxy who holds what, or has held it", summing.login);
  usage->add_option("--by", summing.by, "rule (the default), role, principal, user, framework or label:KEY")
      ->type_name("WHAT")
      ->check(grouping_error);
  CLI::Option* since = usage->add_option("--since", summing.since, "Sum who held how much, from this day on")
                           ->type_name("DATE")
                           ->check(date_error);
  usage->add_option("--until", summing.until, "The last day that counts (default today)")
      ->type_name("DATE")
      ->check(date_error)
      ->needs(since);
  usage->add_flag("--csv", summing.csv, "Print CSV, in hours")
      ->needs(since)
      ->excludes(usage->add_flag("--json", summing.json, "Print JSON"));

  OrderFlags ordering(add_asking_command);

  RunOptions running;
  CLI::App* run = add_command("run", "Run one command, such as spark-shell, behind a private proxy");
  add_master(run);
  run->add_option("--constraint", running.constraints, "Such as 'rack == r1'; may be repeated")
      ->type_name("TEXT")
      ->allow_extra_args(false);
  run->add_option("--role", running.role, "The role to run in")->type_name("ROLE");
  run->add_option("--containerizer", running.containerizer, "mesos or docker")->type_name("NAME");
  run->add_option("--image", running.image, "The image for tasks that name none")->type_name("IMAGE");
  run->add_option("COMMAND", running.command, "After --; {master} stands for the proxy's host:port")
      ->type_name("");

  try {
    // The command's own words never pass through CLI11, which would split one such as "[a,b]".
    char** const end = argv + argc;
    char** const rest =
        argc > 1 && argv[1] == std::string_view("run") ? std::find(argv, end, std::string_view("--")) : end;
    app.parse(static_cast<int>(rest - argv), argv);
    if (*run && (!running.command.empty() || end - rest < 2)) throw CLI::RequiredError("-- COMMAND");
    if (*explain && !explaining.mine && explain->count("FRAMEWORK") == 0)
      throw CLI::RequiredError("FRAMEWORK or --mine");

    checking.ask_master = live_agents->count() > 0;
    if (*check && flags.master == "") flags.master.reset();
    const auto [config, problems, warnings] = configure(flags, *serve || *run || checking.ask_master);
    checking.config_file = flags.config_file;
    checking.config_warnings = warnings;
    for (const config::Problem& warning : warnings) {
      if (*serve || *run) std::cerr << config::warning_text(warning) << '\n';
    }
    serving.config = checking.config = testing.config = explaining.config = summing.config = running.config =
        *config;
    if (*run) running.command.assign(rest + 1, end);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitFine : kExitUsage;
  }

  if (*serve) return serve_command(serving);
  if (*check) return check_command(checking);
  if (*test) return test_command(testing);
  if (*explain) return explain_command(explaining);
  if (*usage) return usage_command(summing);
  if (*run) return run_command(running);
  return ordering.run(running.config).value_or(kExitUsage);
}

}  // namespace
}  // namespace mpp

int main(int argc, char** argv) {
  try {
    return mpp::run_program(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return mpp::kExitFailed;
  }
}
