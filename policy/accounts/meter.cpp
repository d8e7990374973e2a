#include "policy/accounts/meter.h"

#include <algorithm>

#include "policy/cluster/share_label.h"
#include "policy/ending/ending.h"
#include "policy/explain/clipped.h"
#include "policy/explain/limit_status.h"
#include "policy/mesos/tasks.h"

namespace mpp {
namespace {

constexpr auto kLongestUsualTurn = std::chrono::milliseconds(500);
constexpr auto kTimeToCatchUp = std::chrono::seconds(1);
constexpr auto kLongestCatchingUp = std::chrono::seconds(60);
constexpr auto kReservationSampleInterval = std::chrono::seconds(1);
constexpr absl::CivilDay kDayZero(1970, 1, 1);

Time time_of(const mesos::TaskStatus& status) { return Time(from_seconds(status.timestamp())); }

// An unreachable task keeps only its shares.
Amounts amounts_held(const KnownTask& task, const Charges* charges) {
  Amounts held = charges ? shares_in(task.pool_labels, charges->bounds) : shares_in(task.pool_labels);
  if (task.reachable) add_amounts(held, task.footprint->amounts);
  return held;
}

void set_labels(Payer& payer, const Policy& policy, const TaskLabels* labels) {
  payer.labels.clear();
  for (const std::string& key : policy.accounting_labels)
    payer.labels.emplace_back(key, clipped(label_value(labels, key)));
}

}  // namespace

DayNumber day_of(Time time, const absl::TimeZone& zone) {
  return static_cast<DayNumber>(absl::ToCivilDay(absl::FromChrono(time), zone) - kDayZero);
}

Meter::Meter(const Governor& governor, Time read_until, Time now)
    : governor_(governor),
      now_(now),
      read_until_(std::min(read_until, now)),  // another proxy's clock may be ahead
      heard_until_(read_until_),
      event_end_(now),
      reservations_charged_until_(read_until_) {
  if (!governor.view().known()) open_gap();
}

void Meter::advance(Time now) {
  const ClusterView& view = governor_.view();
  if (now - now_ > kLongestUsualTurn) {
    if (!is_catching_up()) catching_up_from_ = now_;
    catching_up_until_ = now + kTimeToCatchUp;
  }
  now_ = event_end_ = now;
  if (!view.known()) {
    open_gap();
    return;
  }
  heard_until_ = now;
  if (!view.complete() && is_catching_up() && now - catching_up_from_ < kLongestCatchingUp)
    catching_up_until_ = now + kTimeToCatchUp;
  if (now - reservations_charged_until_ >= kReservationSampleInterval) charge_idle_reservations(now);
}

// An executor can write any time into a status, so that time counts only where the proxy cannot know better.
void Meter::event_heard(const mesos::OperatorEvent& event, Time now) {
  advance(now);
  // The view keeps a task whose end is in doubt, with only its shares. So the rest is charged now.
  const auto& update = event.task_updated();
  const bool lost = update.state() == mesos::TASK_LOST || update.state() == mesos::TASK_UNREACHABLE;
  if (lost || (is_terminal(update.state()) && is_unconfirmed_end(update.status()))) {
    const TaskKey key(update.framework_id().value(), update.status().task_id().value());
    const KnownTask* task = find_in(governor_.view().tasks().all(), key);
    if (task != nullptr && task->reachable && (lost || !task->pool_labels.empty())) {
      charge(payer_of(key.first, task->footprint->role, task->labels.get()), task->footprint->amounts,
             std::max(last_read(key), task->started), now);
      has_news_ = true;
    }
  }
  const mesos::Task& added = event.task_added().task();
  if (const auto end = end_time_of(added)) {
    // A returning agent brings it. If its end only lacked an acknowledgement, it has been charged before.
    const bool listed = governor_.view().tasks().all().contains(key_of(added));
    event_end_ = !listed && *end <= catching_up_from_ ? Time() : std::clamp(*end, catching_up_from_, now);
  } else if (is_catching_up() && update.status().has_timestamp() && is_terminal(update.status().state())) {
    event_end_ = std::clamp(time_of(update.status()), catching_up_from_, now);
  }
}

void Meter::task_ended(const EndedTask& ended) {
  if (ended.keeps_shares) return;
  const KnownTask& task = ended.task;
  const bool known = governor_.view().known();
  const Time from = last_read(ended.key);
  const Time end = std::min(known ? event_end_ : open_gap().start, task.missing_since);
  has_news_ = true;
  // Only the state has told of it, so it is charged as the master lists it.
  if (task.started == Time() && (!known || task.missing())) return;
  charge_task(ended.key, task, &ended.charges, from, end);
  if (recovery_) recovery_->charged.insert(ended.key);
  if (!known || task.missing()) {
    unheard_[ended.key] = {payer_of(ended.key.first, task.footprint->role, &ended.charges, task.labels.get()),
                           amounts_held(task, &ended.charges), std::max({from, end, task.started})};
  }
}

void Meter::executor_counted(const KnownExecutor& executor, int sign) {
  const bool known = governor_.view().known();
  const auto [entry, fresh] = executors_.try_emplace(executor.key());
  RunningExecutor& running = entry->second;
  if (fresh) {
    const auto first = governor_.ending().first_known().executor(entry->first);
    running.charged_until =
        known ? now_ : std::max({heard_until_, executor.launched, first.value_or(Time())});
  }
  if (sign > 0) running.footprint = executor.footprint;
  has_news_ = true;
  if ((running.count += sign) > 0) return;

  Payer payer = payer_of(entry->first.framework, running.footprint.role);
  if (known) {
    charge(payer, running.footprint.amounts, running.charged_until, now_);
  } else {
    Gap& gap = open_gap();
    gap.executors.push_back(
        {entry->first, std::move(payer), running.footprint.amounts, running.charged_until, gap.start, now_});
  }
  executors_.erase(entry);
}

Meter::Gap& Meter::open_gap() {
  if (gap_) return *gap_;
  gap_.emplace(Gap{.start = heard_until_});
  for (const auto& [key, holder] : governor_.ledgers().usage.holders())
    gap_->payers.emplace(key, payer_of(holder.framework, holder.role));
  return *gap_;
}

void Meter::snapshot_taken(std::shared_ptr<const Listing> snapshot, bool was_known, Time now) {
  if (was_known && !recovery_ && unheard_.empty()) return;
  Gap& gap = open_gap();
  if (was_known) gap.start = now;
  gap.unheard = std::exchange(unheard_, {});
  gap.snapshot = std::move(snapshot);
  gap.end = heard_until_ = now_ = now;
  const bool complete = governor_.view().complete();
  if (!complete && !was_known) {
    if (!is_catching_up()) catching_up_from_ = gap.start;
    catching_up_until_ = now + kTimeToCatchUp;
  }
  gap.follows_another = recovery_ != nullptr;
  if (!recovery_) recovery_ = std::make_shared<Recovery>(Recovery{gap.start, {}});
  gap.start = recovery_->start;
  gap.recovery = complete ? std::exchange(recovery_, nullptr) : recovery_;
  ended_gaps_.push_back(*std::exchange(gap_, std::nullopt));
  has_news_ = true;
}

Job Meter::charge_gap(Gap gap) {
  std::map<std::string, mesos::FrameworkInfo> completed;
  const auto take_framework = [&](const ClusterView::FrameworkMessage& framework) {
    completed[framework.framework_info().id().value()] = framework.framework_info();
  };
  co_yield parse_in_steps<ClusterView::FrameworkMessage>(gap.snapshot->completed_frameworks, take_framework);

  std::map<ExecutorKey, Time> last_ends;
  const auto take_task = [&](const mesos::Task& task) {
    const Time end = std::min(end_time_of(task).value_or(Time()), gap.end);
    const std::string& framework = task.framework_id().value();
    if (end > gap.start) {
      Time& last_end = last_ends[{framework, task.agent_id().value(), task.executor_id().value()}];
      last_end = std::max(last_end, end);
    }
    // Of several tasks that had this id in turn, the first to end after that time is the one that was known.
    const auto unheard = gap.unheard.find(key_of(task));
    if (unheard != gap.unheard.end() && end > unheard->second.from) {
      charge(unheard->second.payer, unheard->second.amounts, unheard->second.from, end);
      gap.recovery->charged.insert(gap.unheard.extract(unheard).key());
      return;
    }
    if (end <= gap.start) return;
    if (!gap.recovery->charged.insert(key_of(task)).second && gap.follows_another) return;
    const KnownTask known = governor_.view().tasks().describe(task);
    const std::string& role = known.footprint->role;
    const Charges* charges = charges_in(framework, role);
    Payer payer = payer_of(framework, role, charges, nullptr);
    if (const Payer* former = find_in(gap.payers, Usage::HolderKey(framework, role))) {
      if (charges == nullptr || !former->rule.empty()) payer = *former;
    }
    if (const mesos::FrameworkInfo* info = payer.rule.empty() ? find_in(completed, framework) : nullptr)
      payer = {clipped(info->name()), clipped(info->principal()), clipped(info->user()), clipped(role)};
    set_labels(payer, *governor_.policy(), known.labels.get());
    const auto first = std::ranges::find_if(task.statuses(), &mesos::TaskStatus::has_timestamp);
    charge(payer, amounts_held(known, charges), std::max(time_of(*first), gap.start), end);
  };
  co_yield parse_in_steps<mesos::Task>(gap.snapshot->completed_tasks, take_task);
  // A task stays among these until its framework has acknowledged its end.
  co_yield parse_in_steps<mesos::Task>(gap.snapshot->tasks, take_task);

  // A master keeps no time for an executor, so one that has gone counts until its last task ended.
  for (const EndedExecutor& executor : gap.executors) {
    charge(executor.payer, executor.amounts, executor.from,
           std::min(std::max(executor.to, last_ends[executor.key]), executor.heard));
  }
}

Job Meter::read(Time now, std::optional<Charged>& out) {
  advance(now);
  while (!ended_gaps_.empty()) {
    Job gap = charge_gap(std::move(ended_gaps_.front()));
    ended_gaps_.pop_front();
    co_yield std::move(gap);
  }
  // An agent that has yet to return may have tasks of which this process has never heard.
  if (!governor_.view().ever_complete() || (recovery_ && !governor_.view().known())) co_return;

  reading_ = std::max(heard_until_, read_until_);
  has_news_ = false;
  charge_idle_reservations(*reading_);
  const auto read_task = [this](auto entry) {
    const auto& [key, task] = *entry;
    charge_task(key, task, charges_in(key.first, task.footprint->role), read_until_, *reading_);
    read_up_to_ = key;
  };
  co_yield visit_in_steps(governor_.view().tasks().all(), read_task);
  read_until_ = *reading_;
  const auto read_executor = [this](auto entry) {
    RunningExecutor& running = entry->second;
    charge(payer_of(entry->first.framework, running.footprint.role), running.footprint.amounts,
           running.charged_until, *reading_);
    running.charged_until = std::max(running.charged_until, *reading_);
  };
  co_yield visit_in_steps(executors_, read_executor);
  out = std::exchange(charged_, std::exchange(later_, {}));
  out->until = *std::exchange(reading_, std::nullopt);
  read_up_to_ = {};
}

const Charges* Meter::charges_in(const std::string& framework, const std::string& role) const {
  const Usage::Holder* holder =
      find_in(governor_.ledgers().usage.holders(), Usage::HolderKey(framework, role));
  return holder != nullptr ? &holder->charges : nullptr;
}

Payer Meter::payer_of(const std::string& framework, const std::string& role, const Charges* charges,
                      const TaskLabels* labels) const {
  const mesos::FrameworkInfo& info = framework_info(governor_, framework);
  const bool governed = charges != nullptr && !charges->rule.empty();
  Payer payer{clipped(info.name()), clipped(governed ? charges->principal : info.principal()),
              clipped(governed ? charges->user : info.user()), clipped(role), governed ? charges->rule : ""};
  set_labels(payer, *governor_.policy(), labels);
  return payer;
}

void Meter::charge_task(const TaskKey& key, const KnownTask& task, const Charges* charges, Time from,
                        Time to) {
  const Payer payer = payer_of(key.first, task.footprint->role, charges, task.labels.get());
  from = std::max(from, task.started);
  const bool is_plain = task.reachable && task.pool_labels.empty() &&
                        (charges == nullptr || std::ranges::none_of(charges->bounds, &Bound::pool));
  is_plain ? charge(payer, task.footprint->amounts, from, to)
           : charge(payer, amounts_held(task, charges), from, to);
}

void Meter::charge(const Payer& payer, const Amounts& amounts, Time from, Time to) {
  const absl::TimeZone& zone = governor_.policy()->zone;
  while (from < to && !amounts.empty()) {
    if (from < day_start_ || from >= day_end_ || zone != zone_) {
      zone_ = zone;
      day_ = day_of(from, zone);
      day_start_ = absl::ToChronoTime(absl::FromCivil(kDayZero + day_, zone));
      // Where clocks go back across midnight, a day can come round twice.
      day_end_ = std::max(absl::ToChronoTime(absl::FromCivil(kDayZero + day_ + 1, zone)),
                          from + std::chrono::seconds(1));
    }
    const bool is_later = reading_ && from >= *reading_;
    const Time end = std::min({to, day_end_, reading_ && !is_later ? *reading_ : to});
    HeldSeconds& held = (is_later ? later_ : charged_).days[day_][payer];
    for (const auto& [name, amount] : amounts) held[name] += from_milli(amount) * to_seconds(end - from);
    from = end;
  }
}

// A reservation belongs to a role and a principal. The first framework that has both pays for its idle part,
// and one that is gone only while there is no other.
void Meter::charge_idle_reservations(Time now) {
  const Time from = std::exchange(reservations_charged_until_, now);
  const Usage& usage = governor_.ledgers().usage;
  std::map<Reserver, Amounts> idle = usage.reserved();
  if (idle.empty()) return;
  std::map<Reserver, const Usage::Holder*> payers;
  for (const auto& [key, holder] : usage.holders()) {
    const bool governed = !holder.charges.rule.empty();
    const auto own = idle.find({holder.role, governed ? holder.charges.principal
                                                      : framework_info(governor_, key.first).principal()});
    if (own == idle.end()) continue;
    add_amounts(own->second, holder.on_reservations, -1);
    if (!governed) continue;
    const Usage::Holder*& payer = payers[own->first];
    if (payer == nullptr || !governor_.frameworks().record(payer->framework)) payer = &holder;
  }
  for (const auto& [reserver, holder] : payers) {
    Amounts& amounts = idle[reserver];
    std::erase_if(amounts, [](const auto& entry) { return entry.second < 0; });
    charge(payer_of(holder->framework, holder->role), amounts, from, now);
  }
}

}  // namespace mpp
