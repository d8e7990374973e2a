#pragma once

// The subcommands. Each returns the exit status, and main.cpp holds all of their flags.

#include <string>
#include <vector>

#include "config/config.h"
#include "policy/orders/order.pb.h"

namespace mpp {

inline constexpr int kExitFine = 0;
inline constexpr int kExitFailed = 1;  // a bad policy or other file, a failed case, a start that failed
inline constexpr int kExitUsage = 2;

// What the command line has given. An empty string stands for a flag that was not given.
struct Options {
  config::Config config;  // the file of --config, or the defaults, with the flags laid over it
  std::string config_file;
  std::vector<config::Problem> config_warnings;
  std::string policy_file;
  std::string principal, secret_file;  // for the commands that ask a running proxy
  bool json = false;

  // check
  bool ask_master = false;  // --master was given; without it, a master in `config` is asked if it answers
  std::string agents_file;
  bool strict = false;
  // test
  std::vector<std::string> case_files;
  // explain
  std::string framework;  // an id, a name, a principal, a user or an address; with `mine` it may be empty
  bool mine = false;      // `config` then has the proxy's address as the master's
  // usage
  std::string by = "rule";
  std::string since, until;  // dates; with `since` it asks for the accounts
  bool csv = false;
  // hold, evict, reserve and lift
  OrderRequest order;
  bool yes = false;
  // run, and the first for reserve too
  std::vector<std::string> constraints;
  std::string role, containerizer, image;
  std::vector<std::string> command;
};

int check_command(const Options& options);
int test_command(const Options& options);
int explain_command(const Options& options);
int usage_command(const Options& options);
int give_order_command(const Options& options);
int orders_command(const Options& options);
int lift_command(const Options& options);
int run_command(const Options& options);

// What is wrong with this value of `usage --by`, or of --since or --until, or nothing.
[[nodiscard]] std::string grouping_error(const std::string& by);
[[nodiscard]] std::string date_error(const std::string& date);

}  // namespace mpp
