#include "policy/cluster/quota_plan.h"

#include <algorithm>
#include <set>

#include "policy/mesos/resources.h"
#include "policy/mesos/roles.h"
#include "policy/text/by_name.h"
#include "policy/text/words.h"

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

std::string quota_text(const mesos::QuotaConfig& config) {
  std::vector<std::string> parts;
  if (const Amounts guarantee = quota_guarantee(config); !guarantee.empty())
    parts.push_back("guarantee " + flag_text(guarantee));
  if (!config.limits().empty()) parts.push_back("limit " + flag_text(quota_amounts(config.limits())));
  return parts.empty() ? "none" : words::join(parts, " and ");
}

std::string quota_change_text(const mesos::QuotaConfig& from, const mesos::QuotaConfig& to) {
  return "to " + quota_text(to) + (same_quota(from, {}) ? "" : ", in place of " + quota_text(from));
}

// Looking up a role that has no quota gives an empty one.
std::map<std::string, mesos::QuotaConfig> quotas_by_role(const mesos::QuotaStatus& status) {
  std::map<std::string, mesos::QuotaConfig> configs;
  for (const mesos::QuotaConfig& config : status.configs()) configs[config.role()] = config;
  return configs;
}

}  // namespace

QuotaPlan plan_quotas(std::span<const Quota> wanted, const mesos::QuotaStatus& at_master,
                      const OwnQuotas& own) {
  std::set<std::string_view> named;
  for (const Quota& quota : wanted) {
    if (is_kept_by_master(quota)) named.insert(quota.role);
  }

  QuotaPlan plan;
  auto current = quotas_by_role(at_master);
  for (const auto& [role, remembered] : own) {
    const mesos::QuotaConfig& held = current[role];
    const auto& sent = remembered.sent.configs();
    if (std::ranges::none_of(sent, [&](const auto& each) { return same_quota(each, held); })) continue;
    if (!named.contains(role)) {
      const mesos::QuotaConfig former = remembered.former.value_or(quota_config({.role = role}));
      if (same_quota(former, held)) continue;
      const std::string change =
          remembered.former ? "put back " + quota_change_text(held, former) : "removed";
      plan.updates.push_back({former, "the quota of " + role + " is " + change});
    }
    plan.own[role].former = remembered.former;
    *plan.own[role].sent.add_configs() = held;
    plan.own[role].sent.mutable_configs(0)->set_role(role);
  }
  for (const Quota& quota : wanted) {
    const mesos::QuotaConfig config = quota_config(quota);
    const mesos::QuotaConfig& held = current[quota.role];
    if (!is_kept_by_master(quota) || same_quota(config, held)) continue;
    OwnQuota& remembered = plan.own[quota.role];
    *remembered.sent.add_configs() = config;
    if (const auto before = own.find(quota.role); before != own.end()) {
      remembered.former = before->second.former;
    } else if (!same_quota(held, {})) {
      remembered.former = held;
    }
    plan.updates.push_back(
        {config, "the quota of " + quota.role + " is set " + quota_change_text(held, config)});
  }
  return plan;
}

std::vector<std::string> quota_changes(std::span<const Quota> wanted, const mesos::QuotaStatus& at_master) {
  auto current = quotas_by_role(at_master);
  std::vector<std::string> changes;
  for (const QuotaUpdate& update : plan_quotas(wanted, at_master, {}).updates) {
    const std::string& role = update.config.role();
    changes.push_back("The quota of " + role + " would be set " +
                      quota_change_text(current[role], update.config));
  }
  return changes;
}

std::map<std::string, QuotaStatus, std::less<>> quota_statuses(std::span<const Quota> wanted,
                                                               const mesos::QuotaStatus& at_master,
                                                               const Listing& agents) {
  std::map<std::string, QuotaStatus, std::less<>> statuses;
  for (const mesos::QuotaConfig& config : at_master.configs()) {
    if (same_quota(config, {})) continue;
    statuses[config.role()] = {.guarantee = quota_guarantee(config), .limit = quota_amounts(config.limits())};
  }
  for (const Quota& quota : wanted) {
    if (is_kept_by_master(quota)) continue;
    QuotaStatus& status = statuses[quota.role] = {.limit = quota.limit};
    if (!quota_guarantee(quota_config(quota)).empty()) {
      status.problem = "Mesos gives a nested role no guarantee; only its limit is enforced";
    }
  }
  if (statuses.empty()) return statuses;

  // Charges `role` and its ancestors, but not `paid` and its ancestors.
  const auto charge = [&](const mesos::Resource& resource, std::string_view role, std::string_view paid) {
    if (resource.type() != mesos::Value::SCALAR || resource.has_revocable()) return;
    while (!role.empty() && role != paid) {
      if (QuotaStatus* status = find_in(statuses, role))
        status->consumed[resource.name()] += size_of(resource);
      const std::size_t slash = role.rfind('/');
      role = role.substr(0, slash == std::string_view::npos ? 0 : slash);
    }
  };
  using Agent = mesos::OperatorResponse::GetAgents::Agent;
  parse_in_steps<Agent>(agents.agents, [&](const Agent& agent) {
    for (const auto& resource : agent.total_resources()) charge(resource, owner_of(resource), kDefaultRole);
    for (const auto& resource : agent.allocated_resources()) {
      charge(resource, resource.allocation_info().role(), owner_of(resource));
    }
  }).finish();
  return statuses;
}

}  // namespace mpp
