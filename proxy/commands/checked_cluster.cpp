#include "proxy/commands/checked_cluster.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <stdexcept>

#include "config/file.h"
#include "config/or_throw.h"
#include "policy/analysis/keys.h"
#include "policy/analysis/lint.h"
#include "policy/analysis/survey.h"
#include "policy/analysis/survey_matches.h"
#include "policy/analysis/survey_tasks.h"
#include "policy/analysis/survey_volumes.h"
#include "policy/cluster/quota_plan.h"
#include "policy/engine/offers/stages.h"
#include "policy/mesos/operator_details.pb.h"
#include "proxy/commands/agent_flags.h"
#include "proxy/commands/saved_agents.h"
#include "proxy/master/operator_api.h"

namespace mpp {
namespace {

// The leading master, for calls that wait for their answers. These must not outlive it.
class AskedMaster {
 public:
  AskedMaster(const config::MasterConfig& settings, Duration patience)
      : master_(loop_, *settings.address, settings.tls),
        secrets_(Secrets::load({.master = {.operator_credential_file = settings.operator_credential_file}})),
        api_(loop_, master_, secrets_) {
    loop_.run_until([this] { return master_.up() || master_.searched_in_vain(); }, patience);
    if (!master_.up()) throw std::runtime_error("cannot reach a leading master: " + master_.problem());
  }

  OperatorApi::Reply ask(mesos::OperatorCall::Type type) {
    OperatorApi::Reply reply;
    const auto call = api_.call(operator_call(type), [&](const OperatorApi::Reply& given) {
      reply = given;
      loop_.stop();
    });
    loop_.run();
    return reply;
  }

  [[nodiscard]] MasterAbilities abilities() const { return master_.abilities(); }

  // Null if it speaks plain HTTP.
  [[nodiscard]] std::shared_ptr<const net::TlsContext> tls() const {
    return master_.up() ? master_.leader()->tls : nullptr;
  }

 private:
  net::Loop loop_;
  Master master_;
  Secrets secrets_;
  OperatorApi api_;
};

class ClusterCheck {
 public:
  ClusterCheck(Time now, CheckedFiles& checked, report::Check& out)
      : policy_(checked.policy), now_(now), checked_(checked), out_(out) {}

  void against_file(const std::string& path) {
    constexpr std::size_t kMostBytes = std::size_t{1} << 30;  // 50,000 agents take about a fifth
    view_.update_agents(
        config::or_throw(parse_saved_agents(config::or_throw(config::read_file(path, kMostBytes)), path)));
    check_agents();
  }

  void against_master(AskedMaster& master, bool proxy_authenticates) {
    const OperatorApi::Reply reply = master.ask(mesos::OperatorCall::GET_STATE);
    if (!reply.response) throw std::runtime_error("cannot read the master's state: " + reply.error);
    const ClusterView::State& state = reply.response->get_state();
    view_.reset(state, now_);
    if (const OperatorApi::Reply own = master.ask(mesos::OperatorCall::GET_MASTER); own.response)
      view_.learn_master(own.response->get_master().master_info());
    check_agents();
    check_frameworks(master.abilities());
    warn(survey_tasks(policy_, view_, state, now_, cluster()));
    warn(survey_ends(policy_, view_, state, now_, cluster()));
    warn(survey_limits(policy_, view_, state, now_, cluster()));
    check_quotas(master);
    check_agent_flags(state, master);
    check_flags(master, proxy_authenticates);
  }

 private:
  report::Check::Cluster& cluster() { return *out_.mutable_cluster(); }
  void warn(const std::vector<Warning>& more) {
    checked_.warnings.insert(checked_.warnings.end(), more.begin(), more.end());
  }

  void check_agents() {
    const AgentSurvey survey = survey_agents(policy_, view_, now_);
    warn(survey.warnings);
    cluster().set_agents(static_cast<int>(view_.agents().size()));
    cluster().mutable_unused_agents()->Assign(survey.unused.begin(), survey.unused.end());
    for (const RuleReach& reach : survey.reach) {
      report::Check::Rule& row = *cluster().add_rules();
      row.set_name(reach.rule->name);
      row.set_audit(reach.rule->audit);
      row.set_rejects(reach.rule->reject.has_value());
      row.set_agents(static_cast<int>(reach.agents));
      for (const auto& [name, amount] : reach.resources) {
        if (amount > 0) (*row.mutable_resources())[name] = from_milli(amount);
      }
    }
    for (const Guard& guard : policy_->guards) {
      report::Check::Guard& row = *cluster().add_guards();
      row.set_name(guard.name);
      row.set_audit(guard.audit);
      row.set_in_force(guard.schedule.includes(now_));
      row.set_agents(static_cast<int>(std::ranges::count_if(view_.agents(), [&guard](const auto& agent) {
        return offer_stage::judge_constraints(guard.constraints, agent.second.facts()).passes();
      })));
      for (std::string& effect : effects_of(guard)) row.add_effects(std::move(effect));
    }
  }

  void check_frameworks(const MasterAbilities& master) {
    for (const FrameworkChange& framework : survey_frameworks(policy_, view_, now_).frameworks) {
      report::Check::Framework& row = *cluster().add_frameworks();
      row.set_id(framework.id);
      row.set_name(framework.name);
      row.set_rule(framework.rule->name);
      row.mutable_changes()->Assign(framework.changes.begin(), framework.changes.end());
      const std::string lack = master.lacks(MasterAbilities::Feature::kUpdateFramework);
      if (framework.gets_other_roles && !lack.empty())
        row.add_changes("its role changes only when its scheduler next subscribes, as " + lack);
    }
    warn(survey_matches(policy_, view_, now_));
    const VolumeSurvey volumes = survey_volumes(policy_, view_);
    warn(volumes.warnings);
    for (const Warning& refusal : volumes.refusals)
      checked_.errors.push_back({policy_->file, refusal.place.line, refusal.place.column, refusal.text});
  }

  void check_agent_flags(const ClusterView::State& state, const AskedMaster& master) {
    if (!depends_on_agent_flags(*policy_)) return;
    AskedAgents asked = ask_agents_for_flags(state.get_agents(), master.tls());
    for (std::string& sentence : asked.unread) out_.add_unchecked(std::move(sentence));
    warn(survey_agent_flags(*policy_, view_, asked.flags, cluster()));
  }

  void check_quotas(AskedMaster& master) {
    if (policy_->quotas.empty()) return;
    if (const std::string lack = master.abilities().lacks(MasterAbilities::Feature::kUpdateQuota);
        !lack.empty()) {
      for (const Quota& quota : policy_->quotas) {
        if (is_kept_by_master(quota))
          warn({{quota.place, "the quota of '" + quota.role + "' would not be in force: " + lack}});
      }
      return;
    }
    const OperatorApi::Reply reply = master.ask(mesos::OperatorCall::GET_QUOTA);
    if (!reply.response) return out_.add_unchecked("The master's quotas cannot be read: " + reply.error);
    for (std::string& change : quota_changes(policy_->quotas, reply.response->get_quota().status()))
      cluster().add_quota_changes(std::move(change));
  }

  void check_flags(AskedMaster& master, bool proxy_authenticates) {
    const OperatorApi::Reply reply = master.ask(mesos::OperatorCall::GET_FLAGS);
    if (!reply.response) {
      return out_.add_unchecked(
          "Whether the master has --rate_limits cannot be read, so the proxy would apply none to drivers: " +
          reply.error);
    }
    mesos::FlagsResponse response;
    response.ParsePartialFromString(reply.response->SerializePartialAsString());
    // The proxy speaks the v1 API for drivers too, so --authenticate_frameworks does not count.
    const auto admits_anybody = [](const auto& flag) {
      return flag.name() == "authenticate_http_frameworks" && flag.value() == "false";
    };
    if (!proxy_authenticates && std::ranges::any_of(response.get_flags().flags(), admits_anybody))
      warn(lint_unauthenticated(*policy_));
  }

  std::shared_ptr<const Policy> policy_;
  Time now_;
  CheckedFiles& checked_;
  report::Check& out_;
  ClusterView view_;
};

}  // namespace

void check_cluster(const CheckOptions& options, Time now, CheckedFiles& checked, report::Check& out) {
  ClusterCheck check(now, checked, out);
  if (!options.agents_file.empty()) return check.against_file(options.agents_file);
  if (!options.config.master.address) return;
  spdlog::set_level(spdlog::level::off);  // the search logs what the errors say
  try {
    AskedMaster master(options.config.master, std::chrono::seconds(options.ask_master ? 15 : 3));
    check.against_master(master, !options.config.credentials_file.empty());
  } catch (const std::runtime_error& error) {
    if (options.ask_master) throw;
    out.add_unchecked(std::string("The policy is not checked against the cluster: ") + error.what());
  }
}

}  // namespace mpp
