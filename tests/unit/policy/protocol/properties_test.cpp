// What must hold for any offer, policy and order of events. CTest fixes the seed.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "policy/mesos/offer_wishes.h"
#include "tests/unit/policy/protocol/choices.h"
#include "tests/unit/policy/protocol/rig.h"

namespace mpp::testing {
namespace {

// The framework runs in "secret/web", and so is offered the reservations of "secret".
constexpr const char* kUnderSecret = "rules: [{name: r, role: secret/web}]";

std::string any_offer(const std::vector<std::string>& stacks) {
  std::string text = "mem:1";
  int port = 1;
  for (const std::string& stack : stacks) {
    if (pick(3) > 0) text += " cpus" + stack + ':' + milli_text(1 + pick(4000));
    if (pick(4) == 0)
      text += " ports" + stack + ":[" + std::to_string(port) + '-' + std::to_string(port + pick(10)) + ']';
    port += 10;
  }
  return text;
}

// Counted here without the product's arithmetic: thousandths of scalars, and single ports.
std::map<std::string, std::int64_t> tally(const Resources& all, bool by_reservation) {
  std::map<std::string, std::int64_t> counts;
  for (mesos::Resource resource : all) {
    normalize(resource);
    std::string key = resource.name();
    for (const auto& reservation : resource.reservations())
      key += by_reservation ? reservation.ShortDebugString() : "";
    if (resource.has_scalar()) counts[key] += std::llround(resource.scalar().value() * 1000);
    for (const auto& range : resource.ranges().range()) {
      for (auto port = range.begin(); port <= range.end(); ++port) ++counts[key + '#' + std::to_string(port)];
    }
  }
  return counts;
}

const std::vector<std::string> kUnclaimed = {"", "(secret)", "(secret+)", "(secret/web)",
                                             "(secret,secret/web+)"};

RC_GTEST_PROP(View, HasTheAmountsOfTheRealOffer, ()) {
  Rig rig(kUnderSecret);
  const std::string real = any_offer(kUnclaimed);
  const auto offer = Tenant(rig, "job", "role: '" + pick({"*", "dev"}) + "'").offer("a", real).value();
  RC_ASSERT(tally(offer.resources(), false) == tally(resources(real), false));
}

RC_GTEST_PROP(Bind, IsContainedInTheRealOfferAndIsWhatWasAsked, ()) {
  Rig rig(kUnderSecret);
  Tenant job(
      rig, "job",
      "role: '" + pick({"*", "dev"}) + "' " + pick({"", "capabilities {type: RESERVATION_REFINEMENT}"}));
  const std::string real = any_offer(kUnclaimed);
  const auto offer = job.offer("a", real).value();
  mesos::Call call = Tenant::launch_call(offer, "t", "");
  auto& tasks = *call.mutable_accept()->mutable_operations(0)->mutable_launch()->mutable_task_infos();
  for (mesos::Resource part : offer.resources()) {
    if (part.has_scalar())
      part.mutable_scalar()->set_value(from_milli(1 + pick(static_cast<int>(size_of(part)))));
    if (part.has_ranges() && part.ranges().range_size() > 1)
      part.mutable_ranges()->mutable_range()->RemoveLast();
    *tasks[0].add_resources() = part;
  }
  const mesos::TaskInfo task = tasks[0];
  *tasks.Add() = task;  // a twin, which may or may not fit

  const mesos::Call sent = job.send(call).value();
  Resources bound;
  for (const auto& launched : sent.accept().operations(0).launch().task_infos()) {
    RC_ASSERT(tally(launched.resources(), false) == tally(task.resources(), false));
    bound.MergeFrom(launched.resources());
  }
  auto offered = tally(resources(real), true);
  for (const auto& [key, count] : tally(bound, true)) RC_ASSERT(count <= offered[key]);
}

RC_GTEST_PROP(Redaction, LeavesNoTextOfAnotherRolesReservationInAnyEvent, ()) {
  Rig rig(kUnderSecret);
  Tenant job(rig, "job", kMultiRole + ("roles: '" + pick({"*", "dev"}) + "'"));
  Resources real =
      resources(any_offer({"", "(secret)", "(secret+secret-label)", "(secret+secret-label,secret/web+own)"}) +
                " disk(secret+)[secret-volume]:1");
  for (mesos::Resource& resource : real) {
    resource.mutable_allocation_info()->set_role("secret/web");
    if (!resource.reservations().empty()) resource.mutable_reservations(0)->set_principal("secret-principal");
    if (pick(2) == 0) to_legacy(resource);
  }
  const std::string text =
      pick({"cpus(allocated: secret/web)(reservations: [(DYNAMIC,secret,secret-principal)]):1",
            "resources { reservations { role: 'secret' } }", "role 'secret/web' is not allowed"});
  const std::string message = "message: \"" + text + "\"";
  const std::string ids = "id {value: 'O'} framework_id {value: 'job'} agent_id {value: 'a'} ";
  auto offers = proto<mesos::Event>("type: OFFERS offers {offers {" + ids +
                                    "hostname: 'a' allocation_info {role: 'secret/web'}}}");
  auto inverse = proto<mesos::Event>("type: INVERSE_OFFERS inverse_offers {inverse_offers {" + ids + "}}");
  auto update = proto<mesos::Event>("type: UPDATE update {status {task_id {value: 't'} state: TASK_FAILED " +
                                    message + "}}");
  auto operation = proto<mesos::Event>(
      "type: UPDATE_OPERATION_STATUS update_operation_status {status {state: OPERATION_ERROR " + message +
      "}}");
  *offers.mutable_offers()->mutable_offers(0)->mutable_resources() = real;
  *inverse.mutable_inverse_offers()->mutable_inverse_offers(0)->mutable_resources() = real;
  *update.mutable_update()->mutable_status()->mutable_limitation()->mutable_resources() = real;
  *operation.mutable_update_operation_status()->mutable_status()->mutable_converted_resources() = real;
  for (const auto& event : {offers, inverse, update, operation}) RC_ASSERT(job.hear(event).has_value());
  job.launch(offers.offers().offers(0), "greedy", "cpus:100");
  job.hear(proto<mesos::Event>("type: ERROR error {" + message + "}"));
  for (const mesos::Event& event : job.heard)
    RC_ASSERT(event.SerializeAsString().find("secret") == std::string::npos);
}

std::string any_constraints() {
  const auto condition = [] {
    const std::string value = pick({"x", "y", "1", "-1"});
    return '"' + pick({"a", "b", "agent.hostname"}) +
           pick({" == " + value, " != " + value, " in (x, " + value + ")", " not in (y, " + value + ")",
                 " exists", " missing", " =~ '[x1]'", " !~ '[y1]'", " >= 1", " < 1"}) +
           '"';
  };
  std::string list;
  for (int count = 1 + pick(2); count > 0; --count) {
    list += (pick(3) == 0 ? "{any: [" + condition() + ", " + condition() + "]}" : condition()) + ", ";
  }
  return '[' + list + ']';
}

RC_GTEST_PROP(Pushdown, NeverHidesAnOfferThatThePolicyAllows, ()) {
  Rig rig("rules:\n- {name: picky, match: {name: picky}, offers: {first_pick: true}, constraints: " +
          any_constraints() + ", dedicated: " + any_constraints() + "}\n- {name: job, constraints: " +
          any_constraints() + (pick(2) == 0 ? ", dedicated: " + any_constraints() : "") + "}");
  for (const char* name : {"x", "y", "1", "p", "q", "r", "s", "t"}) {
    std::string facts;
    for (int count = pick(3); count > 0; --count)
      facts += pick({" a:", " b:"}) + pick({"x", "y", "1", "2", "-1.0"});
    rig.add_agent(name, facts);
  }
  Tenant picky(rig, "picky");
  Tenant job(rig, "job");
  rig.pass(std::chrono::seconds(1));
  for (Tenant* tenant : {&picky, &job}) {
    mesos::Call::Subscribe at_master;
    for (const auto& call : tenant->own_calls())
      *at_master.mutable_offer_constraints() = call.update_framework().offer_constraints();
    const OfferWishes allocator(at_master, "*");
    for (const auto& [id, agent] : rig.governor->view().agents()) {
      const Terms& terms = *tenant->session.terms();
      const bool allowed = judge_agent({rig.governor->cluster_context(), terms, &terms.roles.at("*"),
                                        tenant->name, agent.facts(), rig.now})
                               .passes();
      RC_ASSERT(!allowed || allocator.allow(agent.facts()));
    }
  }
}

// Three frameworks race for two pools, while the operator stream lags, breaks and loses news.
class PoolRace {
 public:
  PoolRace() {
    rig_.add_agent("a");
    start();
  }

  void step() {
    const int action = pick(12);
    if (action < 6) launch(*tenants_[pick(3)]);
    if (action == 6 && !running_.empty())
      change(pick(static_cast<int>(running_.size())), mesos::TASK_FINISHED);
    if (action == 7 && !running_.empty()) change(pick(static_cast<int>(running_.size())), mesos::TASK_LOST);
    for (; action == 8 && !news_.empty(); news_.pop_front()) {
      if (rig_.governor->view().known()) rig_.governor->view().apply(news_.front());
    }
    if (action == 9) rig_.governor->view().lose();
    if (action == 10) resynchronise();
    if (action == 11 && pick(3) == 0) start();
    rig_.pass(std::chrono::seconds(pick(4)));
    check();
  }

  void finish() {
    running_.clear();
    rig_.pass(std::chrono::seconds(6));
    resynchronise();
    for (const PoolStatus& pool : rig_.governor->ledgers().pools.status()) RC_ASSERT(pool.used == 0);
  }

 private:
  struct Running {
    mesos::Task task;
    std::string variable;  // what the task itself was told
  };
  static constexpr const char* kPolicy = R"(
pools: {seats: {amount: 4, reserved: {finance: 1}}, ip: {items: [x, y, z]}}
rules: [{name: unaware, match: {name: unaware}, pools: {ip: {per_task: 1}}}, {name: aware, pools: {seats: {}}}])";

  void start() {
    tenants_.clear();
    offers_.clear();
    rig_.start(kPolicy);
    tenants_.push_back(std::make_unique<Tenant>(rig_, "unaware"));
    tenants_.push_back(std::make_unique<Tenant>(rig_, "plain"));
    tenants_.push_back(std::make_unique<Tenant>(rig_, "books", "role: 'finance'"));
    if (pick(2) == 0) resynchronise();
  }

  void resynchronise() {
    news_.clear();
    auto& tasks = *rig_.cluster.mutable_get_tasks();
    tasks.Clear();
    for (const Running& one : running_) {
      *(one.task.state() == mesos::TASK_LOST ? tasks.add_unreachable_tasks() : tasks.add_tasks()) = one.task;
    }
    rig_.snapshot();
  }

  // It uses the offer that it got last time, whose view of the pool is stale by now.
  void launch(Tenant& tenant) {
    const auto offer = std::exchange(offers_[tenant.name], tenant.offer("a"));
    if (!offer) return;
    const std::string asked =
        tenant.name == "unaware" ? "" : pick({"seats:1", "seats:2", "seats(finance):1"});
    const auto info = tenant.launch(*offer, "t" + std::to_string(pick(6)), "cpus:1 " + asked);
    if (!info || pick(8) == 0) return;  // the master may drop it unseen
    for (const Running& one : running_) {
      if (one.task.framework_id().value() != tenant.name ||
          one.task.task_id().value() != info->task_id().value())
        continue;
      tenant.hear(
          proto<mesos::Event>("type: UPDATE update {status {task_id {value: '" + info->task_id().value() +
                              "'} agent_id {value: 'a'} state: TASK_ERROR reason: REASON_TASK_INVALID}}"));
      return;
    }
    auto task = proto<mesos::Task>("name: 't' framework_id {value: '" + tenant.name +
                                   "'} agent_id {value: 'a'} state: TASK_RUNNING task_id {value: '" +
                                   info->task_id().value() + "'}");
    *task.mutable_labels() = info->labels();
    news_.emplace_back().set_type(mesos::OperatorEvent::TASK_ADDED);
    *news_.back().mutable_task_added()->mutable_task() = task;
    running_.push_back({task, info->command().environment().variables(0).value()});
  }

  void change(int index, mesos::TaskState state) {
    mesos::Task& task = running_[index].task;
    task.set_state(state);
    news_.emplace_back().set_type(mesos::OperatorEvent::TASK_UPDATED);
    auto& update = *news_.back().mutable_task_updated();
    *update.mutable_framework_id() = task.framework_id();
    *update.mutable_status()->mutable_task_id() = task.task_id();
    update.set_state(state);
    if (state == mesos::TASK_FINISHED) running_.erase(running_.begin() + index);
  }

  void check() const {
    int seats = 0;
    std::set<std::string> items;
    for (const Running& one : running_) {
      if (one.task.framework_id().value() == "unaware") {
        RC_ASSERT(items.insert(one.variable).second);
      } else {
        seats += std::stoi(one.variable);
      }
    }
    RC_ASSERT(seats <= 4);
  }

  Rig rig_{kPolicy};
  std::vector<std::unique_ptr<Tenant>> tenants_;
  std::map<std::string, std::optional<mesos::Offer>> offers_;
  std::vector<Running> running_;
  std::deque<mesos::OperatorEvent> news_;
};

RC_GTEST_PROP(Pool, IsNeverOverdrawnAndAllOfItReturns, ()) {
  PoolRace race;
  for (int step = 0; step < 150; ++step) race.step();
  race.finish();
}

}  // namespace
}  // namespace mpp::testing
