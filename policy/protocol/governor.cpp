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

template <typename T>
bool changed_to(T& seen, const T& current) {
  return std::exchange(seen, current) != current;
}

}  // namespace

Governor::Governor(std::shared_ptr<const Policy> policy, GovernorOptions options, Findings& findings,
                   Archive& archive, const Archived& archived)
    : options_(std::move(options)),
      findings_(findings),
      ledgers_(archive, archived,
               [this](const std::string& id, const std::string& role) { return charges(id, role); }),
      frameworks_(archive, ledgers_.usage, ledgers_.former_holders),
      ending_(std::make_unique<Ending>(
          Ending::Surroundings{ledgers_, frameworks_, first_picks_, findings, archive,
                               [this](const std::string& id) { return sessions_.contains(id); }},
          archived)) {
  ledgers_.on_task_end = [this](const EndedTask& ended) { findings_.task_ended(ended); };
  set_policy(std::move(policy), Time());
  frameworks_.restore(archived, this->policy(), options_.load_policy);
  ledgers_.restore(archived);
  ledgers_.pools.find_owners([&](const mesos::Resource& reserved) {
    const auto owner = std::ranges::find_if(records(), [&](const auto& entry) {
      const auto terms = frameworks_.terms(entry.first);
      return terms->by_real.contains(owner_of(reserved)) &&
             is_reserved_by(reserved, owner_of(reserved), terms->principal);
    });
    return owner == records().end() ? std::string() : owner->first;
  });
  next_edge_ = {};  // the terms were made without a time
}

Governor::~Governor() = default;

Charges Governor::charges(const std::string& framework, const std::string& role) const {
  const auto terms = frameworks_.terms(framework);
  if (terms) return charges_of(terms, *frameworks_.record(framework), role, now_);
  const FrameworkRecord* former = ledgers_.former_holders.record(framework, role);
  return former ? charges_of(resolve(policy(), *former, now_), *former, role, now_)
                : ungoverned_charges(policy(), role);
}

void Governor::set_policy(std::shared_ptr<const Policy> policy, Time now) {
  advance(now);
  if (idle_ && this->policy()->hash != policy->hash) frameworks_.retire(*this->policy());
  idle_ = std::make_unique<IdleCluster>(std::move(policy), view());
  const Circumstances& idle = idle_->circumstances();
  live_ = std::make_unique<Circumstances>(Circumstances{idle.policy, idle.claims, view(), ledgers_.pools,
                                                        &ledgers_.usage, &first_picks_, &ending_->claims()});
  ending_->set_policy(idle.policy, now);
  ledgers_.follow_policy(idle.policy);
  begin_edition(now);
  sweep(now);
}

void Governor::begin_edition(Time now) {
  ++edition_;
  next_edge_ = next_edge(*policy(), now);
  pushdowns_.clear();
  sweep_.clear();
  sweep_again_ = true;
  std::set<std::string> ungoverned;
  for (const auto& [key, holder] : ledgers_.usage.holders()) {
    if (!frameworks_.record(key.first)) ungoverned.insert(key.first);
  }
  for (const std::string& id : ungoverned) ledgers_.usage.recharge(id);
}

bool Governor::policy_applied() const {
  return std::ranges::all_of(sessions_,
                             [](const auto& entry) { return entry.second->negotiation().up_to_date(); });
}

void Governor::tick(Time now) {
  advance(now);
  if (now >= next_edge_) begin_edition(now);
  follow_view();
  if (first_picks_.update(*live_, now)) {
    pushdowns_.clear();
    sweep_again_ = true;
  }
  sweep(now);

  const bool released = ledgers_.tick(now);
  Ending::Changes ended = ending_->tick(*live_, now);
  for (const std::string& id : ended.frameworks) {
    if (Session* const* session = find_in(sessions_, id)) (*session)->on_cluster_change({}, false, now);
  }
  auto moved_into = ledgers_.usage.take_moved_into();
  moved_into.merge(ended.agents);
  if (released || !moved_into.empty()) {
    for (const auto& [id, session] : sessions_) session->on_cluster_change(moved_into, released, now);
  }
  std::vector<std::string> rung;
  for (; !alarms_.empty() && alarms_.begin()->first <= now; alarms_.erase(alarms_.begin()))
    rung.push_back(alarms_.begin()->second);
  for (const std::string& id : rung) {
    if (Session* const* session = find_in(sessions_, id)) (*session)->on_alarm(now);
  }
  removed_.merge(ledgers_.take_removed());
  for (const std::string& id : std::exchange(removed_, {})) note_removed(id);
  if (now < next_expiry_) return;
  next_expiry_ = now + std::chrono::seconds(10);
  expire_records(now);
  frameworks_.drop_unused_policies();
  ledgers_.tasks.expire_uncounted(now);
}

void Governor::follow_view() {
  std::set<std::string> repeated;
  for (const auto& [name, agents] : view().repeated_attributes()) repeated.insert(name);
  const bool known_changed = changed_to(view_known_, view().known());
  if (changed_to(repeated_attributes_, repeated) || known_changed) {
    pushdowns_.clear();
    sweep_again_ = true;
  }
  if (changed_to(snapshot_, view().snapshot_time())) sweep_again_ = true;
}

void Governor::sweep(Time now) {
  if (sweep_.empty() && std::exchange(sweep_again_, false)) {
    for (const auto& [id, record] : records()) sweep_.push_back(id);
  }
  // Looking costs little beside an update, so more sessions may be looked at than updated.
  // A pushdown has a test for each rule with `dedicated`, so many such rules make both dearer.
  const int weight = 1 + static_cast<int>(live_->claims.dedicating.size() / 40);
  for (int budget = kSessionsPerTick * 10; budget > 0 && !sweep_.empty(); sweep_.pop_front()) {
    Session* const* session = find_in(sessions_, sweep_.front());
    if (!session) refresh_absent(sweep_.front(), now);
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

void Governor::enrol(Session& session) {
  if (Session* const* rival = find_in(sessions_, session.id())) (*rival)->finish();
  sessions_[session.id()] = &session;
}

void Governor::note_removed(const std::string& framework_id) {
  if (sessions_.contains(framework_id)) {
    removed_.insert(framework_id);
  } else {
    erase_framework(framework_id);
  }
}

void Governor::erase_framework(const std::string& id) {
  ledgers_.executors.erase_framework(id);
  ledgers_.pools.release_all_of(id);
  frameworks_.erase(id);
}

// After a failover the master knows a framework only once an agent has brought one of its tasks back.
bool Governor::may_have_tasks(const std::string& framework_id) const {
  return view().tasks().has_framework(framework_id) || (view().known() && !view().complete());
}

void Governor::expire_records(Time now) {
  constexpr std::chrono::minutes kMargin{1};
  std::vector<std::string> expired;
  for (const auto& [id, record] : records()) {
    if (!record.has_left_at() || sessions_.contains(id)) continue;
    const Duration timeout = from_seconds(record.asked().framework_info().failover_timeout());
    // It may have gone straight to the master, and may come back with its executors.
    if (now > Time(from_seconds(record.left_at())) + timeout + kMargin && !view().framework(id) &&
        !may_have_tasks(id)) {
      expired.push_back(id);
    }
  }
  for (const std::string& id : expired) erase_framework(id);
}

bool Governor::departure_unseen(const FrameworkRecord& record) const {
  constexpr std::chrono::seconds kTimeToClose{1};
  if (!record.has_left_at()) return false;
  if (view().frameworks_time() > Time(from_seconds(record.left_at())) + kTimeToClose) return false;
  const auto* listed = view().framework(record.asked().framework_info().id().value());
  return listed != nullptr && listed->connected();
}

bool Governor::any_departure_unseen() const {
  return std::ranges::any_of(records(), [&](const auto& entry) { return departure_unseen(entry.second); });
}

bool Governor::wants_snapshot(Time now) const {
  const Claims& claims = live_->claims;
  if ((claims.needs_tasks || claims.governs_launches) &&
      ledgers_.executors.undescribed_since(view().snapshot_time()))
    return true;
  if (!claims.needs_tasks) return false;
  const auto is_unwatched = [&](const std::string& framework) { return !sessions_.contains(framework); };
  return view().in_doubt() || ledgers_.tasks.overdue(now) || ledgers_.wants_executors(now, is_unwatched);
}

void Governor::forget(const std::string& framework_id) {
  if (sessions_.contains(framework_id)) return;
  may_have_tasks(framework_id) ? mark_left(framework_id, now_) : erase_framework(framework_id);
}

void Governor::mark_left(const std::string& framework_id, Time now) {
  const FrameworkRecord* known = frameworks_.record(framework_id);
  if (!known || sessions_.contains(framework_id)) return;
  FrameworkRecord record = *known;
  record.set_left_at(to_seconds(now.time_since_epoch()));
  frameworks_.put(record, frameworks_.terms(framework_id));
}

}  // namespace mpp
