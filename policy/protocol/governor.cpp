#include "policy/protocol/governor.h"

#include <algorithm>
#include <utility>

#include "policy/ending/ending.h"
#include "policy/engine/comparison.h"
#include "policy/engine/resolve.h"

namespace mpp {
namespace {

// Each may send the master an UPDATE_FRAMEWORK, which it passes on to every agent of that framework.
constexpr int kSessionsPerTick = 50;

}  // namespace

Governor::Governor(std::shared_ptr<const Policy> policy, GovernorOptions options, Findings& findings,
                   Archive& archive, const Archived& archived)
    : findings_(findings),
      ledgers_(archive, archived,
               [this](const std::string& id, const std::string& role) { return charges(id, role); }),
      frameworks_(archive, ledgers_.usage, ledgers_.former_holders),
      in_force_(std::move(options), ledgers_),
      departures_(frameworks_, ledgers_, [this](const std::string& id) { return sessions().contains(id); }),
      ending_(std::make_unique<Ending>(
          Ending::Surroundings{ledgers_, frameworks_, in_force_.live_cluster().first_picks, findings, archive,
                               [this](const std::string& id) { return serving_since(id) != Time::max(); }},
          archived)) {
  ledgers_.on_task_end = [this](const EndedTask& ended) {
    if (!ended.task.end_unconfirmed) findings_.task_ended(ended);
  };
  set_policy(std::move(policy), Time());
  frameworks_.restore(archived, this->policy(), in_force_.options().load_policy);
  ledgers_.restore(archived);
  ledgers_.pools.find_owners([&](const mesos::Resource& reserved) {
    const auto owner = std::ranges::find_if(records(), [&](const auto& entry) {
      const auto terms = frameworks_.terms(entry.first);
      return terms->by_real.contains(owner_of(reserved)) &&
             is_reserved_by(reserved, owner_of(reserved), terms->principal);
    });
    return owner == records().end() ? std::string() : owner->first;
  });
}

Governor::~Governor() = default;

Charges Governor::charges(const std::string& framework, const std::string& role) const {
  const auto terms = frameworks_.terms(framework);
  if (terms) return charges_of(terms, *frameworks_.record(framework), role, now());
  const FrameworkRecord* former = ledgers_.former_holders.record(framework, role);
  return former ? charges_of(resolve(policy(), *former, now()), *former, role, now())
                : ungoverned_charges(policy(), role);
}

void Governor::set_policy(std::shared_ptr<const Policy> policy, Time now) {
  advance(now);
  if (in_force_.revision() > 0) frameworks_.replace(*this->policy(), *policy);
  in_force_.set(std::move(policy), ending_->claims());
  ending_->set_policy(*this->policy(), now);
  ledgers_.follow_policy(*this->policy());
  begin_revision(now);
  sweep(now);
}

void Governor::begin_revision(Time now) {
  in_force_.begin_revision(now);
  sessions_.to_refresh.clear();
  sweep_again_ = true;
  std::set<std::string> ungoverned;
  for (const auto& [key, holder] : ledgers_.usage.holders()) {
    if (!frameworks_.record(key.first)) ungoverned.insert(key.first);
  }
  for (const std::string& id : ungoverned) ledgers_.usage.reload_bounds(id);
}

bool Governor::policy_applied() const {
  return std::ranges::all_of(sessions(),
                             [](const auto& entry) { return entry.second->negotiation().up_to_date(); });
}

void Governor::tick(Time now) {
  advance(now);
  if (in_force_.revision_due(now)) begin_revision(now);
  if (in_force_.follow_cluster(now)) sweep_again_ = true;
  sweep(now);

  const bool released = ledgers_.tick(now);
  Ending::Changes ended = ending_->tick(cluster_context(), now);
  for (const std::string& id : ended.frameworks) {
    if (Session* const* session = find_in(sessions(), id)) (*session)->on_cluster_change({}, false, now);
  }
  auto newly_shared = ledgers_.usage.take_newly_shared_agents();
  newly_shared.merge(ended.agents);
  if (released || !newly_shared.empty()) {
    for (const auto& [id, session] : sessions()) session->on_cluster_change(newly_shared, released, now);
  }
  std::vector<std::string> due;
  auto& alarms = sessions_.alarms;
  for (; !alarms.empty() && alarms.begin()->first <= now; alarms.erase(alarms.begin()))
    due.push_back(alarms.begin()->second);
  for (const std::string& id : due) {
    if (Session* const* session = find_in(sessions(), id)) (*session)->on_alarm(now);
  }
  departures_.take_removals();
  if (now < next_expiry_) return;
  next_expiry_ = now + std::chrono::seconds(10);
  departures_.expire(now);
  frameworks_.drop_unused_policies();
  ledgers_.tasks.expire_uncounted(now);
}

void Governor::sweep(Time now) {
  std::deque<std::string>& ids = sessions_.to_refresh;
  if (ids.empty() && std::exchange(sweep_again_, false)) {
    for (const auto& [id, record] : records()) ids.push_back(id);
  }
  // A session that needs no UPDATE_FRAMEWORK costs a tenth of one that does.
  // A pushdown has a test for each rule with `dedicated`, so many such rules make both dearer.
  const int weight = 1 + static_cast<int>(cluster_context().summary.dedicating.size() / 40);
  for (int budget = kSessionsPerTick * 10; budget > 0 && !ids.empty(); ids.pop_front()) {
    Session* const* session = find_in(sessions(), ids.front());
    if (!session) refresh_absent(ids.front(), now);
    budget -= weight * (session && (*session)->refresh(now) ? 10 : 1);
  }
}

// The tasks of a framework that is away count against today's limits, and keep today's whole agents.
void Governor::refresh_absent(const std::string& id, Time now) {
  const auto terms = frameworks_.terms(id);
  if (!terms || (terms->policy == policy() && policy()->guards.empty())) return;
  FrameworkRecord record = *frameworks_.record(id);
  auto next = choose_terms(terms->rules, policy(), record, now).in_force;
  if (!same_entries(*terms, *next)) frameworks_.put(record, std::move(next));
}

SessionContext Governor::session_context() {
  return {in_force_, ledgers_, frameworks_, departures_, ending_->kills(), findings_, sessions_};
}

Time Governor::serving_since(const std::string& id) const {
  Session* const* session = find_in(sessions(), id);
  return session ? (*session)->serving_since() : Time::max();
}

bool Governor::wants_snapshot(Time now) const {
  const PolicySummary& summary = cluster_context().summary;
  if ((summary.needs_tasks || summary.governs_launches) &&
      ledgers_.executors.undescribed_since(view().snapshot_time()))
    return true;
  if (!summary.needs_tasks) return false;
  // A master does not repeat the FAILURE of an executor that ended while its framework had no stream.
  const auto is_unwatched = [&](const std::string& framework) {
    return serving_since(framework) > view().snapshot_time();
  };
  return view().in_doubt() || ledgers_.tasks.overdue(now) || ledgers_.unlisted.wants_snapshot(now) ||
         ledgers_.wants_executors(now, is_unwatched);
}

void Governor::report_turned_away(const mesos::Call::Subscribe& subscribe, const Peer& peer, Reason reason,
                                  std::string_view detail) {
  constexpr int kMostRoles = 100;  // anybody can cause this, and each role is matched against the rules
  GovernedFramework framework(frameworks_, findings_);
  *framework.record.mutable_peer() = peer;
  mesos::FrameworkInfo& info = *framework.record.mutable_asked()->mutable_framework_info();
  info = subscribe.framework_info();
  if (info.roles_size() > kMostRoles)
    info.mutable_roles()->DeleteSubrange(kMostRoles, info.roles_size() - kMostRoles);
  framework.terms = resolve(policy(), framework.record, now());
  framework.report(Finding::Kind::kRejection, nullptr, {.reason = name_of(reason), .detail = detail});
}

}  // namespace mpp
