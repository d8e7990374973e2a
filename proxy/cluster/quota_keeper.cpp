#include "proxy/cluster/quota_keeper.h"

#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include <utility>

#include "policy/text/words.h"

namespace mpp {
namespace {

constexpr std::string_view kQuotaKey = "quota/";
constexpr std::string_view kFormerQuotaKey = "former_quota/";

}  // namespace

QuotaKeeper::QuotaKeeper(OperatorApi& api, Store& store, Statuses& statuses, net::Task on_change)
    : api_(api), store_(store), statuses_(statuses), on_change_(std::move(on_change)) {
  const auto parse = [](google::protobuf::Message& message, const std::string& role,
                        const std::string& bytes) {
    if (!message.ParseFromString(bytes)) throw StateError("the stored quota of " + role + " is damaged");
  };
  for (const auto& [role, bytes] : store.under(kQuotaKey)) parse(own_[role].sent, role, bytes);
  for (const auto& [role, bytes] : store.under(kFormerQuotaKey))
    parse(own_[role].former.emplace(), role, bytes);
  mark_own();
}

void QuotaKeeper::mark_own() {
  for (const auto& entry : own_) statuses_[entry.first].own = true;
}

void QuotaKeeper::run(const std::shared_ptr<const Policy>& policy,
                      const std::shared_ptr<const Listing>& agents) {
  if (std::exchange(busy_, true)) {
    missed_ = missed_ || policy != policy_;
    return;
  }
  policy_ = policy;
  call_ =
      api_.call(operator_call(mesos::OperatorCall::GET_QUOTA), [=, this](const OperatorApi::Reply& reply) {
        if (!reply.error.empty()) return on_unread(*policy, reply);
        const std::shared_ptr<const mesos::QuotaStatus> at_master(reply.response,
                                                                  &reply.response->get_quota().status());
        call_ =
            api_.work([=] { return quota_statuses(policy->quotas, *at_master, *agents); },
                      [=, this](Statuses statuses) { on_read(*policy, *at_master, std::move(statuses)); });
      });
}

void QuotaKeeper::on_unread(const Policy& policy, const OperatorApi::Reply& reply) {
  finish();
  if (reply.outcome != OperatorApi::Reply::Outcome::kRefused) return;
  statuses_.clear();
  mark_own();
  for (const Quota& quota : policy.quotas) {
    if (is_kept_by_master(quota)) set_problem(quota.role, "quotas cannot be read: " + reply.error);
  }
}

void QuotaKeeper::on_read(const Policy& policy, const mesos::QuotaStatus& at_master, Statuses statuses) {
  QuotaPlan plan = plan_quotas(policy.quotas, at_master, own_);
  updates_.assign(plan.updates.begin(), plan.updates.end());
  // A refusal stands until the retry has had its answer.
  std::map<std::string, std::string> standing;
  for (const QuotaUpdate& update : updates_) standing.insert(problems_.extract(update.config.role()));
  for (const auto& [role, status] : statuses) {
    if (status.problem.empty()) continue;
    set_problem(role, status.problem);
    standing[role] = status.problem;
  }
  problems_ = std::move(standing);
  for (const auto& [role, problem] : problems_) statuses[role].problem = problem;
  statuses_ = std::move(statuses);

  remember(std::move(plan.own));
  if (updates_.empty()) return update_next();
  // If the store fails, a quota in force matters more than being able to remove it after a crash.
  store_.flush([this](bool) { update_next(); });
}

void QuotaKeeper::remember(OwnQuotas own) {
  for (const auto& [role, before] : own_) {
    if (own.contains(role)) continue;
    store_.erase(std::string(kQuotaKey) + role);
    if (before.former) store_.erase(std::string(kFormerQuotaKey) + role);
  }
  for (const auto& [role, quota] : own) {
    const OwnQuota& before = own_[role];
    if (quota.former && !before.former)
      store_.put(std::string(kFormerQuotaKey) + role, quota.former->SerializeAsString());
    // Equal maps need not give equal bytes, so the store cannot tell that nothing has changed.
    if (!google::protobuf::util::MessageDifferencer::Equals(before.sent, quota.sent)) {
      store_.put(std::string(kQuotaKey) + role, quota.sent.SerializeAsString());
    }
  }
  own_ = std::move(own);
  mark_own();
}

void QuotaKeeper::update_next() {
  if (updates_.empty()) return finish();
  mesos::OperatorCall call = operator_call(mesos::OperatorCall::UPDATE_QUOTA);
  *call.mutable_update_quota()->add_quota_configs() = updates_.front().config;
  call_ = api_.call(call, [this](const OperatorApi::Reply& reply) {
    const QuotaUpdate update = std::move(updates_.front());
    updates_.pop_front();
    if (reply.error.empty()) {
      spdlog::info("{}", words::printable(update.text));
      changed_ = true;
    }
    set_problem(update.config.role(), reply.error);
    update_next();
  });
}

void QuotaKeeper::finish() {
  busy_ = false;
  // A master that takes an update and does not show it must not be asked without a pause.
  const bool confirm = std::exchange(changed_, false) && !confirming_;
  confirming_ = confirm;
  if (std::exchange(missed_, false) || confirm) on_change_();
}

void QuotaKeeper::set_problem(const std::string& role, const std::string& problem) {
  statuses_[role].problem = problem;
  if (problem.empty()) {
    problems_.erase(role);
  } else if (std::exchange(problems_[role], problem) != problem) {
    spdlog::error("the quota of {} is not in force: {}", role, problem);
  }
}

}  // namespace mpp
