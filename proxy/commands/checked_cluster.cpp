#include <spdlog/spdlog.h>

#include <algorithm>
#include <stdexcept>

#include "policy/cluster/quota_plan.h"
#include "policy/engine/launches/checks.h"
#include "proxy/commands/check.h"
#include "proxy/master/operator_api.h"

namespace mpp {
namespace {

// The leading master, for calls that wait for their answers. These must not outlive it.
struct AskedMaster {
  AskedMaster(const config::MasterConfig& settings, Duration patience)
      : master(loop, *settings.address, settings.tls),
        secrets(Secrets::load({.master = {.operator_credential_file = settings.operator_credential_file}})) {
    loop.run_until([this] { return master.up() || master.searched_in_vain(); }, patience);
    if (!master.up()) throw std::runtime_error("cannot reach a leading master: " + master.problem());
  }

  OperatorApi::Reply ask(mesos::OperatorCall::Type type) {
    OperatorApi::Reply reply;
    const auto call = api.call(operator_call(type), [&](const OperatorApi::Reply& given) {
      reply = given;
      loop.stop();
    });
    loop.run();
    return reply;
  }

  net::Loop loop;
  Master master;
  Secrets secrets;
  OperatorApi api{loop, master, secrets};
};

void check_quotas(AskedMaster& asked, Survey& survey, report::Check& out) {
  const std::vector<Quota>& quotas = survey.policy->quotas;
  if (quotas.empty()) return;
  if (const std::string lack = asked.master.abilities().lacks(MasterAbilities::Feature::kUpdateQuota);
      !lack.empty()) {
    for (const Quota& quota : quotas) {
      if (is_kept_by_master(quota))
        survey.warn(quota.place, "the quota of '" + quota.role + "' would not be in force: " + lack);
    }
    return;
  }
  const OperatorApi::Reply reply = asked.ask(mesos::OperatorCall::GET_QUOTA);
  if (!reply.response) return out.add_unchecked("The master's quotas cannot be read: " + reply.error);
  for (std::string& change : quota_changes(quotas, reply.response->get_quota().status()))
    survey.out.add_quota_changes(std::move(change));
}

void check_flags(AskedMaster& asked, const config::Config& config, Survey& survey, report::Check& out) {
  const OperatorApi::Reply reply = asked.ask(mesos::OperatorCall::GET_FLAGS);
  if (!reply.response) {
    return out.add_unchecked(
        "Whether the master has --rate_limits cannot be read, so the proxy would apply none to drivers: " +
        reply.error);
  }
  mesos::FlagsResponse response;
  response.ParsePartialFromString(reply.response->SerializePartialAsString());
  // The proxy speaks the v1 API for drivers too, so --authenticate_frameworks does not count.
  const auto admits_anybody = [](const auto& flag) {
    return flag.name() == "authenticate_http_frameworks" && flag.value() == "false";
  };
  if (config.credentials_file.empty() && std::ranges::any_of(response.get_flags().flags(), admits_anybody))
    std::ranges::move(lint_unauthenticated(*survey.policy), std::back_inserter(survey.warnings));
}

void take_findings(Survey& survey, Checked& checked) {
  *checked.report.mutable_cluster() = std::move(survey.out);
  checked.warnings.insert(checked.warnings.end(), survey.warnings.begin(), survey.warnings.end());
  for (const auto& [place, text] : survey.errors)
    checked.errors.push_back({survey.policy->file, place.line, place.column, text});
}

void check_master(AskedMaster& asked, const config::Config& config, Time now, Checked& checked) {
  const OperatorApi::Reply reply = asked.ask(mesos::OperatorCall::GET_STATE);
  if (!reply.response) throw std::runtime_error("cannot read the master's state: " + reply.error);
  const ClusterView::State& state = reply.response->get_state();
  Survey survey(checked.policy, state, now);
  if (const OperatorApi::Reply own = asked.ask(mesos::OperatorCall::GET_MASTER); own.response)
    survey.view.learn_master(own.response->get_master().master_info());
  survey_agents(survey);
  survey_frameworks(survey, asked.master.abilities());
  survey_matches(survey);
  survey_volumes(survey);
  survey_tasks(survey, state);
  survey_ended_tasks(survey);
  survey_limits(survey);
  check_quotas(asked, survey, checked.report);
  const auto rests_on_agents = [](const Entry* entry) { return keeps_tasks_from_root(*entry); };
  if (std::ranges::any_of(entries_of(*survey.policy), rests_on_agents)) {
    const auto tls = asked.master.up() ? asked.master.leader()->tls : nullptr;
    survey_agent_flags(survey, ask_agents_for_flags(state.get_agents(), tls, checked.report));
  }
  check_flags(asked, config, survey, checked.report);
  take_findings(survey, checked);
}

}  // namespace

void check_cluster(const Options& options, Time now, Checked& checked) {
  if (!options.agents_file.empty()) {
    ClusterView::State state;
    *state.mutable_get_agents() = read_saved_agents(options.agents_file);
    Survey survey(checked.policy, state, now);
    survey_agents(survey);
    return take_findings(survey, checked);
  }
  if (!options.config.master.address) return;
  spdlog::set_level(spdlog::level::off);  // the search logs what the errors say
  try {
    AskedMaster asked(options.config.master, std::chrono::seconds(options.ask_master ? 15 : 3));
    check_master(asked, options.config, now, checked);
  } catch (const std::runtime_error& error) {
    if (options.ask_master) throw;
    checked.report.add_unchecked(std::string("The policy is not checked against the cluster: ") +
                                 error.what());
  }
}

}  // namespace mpp
