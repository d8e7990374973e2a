#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "config/address.h"
#include "config/config.h"
#include "config/file.h"
#include "config/problem.h"
#include "proxy/commands/commands.h"
#include "proxy/server/serving.h"

namespace mpp {
namespace {

template <typename T>
T flag_value(const char* flag, std::variant<T, std::string> parsed) {
  if (const auto* error = std::get_if<std::string>(&parsed)) throw CLI::ValidationError(flag, *error);
  return std::get<T>(std::move(parsed));
}

int serve_command(const Options& options) {
  serve(options.config, options.policy_file);
  return kExitFine;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "mesos-policy-proxy " MPP_VERSION);
    app_.require_subcommand(1);
    add_policy_commands();
    add_report_commands();
    add_order_commands();
    add_run_command();
  }

  int run(int argc, char** argv) {
    try {
      parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? kExitFine : kExitUsage;
    }
    return chosen_(options_);
  }

 private:
  using Command = int (*)(const Options&);

  // The flags that follow belong to this command.
  void begin(const char* name, Command command, const char* purpose) {
    current_ = app_.add_subcommand(name, purpose)->callback([this, command] { chosen_ = command; });
    add("--config", "FILE", options_.config_file, "Listeners, credentials, certificates and limits");
  }

  CLI::Option* add(const char* flag, const char* type, auto& target, const std::string& purpose) {
    return current_->add_option(flag, target, purpose)->type_name(type);
  }
  CLI::Option* add_json() { return current_->add_flag("--json", options_.json, "Print JSON"); }
  CLI::Option* add_master() {
    return add("--master", "ADDRESS", master_,
               "host:port, http(s)://host:port, a comma-separated list of those, zk://hosts/path, or "
               "file://PATH that holds one");
  }
  void add_admin() { add("--admin", "HOST:PORT", admin_, "The admin listener (default 127.0.0.1:9055)"); }
  void add_constraints() {
    add("--constraint", "TEXT", options_.constraints, "Such as 'rack == r1'; may be repeated")
        ->allow_extra_args(false);
  }
  // The field stays unset without the flag.
  CLI::Option* add_field(const char* flag, const char* type, std::string* (OrderRequest::*field)(),
                         const std::string& purpose) {
    const auto set = [this, field](const std::string& text) { *(options_.order.*field)() = text; };
    return current_->add_option_function<std::string>(flag, set, purpose)->type_name(type);
  }

  // For a command that asks a running proxy.
  void begin_asking(const char* name, Command command, const char* purpose) {
    begin(name, command, purpose);
    add_admin();
    CLI::Option* principal =
        add("--principal", "NAME", options_.principal, "An operator, or for --mine your frameworks' own");
    principal->needs(add("--secret-file", "FILE", options_.secret_file, "Holds that principal's secret")
                         ->needs(principal));
  }

  void begin_order(const char* kind, const char* purpose) {
    begin_asking(kind, give_order_command, purpose);
    current_->preparse_callback([this, kind](std::size_t) { options_.order.set_kind(kind); });
    add_field("--reason", "TEXT", &OrderRequest::mutable_reason, "Why; the frameworks' users see it")
        ->required();
    add_field("--name", "NAME", &OrderRequest::mutable_name, "To lift it by (default: made up)");
    add_field("--for", "DURATION", &OrderRequest::mutable_duration, "How long it stands, such as 2h")
        ->excludes(add_field("--until", "TIME", &OrderRequest::mutable_until,
                             "Such as 2027-01-04T06:00, in the policy's timezone"));
  }

  void add_policy_commands() {
    begin("serve", serve_command, "Govern the frameworks that subscribe through the proxy");
    add("--policy", "FILE", options_.policy_file, "The policy, reloaded when it changes")->required();
    add_master();
    add("--listen", "HOST:PORT", listen_, "The first listener for frameworks (default 127.0.0.1:5055)");
    add_admin();
    add("--state-dir", "DIR", state_dir_,
        "What outlives a restart (default $STATE_DIRECTORY, else $XDG_STATE_HOME/mesos-policy-proxy)");

    begin("check", check_command, "Find errors and doubtful rules in a policy");
    add("FILE", "", options_.policy_file, "The policy")->required();
    CLI::Option* master = add_master()->expected(0, 1);  // alone, it asks the master of --config
    add("--agents", "FILE", options_.agents_file, "A saved reply to /slaves or GET_AGENTS")->excludes(master);
    current_->add_flag("--strict", options_.strict, "Exit with 1 if there is a warning");
    add_json();

    begin("test", test_command, "Run cases against a policy");
    add("FILE", "", options_.policy_file, "The policy")->required();
    add("CASES", "", options_.case_files, "Files of cases")->required();
  }

  void add_report_commands() {
    begin_asking("explain", explain_command, "Ask a running proxy why a framework gets no offers");
    add("FRAMEWORK", "", options_.framework, "Its id, name, principal, user or IP address");
    add_json();
    CLI::Option* mine = current_->add_flag("--mine", options_.mine,
                                           "Your own frameworks; needs no access to the admin listener");
    mine->needs(add_master()->description("The proxy, as your frameworks name it")->needs(mine));

    begin_asking("usage", usage_command, "Ask a running proxy who holds what, or has held it");
    add("--by", "WHAT", options_.by, "rule (the default), role, principal, user, framework or label:KEY")
        ->check(grouping_error);
    CLI::Option* since =
        add("--since", "DATE", options_.since, "Sum who held how much, from this day on")->check(date_error);
    add("--until", "DATE", options_.until, "The last day that counts (default today)")
        ->check(date_error)
        ->needs(since);
    current_->add_flag("--csv", options_.csv, "Print CSV, in hours")->needs(since)->excludes(add_json());
  }

  void add_order_commands() {
    const std::string selectors = "framework=ID_OR_NAME, principal=NAME, user=NAME, role=ROLE, agent=HOST";
    begin_order("hold", "Keep all offers from some frameworks, or one agent from all");
    add_field("SELECTOR", "", &OrderRequest::mutable_selector, selectors)->required();

    begin_order("evict", "List some tasks and end them; with --for, hold them off too");
    add_field("SELECTOR", "", &OrderRequest::mutable_selector, selectors + ", task=ID")->required();
    current_->add_flag("--yes", options_.yes, "End the listed tasks without asking");

    begin_order("reserve", "Reserve resources for a role, for a while");
    add_field("--role", "ROLE", &OrderRequest::mutable_role, "The real role")->required();
    add_field("--each", "WHAT", &OrderRequest::mutable_each, "'agent', or amounts such as 'cpus:4;mem:16384'")
        ->required();
    const auto set_count = [this](int count) { options_.order.set_count(count); };
    current_->add_option_function<int>("--count", set_count, "How many of those (default 1)")->type_name("N");
    add_constraints();
    add_field("--from", "TIME", &OrderRequest::mutable_from, "When it begins; --for counts from then");
    add_field("--evict-after", "DURATION", &OrderRequest::mutable_evict_after,
              "End the tasks that are still in the way after this long");

    begin_asking("orders", orders_command, "List the orders that stand");
    add_json();

    begin_asking("lift", lift_command, "End an order now");
    add_field("NAME", "", &OrderRequest::mutable_name, "The order")->required();
  }

  void add_run_command() {
    begin("run", run_command, "Run one command, such as spark-shell, behind a private proxy");
    add_master();
    add_constraints();
    add("--role", "ROLE", options_.role, "The role to run in");
    add("--containerizer", "NAME", options_.containerizer, "mesos or docker");
    add("--image", "IMAGE", options_.image, "The image for tasks that name none");
    add("COMMAND", "", options_.command, "After --; {master} stands for the proxy's host:port");
  }

  void parse(int argc, char** argv) {
    // The command's own words never pass through CLI11, which would split one such as "[a,b]".
    char** const end = argv + argc;
    char** const rest =
        argc > 1 && argv[1] == std::string_view("run") ? std::find(argv, end, std::string_view("--")) : end;
    app_.parse(static_cast<int>(rest - argv), argv);
    const CLI::App& given = *app_.get_subcommands().front();
    if (chosen_ == run_command) {
      if (!options_.command.empty() || end - rest < 2) throw CLI::RequiredError("-- COMMAND");
      options_.command.assign(rest + 1, end);
    }
    if (chosen_ == explain_command && !options_.mine && given.count("FRAMEWORK") == 0)
      throw CLI::RequiredError("FRAMEWORK or --mine");
    options_.ask_master = chosen_ == check_command && given.count("--master") > 0;
    if (options_.ask_master && master_ == "") master_.reset();
    configure();
    const bool serves = chosen_ == serve_command || chosen_ == run_command;
    if ((serves || options_.ask_master) && !options_.config.master.address)
      throw CLI::RequiredError("--master (or master.address in --config)");
    if (!serves) return;
    for (const config::Problem& warning : options_.config_warnings)
      std::cerr << config::warning_text(warning) << '\n';
  }

  void configure() {
    config::Config& config = options_.config;
    if (!options_.config_file.empty()) {
      auto loaded = config::load_with(config::parse_config, options_.config_file);
      options_.config_warnings = loaded.warnings;
      config = config::or_throw(std::move(loaded));
    }
    if (master_) config.master.address = flag_value("--master", config::load_master_address(*master_));
    if (listen_) config.listeners.front().address = flag_value("--listen", config::parse_host_port(*listen_));
    if (admin_) config.admin.address = flag_value("--admin", config::parse_host_port(*admin_));
    if (state_dir_) config.state_dir = *state_dir_;
  }

  CLI::App app_{"A policy proxy between Apache Mesos frameworks and their master", "mesos-policy-proxy"};
  CLI::App* current_ = nullptr;
  Command chosen_ = nullptr;
  Options options_;
  std::optional<std::string> master_, listen_, admin_, state_dir_;  // they stand for keys of the config file
};

}  // namespace
}  // namespace mpp

int main(int argc, char** argv) {
  try {
    return mpp::CommandLine().run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return mpp::kExitFailed;
  }
}
