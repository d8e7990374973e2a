#include "policy/cluster/public_agents.h"

#include <algorithm>

#include "policy/mesos/resources.h"

namespace mpp {
namespace {

Resources plain_amounts(const Resources& resources) {
  Resources plain;
  for (const mesos::Resource& resource : resources) {
    auto sum = std::find_if(plain.begin(), plain.end(), [&](const mesos::Resource& each) {
      return each.name() == resource.name() && each.type() == resource.type() &&
             each.has_revocable() == resource.has_revocable();
    });
    mesos::Resource& total = sum == plain.end() ? *plain.Add() : *sum;
    total.set_name(resource.name());
    total.set_type(resource.type());
    if (resource.has_revocable()) total.mutable_revocable();
    add_value(total, resource);
  }
  return plain;
}

mesos::AgentInfo public_agent_info(const mesos::AgentInfo& info) {
  mesos::AgentInfo shown;
  shown.set_hostname(info.hostname());
  shown.set_port(info.port());
  *shown.mutable_id() = info.id();
  *shown.mutable_attributes() = info.attributes();
  if (info.has_domain()) *shown.mutable_domain() = info.domain();
  *shown.mutable_resources() = plain_amounts(info.resources());
  return shown;
}

}  // namespace

mesos::OperatorResponse::GetAgents public_agents(const mesos::OperatorResponse::GetAgents& agents) {
  mesos::OperatorResponse::GetAgents result;
  for (const auto& agent : agents.agents()) {
    auto& shown = *result.add_agents();
    *shown.mutable_agent_info() = public_agent_info(agent.agent_info());
    shown.set_active(agent.active());
    shown.set_deactivated(agent.deactivated());
    shown.set_version(agent.version());
    if (agent.has_pid()) shown.set_pid(agent.pid());
    *shown.mutable_total_resources() = plain_amounts(agent.total_resources());
    *shown.mutable_allocated_resources() = plain_amounts(agent.allocated_resources());
    *shown.mutable_offered_resources() = plain_amounts(agent.offered_resources());
  }
  for (const auto& info : agents.recovered_agents()) *result.add_recovered_agents() = public_agent_info(info);
  result.DiscardUnknownFields();
  return result;
}

}  // namespace mpp
