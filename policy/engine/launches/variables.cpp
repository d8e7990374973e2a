#include "policy/engine/launches/variables.h"

#include <re2/re2.h>

#include <algorithm>
#include <deque>
#include <set>

#include "policy/mesos/commands.h"
#include "policy/rules/docker_options.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

using Variable = mesos::Environment::Variable;

struct VariableFamily {
  RootPrograms readers;
  const char* names;          // a regular expression, with only the names that are read
  const char* harmless = "";  // the values that steer nothing, if there are any
};

// The names come from the programs' source, and from tracing getenv on an agent. TERM, USER and COLUMNS are
// read too, but only for the looks of a log.
// Mesos's flags take their names in any case, and with "no-" before them.
constexpr VariableFamily kVariableFamilies[] = {
    // The logrotate logger. The agent reads these as flags, and logrotate runs the scripts in its options.
    {root_program::kAgent, "CONTAINER_LOGGER_(?i:logrotate_std(out|err)_options)",
     R"((\s|[0-9]+[kKMG]?|rotate|(no)?(compress|delaycompress|copytruncate|dateext|missingok)|(not)?ifempty|)"
     R"(hourly|daily|weekly|monthly|yearly|(min|max)?size|(min|max)age)*)"},
    {root_program::kAgent, "CONTAINER_LOGGER_.*", R"([^/]*|\{.*)"},
    // The executor's driver, and `mesos-containerizer launch`.
    {root_program::kExecutor,
     "MESOS_(LOCAL|SLAVE_P?ID|FRAMEWORK_ID|DIRECTORY|CHECKPOINT|RECOVERY_TIMEOUT|SUBSCRIPTION_BACKOFF_MAX|"
     "EXECUTOR_(ID|SHUTDOWN_GRACE_PERIOD|AUTHENTICATION_TOKEN)|HTTP_COMMAND_EXECUTOR|DOMAIN_SOCKET|"
     "CONTAINERIZER_.*|(?i:(no-)?(help|quiet|logging_level|log_dir|logbufsecs|initialize_driver_logging|"
     "external_log_file)))"},
    // libprocess, which takes its TLS flags under two prefixes.
    {root_program::kExecutor,
     "LIBPROCESS_(NUM_WORKER_THREADS|ENABLE_PROFILER|METRICS_SNAPSHOT_ENDPOINT_RATE_LIMIT|STATISTICS_WINDOW|"
     "(?i:(no-)?(help|(advertise_)?(ip6?|port)|require_peer_address_ip_match|memory_profiling)))|"
     "(LIBPROCESS_)?SSL_(?i:(no-)?(help|enabled|support_downgrade|(cert|key|ca)_file|ca_dir|ciphers|ecdh_"
     "curves|"
     "verify_(cert|server_cert|ipadd)|require_(client_)?cert|verification_depth|hostname_validation_scheme|"
     "enable_(ssl_v3|tls_v1_[0-3])))"},
    // glog, the event loops and the allocators.
    {root_program::kExecutor,
     "GLOG_[a-z0-9_]+|GOOGLE_(LOG_DIR|(ALSO)?LOGTO(STDERR|STDOUT)|TIMESTAMP_IN_LOGFILE_NAME)|"
     "TEST_TMPDIR|LIBEV_FLAGS|"
     "EVENT_(NO(EPOLL|POLL|SELECT)|SHOW_METHOD|PRECISE_TIMER|EPOLL_USE_CHANGELIST|DEBUG_LOGGING_ALL)|"
     "MALLOC_(CONF|TRACE|CHECK_|PERTURB_)|(CPU|HEAP)PROFILE|HEAPCHECK"},
    // The dynamic loader and the C library.
    {root_program::kExecutor,
     "LD_(PRELOAD|LIBRARY_PATH|AUDIT|ORIGIN_PATH|(DEBUG|PROFILE)(_OUTPUT)?|BIND_NO[TW]|DYNAMIC_WEAK|HWCAP_"
     "MASK|"
     "ASSUME_KERNEL|SHOW_AUXV|TRACE_(LOADED_OBJECTS|PRELINKING)|USE_LOAD_BIAS|VERBOSE|WARN|POINTER_GUARD|"
     "PREFER_MAP_32BIT_EXEC)|GLIBC_TUNABLES|PATH|GCONV_PATH|GETCONF_DIR|LOCPATH|NLSPATH|NIS_PATH|TZDIR|"
     "HOSTALIASES|LOCALDOMAIN|RES_OPTIONS|RESOLV_HOST_CONF"},
    {root_program::kExecutor, "TZ",
     R"(:?(/etc/localtime|(/usr/share/zoneinfo/)?([^/.:][^.]*(\.[0-9][^.]*)*)?))"},
    {root_program::kExecutor, "LANG|LANGUAGE|LC_[A-Z]+", "[^/]*"},
    // The libraries for TLS and authentication that libmesos may be linked with.
    {root_program::kExecutor,
     "OPENSSL_(CONF|CONF_INCLUDE|ENGINES|MODULES|ia32cap)|RANDFILE|SSL_CERT_DIR|SASL_(CONF_)?PATH|"
     "GNUTLS_(SYSTEM_PRIORITY_(FILE|FAIL_ON_INVALID)|KEYLOGFILE|DEBUG_LEVEL|CPUID_OVERRIDE|"
     "FORCE_FIPS_MODE|NO_(EX|IM)PLICIT_INIT)|NETTLE_FAT_(OVERRIDE|VERBOSE)|P11_KIT_(DEBUG|STRICT)"},
    // `sh` may be bash, and `docker` a script.
    {root_program::kExecutor, "BASH_(ENV|XTRACEFD|FUNC_.*)|SHELLOPTS|BASHOPTS|PS4"},
    // curl looks for a .curlrc in the first three, and reads HTTP_PROXY only in lower case.
    {root_program::kCurl,
     "CURL_HOME|XDG_CONFIG_HOME|HOME|CURL_(CA_BUNDLE|SSL_BACKEND)|NETRC|SSLKEYLOGFILE|QLOGDIR|SSL_DIR|"
     "NSPR_LOG_(FILE|MODULES)|KRB5_TRACE|GSS_MECH_CONFIG|(https?|ftps?|all)_proxy|"
     "(HTTPS|FTPS?|ALL)_PROXY"},
    // Docker's client, and Go's runtime in it.
    {root_program::kDocker,
     "DOCKER_(API_VERSION|AUTH_CONFIG|BUILDKIT|CERT_PATH|CLI_[A-Z_]+|CONFIG|CONTEXT|CUSTOM_HEADERS|HOST|"
     "CONTENT_TRUST(_SERVER|_(ROOT|REPOSITORY)_PASSPHRASE)?|DEFAULT_PLATFORM|HIDE_LEGACY_COMMANDS|"
     "(STACK_)?ORCHESTRATOR|TLS(_VERIFY)?)|HTTP_PROXY|no_proxy|NO_PROXY|TMPDIR|XDG_RUNTIME_DIR|"
     "GO(DEBUG|TRACEBACK|GC|MAXPROCS|MEMLIMIT)"},
};

RE2::Options any_bytes() {
  RE2::Options options(RE2::Latin1);
  options.set_dot_nl(true);
  return options;
}

// By family.
std::deque<RE2> compile_families(const char* VariableFamily::*pattern) {
  std::deque<RE2> compiled;
  for (const VariableFamily& family : kVariableFamilies) compiled.emplace_back(family.*pattern, any_bytes());
  return compiled;
}

bool holds_a_secret(const Variable& variable) {
  static const RE2 kSecret(
      "DOCKER_(AUTH_CONFIG|CUSTOM_HEADERS|[A-Z_]*PASSPHRASE)=.+|MESOS_EXECUTOR_AUTHENTICATION_TOKEN=.+|"
      "[^=]*=.*://.*@.*|(?i:[a-z]*_proxy)=.*:.*@.*",  // a proxy's "user:password@host" needs no scheme
      any_bytes());
  return variable.type() == Variable::SECRET || variable.has_secret() ||
         RE2::FullMatch(variable.name() + '=' + variable.value(), kSecret);
}

bool names_a_proxy(std::string_view name) {
  static const RE2 kProxy("(?i)(https?|ftps?|all)_proxy", any_bytes());
  return RE2::FullMatch(std::string(name), kProxy);
}

bool has_http_check(const mesos::TaskInfo& task) {
  return task.health_check().has_http() || task.check().has_http();
}

const Variable* last_variable(const mesos::CommandInfo& command, std::string_view name) {
  const auto& variables = command.environment().variables();
  const auto last = std::find_if(variables.rbegin(), variables.rend(),
                                 [&](const Variable& variable) { return variable.name() == name; });
  return last == variables.rend() ? nullptr : &*last;
}

template <typename Predicate>
bool remove_variables(mesos::CommandInfo& command, Predicate goes) {
  if (command.environment().variables().empty()) return false;
  auto& variables = *command.mutable_environment()->mutable_variables();
  const int before = variables.size();
  variables.erase(std::remove_if(variables.begin(), variables.end(), goes), variables.end());
  return variables.size() != before;
}

// curl reads `no_proxy`, and only without that `NO_PROXY`.
void exempt_loopback_from_proxy(mesos::CommandInfo& command) {
  const Variable* given = last_variable(command, "no_proxy");
  if (!given) given = last_variable(command, "NO_PROXY");
  if (given && (given->has_secret() || given->value() == "*")) return;
  std::string hosts = given ? given->value() : "";
  for (const char* host : {"localhost", "127.0.0.1", "::1"}) {
    if (std::ranges::count(words::split(hosts, ','), std::string_view(host)) == 0)
      hosts.append(hosts.empty() ? "" : ",").append(host);
  }
  set_variable(command, "no_proxy", hosts);
}

}  // namespace

RootPrograms programs_given_variables(const mesos::TaskInfo& task) {
  using root_program::kAgent, root_program::kCurl, root_program::kDocker, root_program::kExecutor;
  if (is_docker(task.container())) return kAgent | kExecutor | kCurl | kDocker;
  if (!task.container().mesos().has_image()) return kAgent;
  return kAgent | kExecutor | (has_http_check(task) ? kCurl : root_program::kNone);
}

RootPrograms program_steered_by(const Variable& variable, RootPrograms programs) {
  static const RE2 kAnyName(words::join(kVariableFamilies, "|", &VariableFamily::names), any_bytes());
  static const std::deque<RE2> kNames = compile_families(&VariableFamily::names);
  static const std::deque<RE2> kHarmless = compile_families(&VariableFamily::harmless);
  const std::string_view name = variable_name(variable.name());
  const re2::StringPiece piece(name.data(), name.size());
  if (!RE2::FullMatch(piece, kAnyName)) return root_program::kNone;  // as most variables are
  const std::string value = (variable.name() + '=' + variable.value()).substr(name.size() + 1);
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    const VariableFamily& family = kVariableFamilies[i];
    if ((family.readers & programs) == 0 || !RE2::FullMatch(piece, kNames[i])) continue;
    if (kHarmless[i].pattern().empty() || variable.has_secret() || !RE2::FullMatch(value, kHarmless[i]))
      return family.readers;
  }
  return root_program::kNone;
}

bool move_variables_to_parameters(mesos::TaskInfo& task,
                                  const std::function<bool(std::string_view)>& chosen) {
  if (!is_docker(task.container()) || !task.has_command()) return false;
  // What the agent reads is meant for the agent.
  const RootPrograms programs = programs_given_variables(task) & ~root_program::kAgent;
  const auto is_read = [&](const Variable& variable) {
    return program_steered_by(variable, programs) != root_program::kNone &&
           chosen(variable_name(variable.name()));
  };
  // A check's own variables reach only the client of `docker exec`, so the check loses nothing.
  bool changed = false;
  for (const auto& check : check_commands(task)) changed |= remove_variables(check.command, is_read);

  const bool proxy_stays = std::ranges::any_of(task.command().environment().variables(), [](const auto& one) {
    return one.value().find('@') != std::string::npos && names_a_proxy(one.name()) && holds_a_secret(one);
  });
  std::set<std::string, std::less<>> overridden;  // the framework's own parameters win over its variables
  for (const auto& [key, value] : docker_options(task.container())) {
    if (key == "env" && value.find('=') != std::string::npos) overridden.emplace(variable_name(value));
  }
  const auto moves = [&](const Variable& variable) {
    return is_read(variable) && !holds_a_secret(variable) &&
           !(proxy_stays && words::lower(variable.name()) == "no_proxy");
  };
  for (const Variable& variable : task.command().environment().variables()) {
    if (moves(variable) && !overridden.contains(variable_name(variable.name())))
      add_docker_parameter(*task.mutable_container(), "env", variable.name() + '=' + variable.value());
  }
  return remove_variables(*task.mutable_command(), moves) || changed;
}

void keep_checks_working(mesos::TaskInfo& task, std::string_view name, bool group) {
  if (!task.has_command()) return;
  // The default executor starts `curl` with none of a task's variables.
  const bool curl_gets_it = has_http_check(task) && !group;
  const auto checks = check_commands(task);
  if (names_a_proxy(name) && (curl_gets_it || !checks.empty())) {
    exempt_loopback_from_proxy(*task.mutable_command());
    for (const auto& check : checks) {
      if (last_variable(check.command, "no_proxy")) exempt_loopback_from_proxy(check.command);
    }
  } else if (name == "PATH" && curl_gets_it && !is_docker(task.container())) {
    const std::string path = last_variable(task.command(), "PATH")->value();
    if (std::ranges::count(words::split(path, ':'), std::string_view("/usr/bin")) == 0)
      set_variable(*task.mutable_command(), "PATH", path + (path.empty() ? "" : ":") + "/usr/bin:/bin");
  }
}

}  // namespace mpp
