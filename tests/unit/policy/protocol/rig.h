#pragma once

// A governor and its sessions with a hand-stepped master and clock.

#include <string>
#include <vector>

#include "policy/protocol/governor.h"
#include "tests/unit/policy/notation.h"
#include "tests/unit/policy/policies.h"

namespace mpp::testing {

// As in "rack:r1 level:3".
inline Attributes attributes(const std::string& text) {
  Attributes all;
  re2::StringPiece rest(text);
  for (std::string name, value; RE2::FindAndConsume(&rest, R"((\S+?):(\S+))", &name, &value);) {
    const bool number = RE2::FullMatch(value, R"([\d.]+)");
    *all.Add() =
        proto<mesos::Attribute>(number ? "name: '" + name + "' type: SCALAR scalar {value: " + value + "}"
                                       : "name: '" + name + "' type: TEXT text {value: '" + value + "'}");
  }
  return all;
}

class Rig : public Findings, public Archive {
 public:
  explicit Rig(const std::string& policy) { start(policy); }

  // As a new process would, on the same archive. No framework may be left from before.
  void start(const std::string& policy) {
    const auto load = [](const std::string& text) { return policy_of(text.substr(text.find('\n') + 1)); };
    governor = std::make_unique<Governor>(policy_of(policy), GovernorOptions{.load_policy = load}, *this,
                                          *this, archived);
  }
  void reload(const std::string& policy) { governor->set_policy(policy_of(policy), now); }
  void pass(Duration time) { governor->tick(now += time); }

  void add_agent(const std::string& name, const std::string& facts = "",
                 const std::string& total = "cpus:8") {
    auto& agent = *cluster.mutable_get_agents()->add_agents();
    agent.mutable_agent_info()->mutable_id()->set_value(name);
    agent.mutable_agent_info()->set_hostname(name);
    agent.set_active(true);
    *agent.mutable_agent_info()->mutable_attributes() = attributes(facts);
    *agent.mutable_total_resources() = resources(total);
    snapshot();
  }
  void snapshot() {
    governor->view().reset(cluster, now += std::chrono::milliseconds(1));
    governor->tick(now);
  }

  void report(const Finding& finding) override {
    if (finding.kind == Finding::Kind::kOfferDropped) drops.emplace_back(finding.reason);
  }
  void task_ended(const EndedTask& task) override { ended.push_back(task.key.second); }
  void put(std::string key, std::string value) override { archived[std::move(key)] = std::move(value); }
  void erase(const std::string& key) override { archived.erase(key); }

  Time now = Time(std::chrono::hours(500'000));
  Archived archived;
  mesos::OperatorResponse::GetState cluster;
  std::vector<std::string> drops;
  std::vector<std::string> ended;  // task ids
  int offers_made = 0;
  std::unique_ptr<Governor> governor;
};

inline constexpr const char* kMultiRole =
    "capabilities {type: MULTI_ROLE} capabilities {type: RESERVATION_REFINEMENT} ";

class Tenant final : public SessionHost {
 public:
  // Its id is its name. `info` and `more` are further fields of FrameworkInfo and of Subscribe.
  Tenant(Rig& given_rig, const std::string& given_name, const std::string& info = "",
         const std::string& more = "", const Peer& peer = {})
      : rig(given_rig), name(given_name), session(rig.governor->session_context(), *this) {
    const std::string id = rig.governor->records().contains(name) ? " id {value: '" + name + "'} " : "";
    const std::string user = info.find("user:") == std::string::npos ? " user: 'root' " : "";
    refusal = session.open(proto<mesos::Call::Subscribe>("framework_info {name: '" + name + "' " + user + id +
                                                         info + "} " + more),
                           peer, rig.now);
    if (!refusal) subscribe();
  }

  void subscribe() {
    subscription = session.subscription(MasterAbilities::newest()).subscribe();
    hear(proto<mesos::Event>("type: SUBSCRIBED subscribed {framework_id {value: '" + name +
                             "'} master_info {id: 'm' ip: 1 port: 1 version: '1.11.0'}}"));
  }

  std::optional<mesos::Event> hear(mesos::Event event) {
    if (!session.on_event(event, rig.now)) return std::nullopt;
    return heard.emplace_back(std::move(event));
  }

  // What the framework sees of it, if anything.
  std::optional<mesos::Offer> offer(const std::string& agent, const std::string& real = "cpus:8",
                                    const std::string& facts = "", const std::string& more = "") {
    auto event =
        proto<mesos::Event>("type: OFFERS offers {offers {id {value: 'O" + std::to_string(++rig.offers_made) +
                            "'} framework_id {value: '" + name + "'} agent_id {value: '" + agent +
                            "'} hostname: '" + agent + "' " + more + "}}");
    *event.mutable_offers()->mutable_offers(0)->mutable_resources() = resources(real);
    *event.mutable_offers()->mutable_offers(0)->mutable_attributes() = attributes(facts);
    const auto seen = hear(std::move(event));
    return seen ? std::optional(seen->offers().offers(0)) : std::nullopt;
  }

  // What the master gets, if anything. It answers with `status`.
  std::optional<mesos::Call> send(mesos::Call call, int status = 202) {
    call.mutable_framework_id()->set_value(name);
    OfferAnswers::Held held;
    answer = session.on_call(call, held, rig.now).answer;
    if (answer) return std::nullopt;
    std::string text;
    session.on_answer(call.type(), held, status, text, rig.now);
    return call;
  }
  std::optional<mesos::Call> send(const std::string& call) { return send(proto<mesos::Call>(call)); }

  static mesos::Call launch_call(const mesos::Offer& offer, const std::string& task, const std::string& asked,
                                 const std::string& more = "command {value: 'true'}") {
    auto call =
        proto<mesos::Call>("type: ACCEPT accept {offer_ids {value: '" + offer.id().value() +
                           "'} operations {type: LAUNCH launch {task_infos {name: 't' task_id {value: '" +
                           task + "'} agent_id {value: '" + offer.agent_id().value() + "'} " + more + "}}}}");
    *call.mutable_accept()
         ->mutable_operations(0)
         ->mutable_launch()
         ->mutable_task_infos(0)
         ->mutable_resources() = resources(asked);
    return call;
  }
  // The task as the master gets it, if it does.
  template <typename... More>
  std::optional<mesos::TaskInfo> launch(const More&... more) {
    const auto sent = send(launch_call(more...));
    if (!sent || sent->accept().operations().empty()) return std::nullopt;
    return sent->accept().operations(0).launch().task_infos(0);
  }
  std::optional<mesos::Call> decline(const mesos::Offer& offer, int seconds) {
    return send("type: DECLINE decline {offer_ids {value: '" + offer.id().value() +
                "'} filters {refuse_seconds: " + std::to_string(seconds) + "}}");
  }

  // The proxy's own calls. The master answers UPDATE_FRAMEWORK with `update_status`.
  std::vector<mesos::Call> own_calls(int update_status = 200) {
    std::vector<mesos::Call> calls;
    for (mesos::Call call; session.next_call(call, rig.now); calls.push_back(call)) {
      std::string text = update_status == 200 ? "" : "no";
      session.on_answer(call.type(), {}, call.type() == mesos::Call::UPDATE_FRAMEWORK ? update_status : 202,
                        text, rig.now);
    }
    return calls;
  }
  std::string own_call_types(int update_status = 200) {
    std::string types;
    for (const mesos::Call& call : own_calls(update_status)) {
      types.append(types.empty() ? "" : " ").append(mesos::Call::Type_Name(call.type()));
    }
    return types;
  }

  [[nodiscard]] const mesos::TaskStatus& last_status() const { return heard.back().update().status(); }

  void deliver(const mesos::Event& event) override { heard.push_back(event); }
  void wake() override {}

  Rig& rig;
  std::string name;
  std::vector<mesos::Event> heard;
  Session session;
  std::optional<std::string> refusal;
  std::optional<Answer> answer;
  mesos::Call::Subscribe subscription;
};

}  // namespace mpp::testing
