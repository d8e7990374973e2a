#include "policy/protocol/accept_plan.h"

#include <algorithm>

#include "policy/engine/dependence.h"
#include "policy/engine/launch_stages.h"
#include "policy/mesos/executor_digest.h"
#include "policy/mesos/repeated.h"
#include "policy/protocol/disputed_claims.h"
#include "policy/protocol/own_events.h"

namespace mpp {
namespace {

using AcceptOperation = mesos::Offer::Operation;

bool inherits_framework_user(std::span<mesos::TaskInfo* const> tasks, const mesos::ExecutorInfo* executor) {
  if (executor && executor->has_command()) return !executor->command().has_user();
  return std::ranges::any_of(tasks, [](const mesos::TaskInfo* task) { return !task->command().has_user(); });
}

// Tells the administrator and the framework of what is refused.
class Refuser {
 public:
  Refuser(const GovernedFramework& framework, const RoleTerms* role, std::string agent,
          std::vector<mesos::Event>& events, Time now)
      : framework_(framework), role_(role), agent_(std::move(agent)), events_(events), now_(now) {}

  void refuse(const mesos::TaskInfo& task, const std::vector<Decision>& objections, bool group) const {
    using Status = mesos::TaskStatus;
    report(task.task_id().value(), objections);
    const Decision& first = objections.front();
    const Status::Reason reason = first.retry ? Status::REASON_INVALID_OFFERS
                                  : group     ? Status::REASON_TASK_GROUP_INVALID
                                              : Status::REASON_TASK_INVALID;
    const std::string message = first.reason == Reason::kOffer
                                    ? "Task launched with invalid offers: " + first.text
                                    : refusal_text(objections, rule());
    events_.push_back(task_failure_event(framework_, task.task_id().value(), task.agent_id().value(),
                                         first.retry, reason, message, now_));
  }

  void refuse(const AcceptOperation& operation, const Decision& objection) const {
    report(AcceptOperation::Type_Name(operation.type()), {objection});
    if (!operation.has_id()) return;
    mesos::Event& event = events_.emplace_back(operation_event(operation, agent_, mesos::OPERATION_ERROR));
    event.mutable_update_operation_status()->mutable_status()->set_message(refusal_text({objection}, rule()));
  }

 private:
  [[nodiscard]] const Rule& rule() const { return role_ ? *role_->rule : *framework_.terms->rule; }

  // One finding for each entry that objects.
  void report(const std::string& subject, const std::vector<Decision>& objections) const {
    for (auto first = objections.begin(); first != objections.end();) {
      std::string text = first->text;
      auto next = std::next(first);
      for (; next != objections.end() && next->entry == first->entry; ++next) text += "; " + next->text;
      framework_.report(Finding::Kind::kRefusal, role_,
                        {name_of(first->reason), subject, text, first->entry});
      first = next;
    }
  }

  const GovernedFramework& framework_;
  const RoleTerms* role_;
  std::string agent_;
  std::vector<mesos::Event>& events_;
  Time now_;
};

// Two offers to one role differ at most in whether hidden reservations show as unreserved. Take one that
// does.
const std::shared_ptr<const Lens>& widest_lens(std::span<HeldOffer* const> offers) {
  const auto borrowing =
      std::ranges::find_if(offers, [](const HeldOffer* offer) { return offer->lens->borrows; });
  return (borrowing == offers.end() ? offers.front() : *borrowing)->lens;
}

class AcceptPlanner {
 public:
  AcceptPlanner(std::span<HeldOffer* const> offers, const GovernedFramework& framework,
                const Ledgers& ledgers, const Amounts& spare, bool needs_tasks, Time now)
      : offers_(offers),
        framework_(framework),
        ledgers_(ledgers),
        lens_(*widest_lens(offers)),
        role_(framework.terms->roles.at(lens_.shown)),
        needs_footprints_(needs_tasks || depends_on_use(role_)),
        now_(now),
        binder_(lens_),
        shares_(*framework.terms->policy, role_, ledgers.view.complete() ? &ledgers.pools : nullptr, spare,
                binder_),
        refuser_(framework, &role_, offers.front()->agent_id, plan_.refusals, now) {
    plan_.effects.agent = offers.front()->agent_id;
    plan_.effects.lens = widest_lens(offers);
    for (const HeldOffer* held : offers) {
      binder_.add_offer(held->bytes,
                        [&](const mesos::Resource& resource) { return !shares_.is_shown(resource.name()); });
    }
  }

  AcceptPlan run(mesos::Call::Accept& accept) && {
    keep_if(*accept.mutable_operations(), [&](AcceptOperation& operation) { return plan(operation); });
    if (lens_.real != lens_.shown) framework_.report(Finding::Kind::kRewrite, &role_, {"role"});
    return std::move(plan_);
  }

 private:
  // False if nothing of it is left for the master.
  bool plan(AcceptOperation& operation) {
    if (operation.type() == AcceptOperation::LAUNCH) {
      return keep_if(*operation.mutable_launch()->mutable_task_infos(), [&](mesos::TaskInfo& task) {
        mesos::TaskInfo* const alone[] = {&task};
        return plan_launch(alone, task.has_executor() ? task.mutable_executor() : nullptr, false);
      });
    }
    if (operation.type() != AcceptOperation::LAUNCH_GROUP) return plan_conversion(operation);
    if (operation.launch_group().task_group().tasks().empty()) return false;
    auto& group = *operation.mutable_launch_group();
    auto& tasks = *group.mutable_task_group()->mutable_tasks();
    return plan_launch(std::vector(tasks.pointer_begin(), tasks.pointer_end()), group.mutable_executor(),
                       true);
  }

  [[nodiscard]] const KnownExecutor* running(const mesos::ExecutorInfo& executor) const {
    const std::string& id = executor.executor_id().value();
    if (const std::size_t* index = find_in(new_executors_, id)) return &plan_.effects.executors[*index];
    const KnownExecutor* known = ledgers_.executors.find(framework_.id(), plan_.effects.agent, id);
    return known && known->runs() ? known : nullptr;
  }

  bool plan_launch(std::span<mesos::TaskInfo* const> tasks, mesos::ExecutorInfo* executor, bool group) {
    const auto anonymous = with_unknown_user(framework_.record, role_);
    const Applicant applicant{anonymous ? *anonymous : framework_.info(), framework_.record.peer(),
                              &role_.asked, &role_.rule->name};
    LaunchCase launch{role_,
                      ledgers_.pools,
                      binder_,
                      shares_,
                      {applicant, tasks, executor, group},
                      executor ? running(*executor) : nullptr};
    const KnownAgent* agent = ledgers_.view.agent(plan_.effects.agent);
    launch.launch.agent_release = agent && agent->release().known() ? agent->release() : framework_.master;
    if (!role_.trials.empty()) audit(launch);
    std::vector<Decision> objections = judge_launch(launch);
    if (inherits_framework_user(tasks, executor) &&
        rule_rests_on_unconfirmed_user(framework_.record, *framework_.terms->policy, role_)) {
      objections.push_back({.reason = Reason::kIdentity,
                            .entry = role_.rule,
                            .text =
                                "the choice of rule depends on the framework's user, which the master has "
                                "not confirmed: set command.user"});
    }
    if (!objections.empty()) {
      binder_.roll_back();
      shares_.roll_back();
      if (Decision& first = objections.front();
          first.reason == Reason::kResources && !earlier_problem_.empty() && !first.retry) {
        first.retry = true;
        first.text += earlier_problem_;
      }
      plan_.retry_due = plan_.retry_due || objections.front().retry;
      for (const mesos::TaskInfo* task : tasks) refuser_.refuse(*task, objections, group);
      return false;
    }
    binder_.commit();
    shares_.commit();
    if (executor && !launch.running) add_executor(std::move(launch.executor), *executor);
    for (std::size_t index = 0; index < tasks.size(); ++index) {
      const std::string& id = tasks[index]->task_id().value();
      KnownTask task{.agent_id = plan_.effects.agent, .pool_labels = std::move(launch.pool_labels[index])};
      if (executor) task.executor_id = executor->executor_id().value();
      if (needs_footprints_ || !task.pool_labels.empty())
        task.footprint = std::make_shared<const Footprint>(footprint(tasks[index]->resources()));
      plan_.effects.tasks.emplace_back(id, std::move(task));
      for (const Entry* entry : launch.changed_by) {
        framework_.report(Finding::Kind::kRewrite, &role_,
                          {"container", id, "the launch was changed", entry});
      }
      for (const std::string& note : launch.notes)
        framework_.report(Finding::Kind::kNote, &role_, {"container", id, note});
    }
    return true;
  }

  void audit(const LaunchCase& launch) const {
    Launch judged = launch.launch;
    judged.executor_runs = launch.running != nullptr;
    audit_launch(role_, judged, [&](const Entry& audited, const Decision& decision) {
      const std::string text =
          decision.passes() ? "the launch would be changed" : "the launch would be refused: " + decision.text;
      const Reason reason = !decision.passes()  ? decision.reason
                            : audited.container ? Reason::kContainer
                                                : Reason::kTasks;
      for (const mesos::TaskInfo* task : judged.tasks) {
        framework_.report(Finding::Kind::kAudit, &role_,
                          {row_of(reason).audit_kind, task->task_id().value(), text, &audited, nullptr,
                           decision.reason != Reason::kNone});
      }
    });
  }

  [[nodiscard]] Footprint footprint(const Resources& resources) const {
    return footprint_of(resources, lens_.real, framework_.terms->principal);
  }

  void add_executor(ExecutorRecord record, const mesos::ExecutorInfo& executor) {
    record.set_framework_id(framework_.id());
    record.set_agent_id(plan_.effects.agent);
    record.set_executor_id(executor.executor_id().value());
    record.set_digest(executor_digest(executor));
    new_executors_[record.executor_id()] = plan_.effects.executors.size();
    Footprint held = footprint(record.resources());
    plan_.effects.executors.push_back({std::move(record), std::move(held), true, now_});
  }

  // Any operation but a launch.
  bool plan_conversion(AcceptOperation& operation) {
    const bool reserving = operation.type() == AcceptOperation::RESERVE;
    const AcceptOperation asked =
        reserving && !lens_.refinement && lens_.borrows ? operation : AcceptOperation();
    Binder::Error error = reserving ? reservation_error(operation.reserve().resources()) : std::nullopt;
    if (!error && reserving) error = shares_.reserve(operation.reserve().resources());
    if (!error && (error = binder_.convert(operation)) && asked.has_reserve()) {
      plan_.reserved_hidden_part = plan_.reserved_hidden_part || would_bind_as_shown(asked);
    }
    if (!error)
      error = disputed_claim_error(operation, plan_.effects.agent, framework_, role_, ledgers_.view);
    if (error) {
      binder_.roll_back();
      earlier_problem_ = ", after an operation before it failed";
      refuser_.refuse(operation, {.reason = Reason::kOperation, .text = std::move(*error)});
      return false;
    }
    if (may_uncover_trimmed_part(operation)) {
      binder_.commit();
      earlier_problem_ = ": under a limit, what an UNRESERVE frees can be used from the next offer on";
    } else {
      binder_.commit(operation);
    }
    AcceptEffects& effects = plan_.effects;
    effects.reserves = effects.reserves || reserving;
    Resources* resources = reserving ? operation.mutable_reserve()->mutable_resources()
                           : operation.type() == AcceptOperation::UNRESERVE
                               ? operation.mutable_unreserve()->mutable_resources()
                               : nullptr;
    Resources of_pools = resources ? shares_.split(*resources) : Resources();
    if (reserving) add_amounts(effects.reserved, footprint(*resources).reserved);
    (reserving ? effects.reserved_in_pools : effects.unreserved_in_pools).MergeFrom(of_pools);
    const bool for_master = of_pools.empty() || !resources->empty();
    if (!operation.has_id()) return for_master;
    for_master ? effects.operations.push_back(operation.id().value())
               : add_result(operation, std::move(of_pools));
    return for_master;
  }

  // The master may drop an UNRESERVE. It would then serve a later step from the part of the offer that was
  // not shown, and the framework would hold both that and the reservation.
  [[nodiscard]] bool may_uncover_trimmed_part(const AcceptOperation& operation) const {
    const auto is_trimmed = [](const HeldOffer* held) { return held->notes && held->notes->trimmed; };
    return operation.type() == AcceptOperation::UNRESERVE && role_.limited &&
           std::ranges::any_of(offers_, is_trimmed);
  }

  void add_result(const AcceptOperation& operation, Resources converted) {
    for (mesos::Resource& part : converted) {
      normalize(part);
      part.mutable_allocation_info()->set_role(lens_.real);
      if (operation.type() == AcceptOperation::UNRESERVE) part.mutable_reservations()->RemoveLast();
    }
    lens_.show(converted);
    mesos::Event& event = plan_.effects.results.emplace_back(
        operation_event(operation, plan_.effects.agent, mesos::OPERATION_FINISHED));
    *event.mutable_update_operation_status()->mutable_status()->mutable_converted_resources() =
        std::move(converted);
  }

  [[nodiscard]] Binder::Error reservation_error(const Resources& resources) const {
    const mesos::FrameworkInfo& info = framework_.info();
    for (const mesos::Resource& resource : resources) {
      const Reservation& own =
          resource.reservations().empty() ? resource.reservation() : *resource.reservations().rbegin();
      if (info.has_principal() && own.principal() != info.principal()) {
        return "the reservation's principal must be the framework's, '" + info.principal() + "'";
      }
      for (const mesos::Label& label : own.labels().labels()) {
        if (label.key().starts_with(kProxyLabelPrefix))
          return "label '" + label.key() + "' belongs to the proxy";
      }
    }
    return std::nullopt;
  }

  // Whether a master that had made the offers as they were shown would take the operation.
  [[nodiscard]] bool would_bind_as_shown(AcceptOperation operation) const {
    const Lens plain{.real = lens_.shown, .shown = lens_.shown, .visible = {{lens_.shown, lens_.shown}}};
    Binder binder(plain);
    for (const HeldOffer* held : offers_) {
      mesos::Offer offer = held->real();
      lens_.show(*offer.mutable_resources());
      for (const mesos::Resource& resource : offer.resources()) binder.add(resource);
    }
    return !binder.convert(operation);
  }

  std::span<HeldOffer* const> offers_;
  const GovernedFramework& framework_;
  const Ledgers& ledgers_;
  const Lens& lens_;
  const RoleTerms& role_;
  bool needs_footprints_;
  Time now_;
  AcceptPlan plan_;
  Binder binder_;
  Shares shares_;
  Refuser refuser_;
  ByName<std::size_t> new_executors_;  // their places in the effects
  std::string_view earlier_problem_;   // why a launch may lack what an operation before it was to make
};

}  // namespace

AcceptPlan plan_accept(mesos::Call::Accept& accept, std::span<HeldOffer* const> offers,
                       const GovernedFramework& framework, const Ledgers& ledgers, const Amounts& spare,
                       bool needs_tasks, Time now) {
  return AcceptPlanner(offers, framework, ledgers, spare, needs_tasks, now).run(accept);
}

std::vector<mesos::Event> refuse_accept(const mesos::Call::Accept& accept, const Decision& why,
                                        const GovernedFramework& framework, const RoleTerms* role, Time now) {
  std::vector<mesos::Event> events;
  const Refuser refuser(framework, role, "", events, now);
  for (const AcceptOperation& operation : accept.operations()) {
    if (operation.type() == AcceptOperation::LAUNCH) {
      for (const auto& task : operation.launch().task_infos()) refuser.refuse(task, {why}, false);
    } else if (operation.type() == AcceptOperation::LAUNCH_GROUP) {
      for (const auto& task : operation.launch_group().task_group().tasks())
        refuser.refuse(task, {why}, true);
    } else {
      refuser.refuse(operation, why);
    }
  }
  return events;
}

}  // namespace mpp
