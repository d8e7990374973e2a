#include "proxy/cluster/reservation_keeper.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <utility>

#include "policy/ending/ending.h"
#include "proxy/wire/json_text.h"

namespace mpp {
namespace {

constexpr std::string_view kReservationKey = "reservation/";
constexpr Duration kRefusalMemory = std::chrono::seconds(30);
// For the master to finish a call whose answer was lost. Should it take longer, the excess is released.
constexpr Duration kLostCallWait = std::chrono::seconds(10);

}  // namespace

ReservationKeeper::ReservationKeeper(net::Loop& loop, OperatorApi& api, Store& store, Governor& governor,
                                     UpkeepStatus& status, net::Task on_change)
    : loop_(loop),
      api_(api),
      store_(store),
      governor_(governor),
      status_(status),
      on_change_(std::move(on_change)) {
  for (const auto& entry : store.under(kReservationKey)) context_.past_names.insert(entry.first);
}

void ReservationKeeper::run(const std::shared_ptr<const Listing>& agents, Time asked) {
  if (asked < settled_) return;
  const std::shared_ptr<const Policy> policy = governor_.policy();
  for (const ReservationRule& entry : policy->reservations) {
    context_.past_names.insert(entry.name);
    store_.put(std::string(kReservationKey) + entry.name, "");
  }
  if (context_.past_names.empty()) return;
  settled_ = Time::max();
  context_.principal = api_.principal();
  context_.claims = governor_.ending().reservation_claims().claimed();
  context_.now = loop_.now();
  std::erase_if(context_.refusals, [&](const auto& refusal) {
    return retry_at_[refusal.first] <= asked && retry_at_.erase(refusal.first) > 0;
  });
  call_ =
      api_.work([policy, agents, context = context_] { return plan_reservations(*policy, *agents, context); },
                std::bind_front(&ReservationKeeper::on_planned, this, policy));
}

void ReservationKeeper::on_planned(std::shared_ptr<const Policy> policy, ReservationPlan plan) {
  if (policy == governor_.policy())
    governor_.ending().reservation_claims().on_plan(*policy, plan, loop_.now());
  std::set<std::string> remarks;
  for (const std::string& sentence : plan.lingering) remarks.insert(wire::excerpt(sentence, 500));
  for (ReservationStatus& status : plan.statuses) {
    // While steps are being tried, an earlier problem stands, so that a retry does not hide it.
    for (const ReservationStatus& last : status_.reservations) {
      if (last.name == status.name && status.problem.empty() && status.placed < status.wanted) {
        status.problem = last.problem;
      }
    }
    if (status.problem.empty()) continue;
    remarks.insert(fmt::format("reservation {} has {} of {} sets: {}", status.name, status.placed,
                               status.wanted, status.problem));
  }
  for (const std::string& remark : remarks) {
    if (!logged_.contains(remark)) spdlog::warn("{}", remark);
  }
  logged_ = std::move(remarks);
  status_.reservations = std::move(plan.statuses);
  status_.reservations_policy = std::move(policy);
  status_.changing_reservations.clear();
  for (const ReservationStep& step : plan.steps) status_.changing_reservations.insert(step.place.first);

  steps_ = std::move(plan.steps);
  taken_ = 0;
  changed_ = false;
  if (steps_.empty()) return take_next_step();
  store_.flush([this](bool) { take_next_step(); });
}

void ReservationKeeper::take_next_step() {
  if (taken_ == steps_.size()) {
    settled_ = steps_.empty() ? Time{} : loop_.now();
    if (changed_) on_change_();
    return;
  }
  const ReservationStep& step = steps_[taken_++];
  call_ = api_.call(step.call, [this, &step](const OperatorApi::Reply& reply) { on_reply(step, reply); });
}

void ReservationKeeper::on_reply(const ReservationStep& step, const OperatorApi::Reply& reply) {
  using Outcome = OperatorApi::Reply::Outcome;
  const std::string& name = step.place.first;
  const std::string action = wire::excerpt(step.text, 500);
  if (reply.outcome == Outcome::kDone) {
    spdlog::info("reservation {}: done: {}", name, action);
    context_.refused_entries.erase(name);
    changed_ = true;
  } else if (reply.outcome == Outcome::kRefused) {
    // The next plan tells of this, and tries other agents.
    context_.refusals[step.place] = "cannot " + action + ": " + reply.error;
    context_.refused_entries.insert(name);
    retry_at_[step.place] = loop_.now() + kRefusalMemory;
  } else {
    // Most often a task was quicker. If the next look still finds sets missing, it logs this.
    for (ReservationStatus& status : status_.reservations) {
      if (status.name == name && status.problem.empty())
        status.problem = "could not " + action + ": " + reply.error;
    }
    if (reply.outcome == Outcome::kUnknown) {
      settled_ = loop_.now() + kLostCallWait;
      return;
    }
  }
  take_next_step();
}

}  // namespace mpp
