#include "policy/cluster/quota_plan.h"

#include <algorithm>
#include <set>

#include "policy/mesos/resources.h"
#include "policy/mesos/roles.h"

namespace mpp {
namespace {

using QuotaScalars = google::protobuf::Map<std::string, mesos::Value::Scalar>;

Amounts quota_amounts(const QuotaScalars& scalars) {
  Amounts amounts;
  for (const auto& [name, scalar] : scalars) amounts[name] = to_milli(scalar.value());
  return amounts;
}

// A limit of zero is a limit, but the master drops a guarantee of zero.
Amounts quota_guarantee(const mesos::QuotaConfig& config) {
  Amounts amounts = quota_amounts(config.guarantees());
  std::erase_if(amounts, [](const auto& entry) { return entry.second == 0; });
  return amounts;
}

bool same_quota(const mesos::QuotaConfig& left, const mesos::QuotaConfig& right) {
  return quota_guarantee(left) == quota_guarantee(right) &&
         quota_amounts(left.limits()) == quota_amounts(right.limits());
}

mesos::QuotaConfig quota_config(const Quota& quota) {
  mesos::QuotaConfig config;
  config.set_role(quota.role);
  for (const auto& [name, amount] : quota.guarantee)
    (*config.mutable_guarantees())[name].set_value(from_milli(amount));
  for (const auto& [name, amount] : quota.limit)
    (*config.mutable_limits())[name].set_value(from_milli(amount));
  return config;
}

}  // namespace

QuotaPlan plan_quotas(std::span<const Quota> wanted, const mesos::QuotaStatus& at_master,
                      const OwnQuotas& own) {
  std::set<std::string_view> named;
  for (const Quota& quota : wanted) named.insert(quota.role);

  QuotaPlan plan;
  std::map<std::string_view, const mesos::QuotaConfig*> current;
  for (const mesos::QuotaConfig& config : at_master.configs()) {
    current[config.role()] = &config;
    const auto sent = own.find(config.role());
    if (sent == own.end() || std::none_of(sent->second.configs().begin(), sent->second.configs().end(),
                                          [&](const auto& each) { return same_quota(each, config); })) {
      continue;
    }
    *plan.own[config.role()].add_configs() = config;
    if (!named.contains(config.role())) plan.updates.push_back(quota_config({.role = config.role()}));
  }
  for (const Quota& quota : wanted) {
    const mesos::QuotaConfig config = quota_config(quota);
    const auto found = current.find(quota.role);
    if (same_quota(config, found == current.end() ? mesos::QuotaConfig::default_instance() : *found->second))
      continue;
    *plan.own[quota.role].add_configs() = config;
    plan.updates.push_back(config);
  }
  return plan;
}

std::map<std::string, QuotaStatus, std::less<>> quota_statuses(
    const mesos::QuotaStatus& at_master, const mesos::OperatorResponse::GetAgents& agents) {
  std::map<std::string, QuotaStatus, std::less<>> statuses;
  for (const mesos::QuotaConfig& config : at_master.configs()) {
    if (same_quota(config, {})) continue;
    statuses[config.role()] = {.guarantee = quota_guarantee(config), .limit = quota_amounts(config.limits())};
  }
  if (statuses.empty()) return statuses;

  // Charges `role` and its ancestors, but not `paid` and its ancestors.
  const auto charge = [&](const mesos::Resource& resource, std::string_view role, std::string_view paid) {
    if (resource.type() != mesos::Value::SCALAR || resource.has_revocable()) return;
    while (!role.empty() && role != paid) {
      if (const auto found = statuses.find(role); found != statuses.end()) {
        found->second.consumed[resource.name()] += size_of(resource);
      }
      const std::size_t slash = role.rfind('/');
      role = role.substr(0, slash == std::string_view::npos ? 0 : slash);
    }
  };
  for (const auto& agent : agents.agents()) {
    for (const auto& resource : agent.total_resources()) charge(resource, owner_of(resource), kDefaultRole);
    for (const auto& resource : agent.allocated_resources()) {
      charge(resource, resource.allocation_info().role(), owner_of(resource));
    }
  }
  return statuses;
}

}  // namespace mpp
