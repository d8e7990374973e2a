#include "proxy/cluster/quota_keeper.h"

#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace mpp {
namespace {

constexpr std::string_view kQuotaKey = "quota/";

}  // namespace

QuotaKeeper::QuotaKeeper(OperatorApi& api, Store& store, Statuses& statuses)
    : api_(api), store_(store), statuses_(statuses) {
  for (const auto& [role, bytes] : store.under(kQuotaKey)) {
    if (!own_[role].ParseFromString(bytes)) throw StateError("the stored quota of " + role + " is damaged");
  }
}

void QuotaKeeper::run(const std::shared_ptr<const Policy>& policy,
                      const std::shared_ptr<const mesos::OperatorResponse::GetAgents>& agents) {
  if (std::exchange(busy_, true)) return;
  call_ = api_.call(operator_call(mesos::OperatorCall::GET_QUOTA), [=,
                                                                    this](const OperatorApi::Reply& reply) {
    if (!reply.error.empty()) {
      busy_ = false;
      if (reply.outcome != OperatorApi::Reply::Outcome::kRefused) return;
      statuses_.clear();
      for (const Quota& quota : policy->quotas)
        set_problem(quota.role, "quotas cannot be read: " + reply.error);
      return;
    }
    const auto response = reply.response;
    api_.worker().run([response, agents] { return quota_statuses(response->get_quota().status(), *agents); },
                      [this, alive = std::weak_ptr(alive_), policy, response](Statuses statuses) {
                        if (!alive.expired())
                          on_read(*policy, response->get_quota().status(), std::move(statuses));
                      });
  });
}

void QuotaKeeper::on_read(const Policy& policy, const mesos::QuotaStatus& at_master, Statuses statuses) {
  QuotaPlan plan = plan_quotas(policy.quotas, at_master, own_);
  updates_.assign(plan.updates.begin(), plan.updates.end());
  // A refusal stands until the retry has had its answer.
  std::map<std::string, std::string> standing;
  for (const mesos::QuotaConfig& update : updates_) standing.insert(problems_.extract(update.role()));
  problems_ = std::move(standing);
  for (const auto& [role, problem] : problems_) statuses[role].problem = problem;
  statuses_ = std::move(statuses);

  remember(std::move(plan.own));
  if (updates_.empty()) return update_next();
  // If the store fails, a quota in force matters more than being able to remove it after a crash.
  store_.flush([this, alive = std::weak_ptr(alive_)](bool) {
    if (!alive.expired()) update_next();
  });
}

void QuotaKeeper::remember(OwnQuotas own) {
  for (const auto& [role, sent] : own_) {
    if (!own.contains(role)) store_.erase(std::string(kQuotaKey) + role);
  }
  for (const auto& [role, sent] : own) {
    // Equal maps need not give equal bytes, so the store cannot tell that nothing has changed.
    if (!google::protobuf::util::MessageDifferencer::Equals(own_[role], sent)) {
      store_.put(std::string(kQuotaKey) + role, sent.SerializeAsString());
    }
  }
  own_ = std::move(own);
}

void QuotaKeeper::update_next() {
  if (updates_.empty()) {
    busy_ = false;
    return;
  }
  mesos::OperatorCall call = operator_call(mesos::OperatorCall::UPDATE_QUOTA);
  *call.mutable_update_quota()->add_quota_configs() = updates_.front();
  call_ = api_.call(call, [this](const OperatorApi::Reply& reply) {
    const mesos::QuotaConfig update = std::move(updates_.front());
    updates_.pop_front();
    if (reply.error.empty()) {
      const bool removed = update.guarantees().empty() && update.limits().empty();
      spdlog::info("the quota of {} is {}", update.role(), removed ? "removed" : "set");
    }
    set_problem(update.role(), reply.error);
    update_next();
  });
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
