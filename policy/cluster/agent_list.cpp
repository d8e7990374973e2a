#include "policy/cluster/agent_list.h"

#include <algorithm>

namespace mpp {

AgentFacts KnownAgent::facts() const {
  return {.id = id_,
          .hostname = hostname_,
          .attributes = &attributes(),
          .domain = traits_->has_domain() ? &domain() : nullptr,
          .totals = &totals()};
}

KnownAgent::Message KnownAgent::use() const {
  Message parsed;
  parsed.ParsePartialFromString(use_);
  std::ranges::for_each(*parsed.mutable_allocated_resources(), normalize);
  std::ranges::for_each(*parsed.mutable_offered_resources(), normalize);
  return parsed;
}

KnownAgent::Message KnownAgent::message() const {
  Message whole = use();
  mesos::AgentInfo& info = *whole.mutable_agent_info() = *traits_;
  info.mutable_id()->set_value(id_);
  info.set_hostname(hostname_);
  *whole.mutable_total_resources() = total_resources();
  return whole;
}

// Leaves the message in no particular state.
void AgentList::take(KnownAgent::Message& message) {
  mesos::AgentInfo& info = *message.mutable_agent_info();
  const auto [entry, added] = agents_.try_emplace(info.id().value());
  KnownAgent& agent = entry->second;

  std::string hostname = info.hostname();
  info.clear_hostname();
  info.clear_id();
  info.clear_port();
  info.clear_resources();
  info.mutable_unknown_fields()->Clear();
  auto traits = traits_.share(info.SerializePartialAsString(), [&](const std::string& /*bytes*/) {
    return std::make_shared<const mesos::AgentInfo>(info);
  });
  std::string totals;
  for (const mesos::Resource& resource : message.total_resources()) resource.AppendPartialToString(&totals);
  auto stock = stocks_.share(std::move(totals), [&](const std::string& /*bytes*/) {
    KnownAgent::Stock made{message.total_resources(), amounts_of(message.total_resources())};
    std::ranges::for_each(made.resources, normalize);
    return std::make_shared<const KnownAgent::Stock>(std::move(made));
  });
  const bool active = message.active() && !message.deactivated();
  if (!message.version().empty()) agent.release_ = MasterAbilities(message.version());

  message.clear_agent_info();
  message.clear_version();
  message.clear_pid();
  message.clear_total_resources();
  message.mutable_unknown_fields()->Clear();
  message.SerializePartialToString(&agent.use_);
  agent.listed_in_ = listings_;
  if (added) {
    agent.id_ = entry->first;
    if (free_places_.empty()) {
      free_places_.push_back(static_cast<std::uint32_t>(places_.size()));
      places_.emplace_back();
    }
    agent.place_ = free_places_.back();
    free_places_.pop_back();
  } else if (std::tie(hostname, traits, stock, active) ==
             std::tie(agent.hostname_, agent.traits_, agent.stock_, agent.active_)) {
    return;
  } else {
    count(agent, -1);
  }
  agent.hostname_ = std::move(hostname);
  agent.traits_ = std::move(traits);
  agent.stock_ = std::move(stock);
  agent.active_ = active;
  count(agent, 1);
  if (added) on_move_(agent.id_, true);
}

void AgentList::erase(const std::string& id) {
  const auto entry = agents_.extract(id);
  if (!entry) return;
  count(entry.mapped(), -1);
  free_places_.push_back(entry.mapped().place_);
  on_move_(entry.key(), false);
}

Job AgentList::reset(const Listing& listing, const Ids& spared) {
  ++listings_;
  const auto take_listed = [&](KnownAgent::Message& message) {
    if (!spared.contains(message.agent_info().id().value())) take(message);
  };
  co_yield parse_in_steps<KnownAgent::Message>(listing.agents, take_listed);
  for (std::size_t place = 0; place < places_.size(); ++place) {
    if (place % 64 == 0) co_yield Job::kPause;
    const KnownAgent* agent = places_[place].agent;
    if (agent && agent->listed_in_ != listings_ && !spared.contains(agent->id_)) erase(agent->id_);
  }
}

void AgentList::touch_all() {
  ++version_;
  for (Place& place : places_) place.version = version_;
}

int AgentList::named(std::string_view hostname) const {
  const int* agents = find_in(hostnames_, hostname);
  return agents ? *agents : 0;
}

void AgentList::count(const KnownAgent& agent, int sign) {
  std::unordered_set<std::string_view> names;
  for (const auto& attribute : agent.attributes()) {
    if (names.insert(attribute.name()).second) continue;
    if ((repeated_[attribute.name()] += sign) == 0) repeated_.erase(attribute.name());
  }
  if ((hostnames_[agent.hostname_] += sign) == 0) hostnames_.erase(agent.hostname_);
  if (agent.active_) add_amounts(active_totals_, agent.totals(), sign);
  places_[agent.place_] = {sign > 0 ? &agent : nullptr, ++version_};
  if (observer_) observer_->agent_counted(agent, sign);
}

bool AgentSubset::update(const AgentList& agents, int& budget,
                         const std::function<bool(const KnownAgent&)>& test) {
  if (next_ == 0) round_version_ = agents.version();
  if (round_version_ == tested_version_) return true;
  members_.resize(agents.places().size());
  while (next_ < members_.size()) {
    if (budget <= 0) return false;
    const std::size_t place = next_++;
    const AgentList::Place& at = agents.places()[place];
    if (at.version <= tested_version_) continue;
    --budget;
    const bool member = at.agent && test(*at.agent);
    size_ = size_ + member - members_[place];
    members_[place] = member;
  }
  tested_version_ = round_version_;
  next_ = 0;
  return true;
}

}  // namespace mpp
