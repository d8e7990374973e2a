#pragma once

// Machines whose actions are written down as words, for a test to step by hand.

#include <gtest/gtest.h>

#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "policy/protocol/machine.h"
#include "tests/unit/policy/protocol/rig.h"

namespace mpp::testing {

class Wire;

class MachineRig final : public Rig, public SharedActions {
 public:
  explicit MachineRig(const std::string& policy = "", const MachineOptions& options = {})
      : Rig(policy), machines(*governor, outages, *this, options) {
    outages.look(now);
    machines.tick(now);
  }

  // Steps each machine that has asked for it, until none has.
  void settle();
  // In ticks of 100 ms.
  void run(Duration time) {
    for (const Time end = now + time; now < end; settle()) {
      outages.look(now += std::chrono::milliseconds(100));
      machines.tick(now);
      if (std::exchange(listing_wanted_, false)) machines.on_listing(listing, now);
    }
  }

  [[nodiscard]] bool has_leader() const override { return leader; }
  [[nodiscard]] bool view_failed() const override { return true; }
  void list_frameworks() override { listing_wanted_ = true; }

  OutageWatch outages;
  Machines machines;
  std::vector<Wire*> wires;
  mesos::OperatorResponse::GetFrameworks listing;
  bool leader = true;
  bool stored = true;
  std::string version = "1.11.0";

 private:
  bool listing_wanted_ = false;
};

inline constexpr const char* kDriver = "driver_pid: 'scheduler@10.0.0.1:1'";

// One machine. The master calls every framework "f".
class Wire final : public Actions {
 public:
  explicit Wire(MachineRig& given_rig, const std::string& id = "")
      : rig(given_rig), machine(rig.machines, *this, id) {
    rig.wires.push_back(this);
  }
  ~Wire() override { std::erase(rig.wires, this); }

  // `info` has further fields of FrameworkInfo.
  void ask(const std::string& info = "failover_timeout: 60", const std::string& peer = "") {
    const std::string id = machine.id().empty() ? "" : " id {value: '" + machine.id() + "'} ";
    machine.subscribe(
        proto<mesos::Call::Subscribe>("framework_info {name: 'job' user: 'u' " + id + info + "}"),
        proto<Peer>(peer), "", rig.now);
    rig.settle();
  }
  // All the way, and leaves no words.
  void subscribe(const std::string& info = "failover_timeout: 60", const std::string& peer = "") {
    ask(info, peer);
    if (machine.phase() == Phase::kProbing) probed({202});
    subscribed();
    (void)did();
  }
  void probed(const MasterAnswer& answer) {
    machine.on_probed(MasterAbilities(rig.version), answer, rig.now);
    rig.settle();
  }
  void subscribed() { hear("type: SUBSCRIBED subscribed {framework_id {value: 'f'}}"); }
  void hear(const std::string& text) {
    auto event = proto<mesos::Event>(text);
    machine.on_event(event, rig.now);
    rig.settle();
  }
  void offer(const std::string& id) {
    hear("type: OFFERS offers {offers {id {value: '" + id +
         "'} framework_id {value: 'f'} agent_id {value: 'a'} hostname: 'a' "
         "resources {name: 'cpus' type: SCALAR scalar {value: 1}}}}");
  }
  void call(const std::string& text, const std::string& authorization = "") {
    auto parsed = proto<mesos::Call>("framework_id {value: 'f'} " + text);
    machine.on_call(parsed, {.authorization = authorization}, rig.now);
    rig.settle();
  }
  void decline(const std::string& id, int seconds = 5) {
    call("type: DECLINE decline {offer_ids {value: '" + id +
         "'} filters {refuse_seconds: " + std::to_string(seconds) + "}}");
  }
  void reconcile(const std::string& task) {
    call("type: RECONCILE reconcile {tasks {task_id {value: '" + task + "'}}}");
  }
  void kill() { call("type: KILL kill {task_id {value: 't'}}"); }
  void answered(int status = 202, const std::string& text = "") {
    machine.on_answer({status, text}, rig.now);
    rig.settle();
  }
  void leave() {
    machine.on_client_left(rig.now);
    rig.settle();
  }
  void end_stream() {
    streaming_ = false;
    machine.on_stream_end({200}, rig.now);
    rig.settle();
  }
  // Since the last time. ">" leads to the master and "<" to the framework.
  std::string did() { return std::exchange(words_, {}); }

  std::optional<MasterAbilities> choose_master() override {
    return rig.leader ? std::optional(MasterAbilities(rig.version)) : std::nullopt;
  }
  void probe(bool ask_holder, const CallOrigin&) override { say(ask_holder ? "probe" : "version"); }
  void open_stream(const mesos::Call& subscribe, const CallOrigin&) override {
    streaming_ = true;
    say(">SUBSCRIBE(" + timeout_of(subscribe.subscribe().framework_info()) + ")");
  }
  void hold_events(bool held) override {
    if (held) say("hold");
  }
  void set_stream_aside() override { has_former_ = std::exchange(streaming_, false) || has_former_; }
  void close_stream() override {
    if (std::exchange(streaming_, false)) say("close");
  }
  void close_former_stream() override {
    if (std::exchange(has_former_, false)) say("close-former");
  }
  std::size_t send(const mesos::Call& sent, const CallOrigin&) override {
    std::string items;
    for (const auto& id : sent.decline().offer_ids()) items += id.value();
    for (const auto& task : sent.reconcile().tasks()) items += task.task_id().value();
    if (sent.has_update_framework()) items = timeout_of(sent.update_framework().framework_info());
    say('>' + mesos::Call::Type_Name(sent.type()) + (items.empty() ? "" : '(' + items + ')'));
    return sent.ByteSizeLong();
  }
  void drop_calls() override {}
  void tear_down() override { say("operator-teardown"); }
  bool flush() override { return rig.stored; }
  void deliver(mesos::Event& event) override {
    say('<' + (event.has_update() ? mesos::TaskState_Name(event.update().status().state())
                                  : mesos::Event::Type_Name(event.type())));
  }
  void answer(const CallOrigin&, mesos::Call::Type, int status, std::string_view) override {
    if (answers_count) say('<' + std::to_string(status));
  }
  void end(const SubscriptionEnd& ending) override { say("<end(" + std::to_string(ending.status) + ")"); }
  void wake() override { due = Time(); }
  void set_timer(Time time) override { due = std::min(due, time); }
  [[nodiscard]] bool secret_withdrawn() const override { return withdrawn; }
  void notice(Notice notice, std::string_view text) override { EXPECT_NE(notice, Notice::kBug) << text; }

  MachineRig& rig;
  Time due = Time::max();
  bool withdrawn = false;
  bool answers_count = true;  // a driver sees none

 private:
  static std::string timeout_of(const mesos::FrameworkInfo& info) {
    return info.failover_timeout() == 86400 ? "grace"
                                            : std::to_string(static_cast<int>(info.failover_timeout()));
  }
  void say(const std::string& word) { words_.append(words_.empty() ? "" : " ").append(word); }

  std::string words_;
  bool streaming_ = false;
  bool has_former_ = false;

 public:
  FrameworkMachine machine;  // last, since it acts until it is destroyed
};

inline void MachineRig::settle() {
  for (int round = 0; round < 100; ++round) {
    const auto wire = std::ranges::find_if(wires, [&](const Wire* one) { return one->due <= now; });
    if (wire == wires.end()) return;
    (*wire)->due = Time::max();
    (*wire)->machine.step(now);
  }
  FAIL() << "the machines never come to rest";
}

}  // namespace mpp::testing
