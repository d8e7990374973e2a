#pragma once

// The subcommands. Each returns the exit status, and main.cpp and order_flags.h hold all of their flags.

#include <string>
#include <vector>

#include "config/config.h"

namespace mpp {

class OrderRequest;

inline constexpr int kExitFine = 0;
inline constexpr int kExitFailed = 1;  // a bad policy or other file, a failed case, a start that failed
inline constexpr int kExitUsage = 2;

// In each of these, `config` is the file of --config, or the defaults, with the flags laid over it.
// An empty string stands for a flag that was not given.

// --principal and --secret-file.
struct Login {
  std::string principal;
  std::string secret_file;
};

struct ServeOptions {
  config::Config config;  // has a master's address
  std::string policy_file;
};

struct CheckOptions {
  config::Config config;
  std::string policy_file;
  std::string config_file;
  std::vector<config::Problem> config_warnings;
  bool ask_master = false;  // --master was given; without it, a master in `config` is asked if it answers
  std::string agents_file;
  bool strict = false;
  bool json = false;
};

struct TestOptions {
  config::Config config;
  std::string policy_file;
  std::vector<std::string> case_files;
};

struct ExplainOptions {
  config::Config config;
  std::string framework;  // an id, a name, a principal, a user or an address; with `mine` it may be empty
  bool mine = false;      // `config` then has the proxy's address as the master's
  Login login;
  bool json = false;
};

struct UsageOptions {
  config::Config config;
  std::string by = "rule";
  std::string since, until;  // dates; with `since` it asks for the accounts
  Login login;
  bool json = false;
  bool csv = false;
};

// For hold, evict, reserve, orders and lift.
struct OrderOptions {
  config::Config config;
  Login login;
  bool yes = false;
  bool json = false;
};

struct RunOptions {
  config::Config config;  // has a master's address
  std::vector<std::string> constraints;
  std::string role;
  std::string containerizer;
  std::string image;
  std::vector<std::string> command;  // never empty
};

int serve_command(const ServeOptions& options);
int check_command(const CheckOptions& options);
int test_command(const TestOptions& options);
int explain_command(const ExplainOptions& options);
int usage_command(const UsageOptions& options);
int give_order_command(const OrderOptions& options, OrderRequest request);
int orders_command(const OrderOptions& options);
int lift_command(const OrderOptions& options, const std::string& name);
int run_command(const RunOptions& options);

// What is wrong with this value of `usage --by`, or of --since or --until, or nothing.
[[nodiscard]] std::string grouping_error(const std::string& by);
[[nodiscard]] std::string date_error(const std::string& date);

}  // namespace mpp
