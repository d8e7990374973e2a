// Input: a script of choices. Three frameworks and a small model of their master take the steps that it
// names, in any order, and the model checks all that the sessions let through.

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <string>

#include "config/policy_file.h"
#include "policy/mesos/roles.h"
#include "policy/protocol/governor.h"
#include "proxy/wire/codec.h"
#include "tests/fuzz/fuzz.h"

namespace mpp::fuzz {
namespace {

using mesos::Call;
using mesos::Event;

// In each, no framework may use agent "a2" or see a reservation of the role "hidden".
constexpr const char* kPolicies[] = {
    "rules: [{name: r, role: hidden/r, constraints: [rack != a2], container: {containerizer: mesos}}]",
    "rules: [{name: r, role: {'*': hidden/a, dev: hidden/b}, constraints: [rack != a2, offer.cpus >= 1],"
    " offers: {resources: [cpus, mem, disk], totals: true, first_pick: true}}]",
    "pools: {seats: {amount: 2}, ips: {items: [x, y]}}\n"
    "rules: [{name: q, match: {name: f0}, role: hidden/q, constraints: [rack == a0], dedicated: [rack == a0],"
    " offers: {whole_agent: true}},"
    " {name: r, role: hidden/r, constraints: [rack != a2], pools: {seats: {per_task: 1}, ips: {}}}]",
};
constexpr const char* kFrameworks[] = {
    R"("role": "*")",
    R"("roles": ["*", "dev"], "capabilities": [{"type": "MULTI_ROLE"}, {"type": "PARTITION_AWARE"}])",
    R"("roles": ["dev"], "capabilities": [{"type": "MULTI_ROLE"}, {"type": "RESERVATION_REFINEMENT"}])",
};

template <typename Message>
Message from_json(const std::string& json) {
  Message message;
  require(!wire::decode(json, wire::Encoding::kJson, message), "the model's own messages are sound");
  return message;
}

std::shared_ptr<const Policy> policy_number(std::size_t number) {
  static std::map<std::size_t, std::shared_ptr<const Policy>> loaded;
  auto& policy = loaded[number];
  if (!policy)
    policy = config::parse_policy("version: 1\n" + std::string(kPolicies[number]), "policy").value.value();
  return policy;
}

// One framework, and its stream from the master.
class Party final : public SessionHost {
 public:
  Party(std::string_view& script, Governor& governor, const Time& now, std::string id)
      : script_(script), governor_(governor), now_(now), id_(std::move(id)) {}

  void step() {
    if (!session_) return open();
    constexpr std::array kSteps = {&Party::offer,  &Party::accept,  &Party::answer,   &Party::other_call,
                                   &Party::update, &Party::rescind, &Party::interrupt};
    (this->*kSteps[choose(kSteps.size())])();
    for (Call call; session_ && session_->ready() && session_->next_call(call, now_); call.Clear())
      to_master(call);
    if (session_ && session_->finished()) close();
  }

  void close() {
    give_up_calls();
    session_.reset();
    shown_.clear();
  }

  void deliver(const Event& event) override {
    require(event.IsInitialized(), "an event is whole");
    require(event.SerializeAsString().find("secret") == std::string::npos,
            "another's reservation stays hidden");
    for (const mesos::Offer& offer : event.offers().offers()) {
      require(offer.agent_id().value() != "a2", "a failing agent is never offered");
      shown_.push_back(offer);
    }
  }
  void wake() override {}

 private:
  std::size_t choose(std::size_t count) { return take_choice(script_, count); }

  void give_up_calls() {
    for (const auto& [call, held] : std::exchange(in_flight_, {})) session_->on_unanswered(call.type(), held);
  }

  mesos::FrameworkInfo any_info() {
    return from_json<mesos::FrameworkInfo>(R"({"user": "u", "name": ")" + id_ + R"(", "id": {"value": ")" +
                                           id_ + R"("}, )" + kFrameworks[choose(std::size(kFrameworks))] +
                                           "}");
  }

  void open() {
    session_ = std::make_unique<Session>(governor_.session_context(), *this);
    left_ = false;
    const auto record = governor_.records().find(id_);
    if (record != governor_.records().end() && choose(2) == 1) {
      session_->resume(FrameworkRecord(record->second), now_);
    } else {
      Call::Subscribe subscribe;
      *subscribe.mutable_framework_info() = any_info();
      if (session_->open(subscribe, Peer(), now_)) return close();
    }
    subscribe_at_master();
  }

  void subscribe_at_master() {
    const Call call = session_->subscription(MasterAbilities::newest(), left_);
    require(!call_error(call), "a master would take the SUBSCRIBE");
    at_master_ = call.subscribe().framework_info();
    from_master(from_json<Event>(R"({"type": "SUBSCRIBED", "subscribed": {"framework_id": {"value": ")" +
                                 id_ + "\"}}}"));
  }

  void from_master(Event event) {
    if (session_->on_event(event, now_)) deliver(event);
  }

  void to_master(const Call& call, OfferAnswers::Held held = {}) {
    require(call.IsInitialized() && !call_error(call), "a master would take the call");
    for (const auto* ids : {&call.accept().offer_ids(), &call.decline().offer_ids()}) {
      for (const mesos::OfferID& id : *ids)
        require(made_.contains(id.value()), "only its own offers are named");
    }
    for (const auto& operation : call.accept().operations()) {
      for (const mesos::TaskInfo& task : operation.launch().task_infos()) {
        for (const mesos::OfferID& id : call.accept().offer_ids()) {
          require(made_.at(id.value()) != "a2", "nothing is launched on a failing agent");
        }
        for (const mesos::Resource& resource : task.resources()) {
          require(resource.name() != "ips", "a pool never reaches the master as a resource");
        }
      }
    }
    in_flight_.emplace_back(call, std::move(held));
  }

  void from_framework(Call call) {
    call.mutable_framework_id()->set_value(id_);
    // The raw bytes reach what the steps cannot spell.
    if (choose(8) == 7) {
      const std::size_t size = choose(128);
      call.MergeFromString(std::string(script_.substr(0, size)));
      script_.remove_prefix(std::min(size, script_.size()));
    }
    if (left_ || !session_->ready() || !call.IsInitialized() || call_error(call)) return;
    if (call.type() == Call::SUBSCRIBE || call.SerializeAsString().find("secret") != std::string::npos)
      return;
    OfferAnswers::Held held;
    if (session_->on_call(call, held, now_).answer) return;
    // A master reads only the part that the type names.
    if (call.type() != Call::ACCEPT) call.clear_accept();
    if (call.type() != Call::DECLINE) call.clear_decline();
    to_master(call, std::move(held));
  }

  void offer() {
    const bool multi = has_capability(at_master_, mesos::FrameworkInfo::Capability::MULTI_ROLE);
    if (multi && at_master_.roles().empty()) return;
    const std::string role =
        multi ? at_master_.roles(static_cast<int>(choose(static_cast<std::size_t>(at_master_.roles_size()))))
              : at_master_.role();
    const std::string agent = "a" + std::to_string(choose(3));
    const std::string id = id_ + "-o" + std::to_string(made_.size());
    made_[id] = agent;
    Event event = from_json<Event>(
        R"({"type": "OFFERS", "offers": {"offers": {"id": {"value": ")" + id +
        R"("}, "framework_id": {"value": ")" + id_ + R"("}, "agent_id": {"value": ")" + agent +
        R"("}, "hostname": "h", "attributes": {"name": "rack",)" + R"("type": "TEXT", "text": {"value": ")" +
        agent + R"("}}, "resources": {"name": "ports", "type": "RANGES",)" +
        R"("ranges": {"range": {"begin": 1, "end": 9}}}}}})");
    mesos::Offer& offer = *event.mutable_offers()->mutable_offers(0);
    for (std::size_t count = 1 + choose(4); count > 0; --count) add_resource(offer, role);
    if (!multi) return from_master(event);
    offer.mutable_allocation_info()->set_role(role);
    for (mesos::Resource& resource : *offer.mutable_resources())
      resource.mutable_allocation_info()->set_role(role);
    from_master(event);
  }

  void add_resource(mesos::Offer& offer, const std::string& role) {
    mesos::Resource& resource = *offer.add_resources();
    resource.set_name(std::array{"cpus", "mem", "disk"}[choose(3)]);
    resource.set_type(mesos::Value::SCALAR);
    resource.mutable_scalar()->set_value(static_cast<double>(1 + choose(16)) / 2);
    const std::size_t owner = choose(3);  // nobody, its own role, or an ancestor
    if (owner == 0 || !role.starts_with("hidden/")) return;
    const bool refined = has_capability(at_master_, mesos::FrameworkInfo::Capability::RESERVATION_REFINEMENT);
    auto& reservation = refined ? *resource.add_reservations() : *resource.mutable_reservation();
    reservation.set_principal(owner == 1 ? "own" : "secret");
    if (choose(2) == 1) reservation.mutable_labels()->add_labels()->set_key(reservation.principal());
    if (!refined) return resource.set_role(owner == 1 ? role : "hidden");
    reservation.set_type(mesos::Resource::ReservationInfo::DYNAMIC);
    reservation.set_role(owner == 1 ? role : "hidden");
  }

  void accept() {
    if (shown_.empty()) return;
    const mesos::Offer offer = shown_[choose(shown_.size())];
    Call call;
    call.set_type(Call::ACCEPT);
    *call.mutable_accept()->add_offer_ids() = offer.id();
    if (choose(4) == 3) call.mutable_accept()->add_offer_ids()->set_value(any_offer_id());
    for (std::size_t count = 1 + choose(3); count > 0; --count) {
      add_operation(*call.mutable_accept()->add_operations(), offer);
    }
    from_framework(call);
  }

  void add_operation(mesos::Offer::Operation& operation, const mesos::Offer& offer) {
    google::protobuf::RepeatedPtrField<mesos::Resource> wanted;
    for (mesos::Resource resource : offer.resources()) {
      const double share = std::array{1.0, 0.0, 0.5, 2.0}[choose(4)];
      if (resource.has_scalar()) resource.mutable_scalar()->set_value(resource.scalar().value() * share);
      if (share > 0) *wanted.Add() = resource;
    }
    using Operation = mesos::Offer::Operation;
    operation.set_type(std::array{Operation::LAUNCH, Operation::RESERVE, Operation::UNRESERVE,
                                  Operation::CREATE}[choose(4)]);
    if (operation.type() == Operation::LAUNCH)
      return add_task(*operation.mutable_launch()->add_task_infos(), offer, wanted);
    if (operation.type() == Operation::UNRESERVE)
      return operation.mutable_unreserve()->mutable_resources()->Swap(&wanted);
    for (mesos::Resource& resource : wanted) {
      if (operation.type() == Operation::CREATE) {
        resource.mutable_disk()->mutable_persistence()->set_id("volume");
        *operation.mutable_create()->add_volumes() = resource;
      } else {
        resource.set_role("dev");
        resource.mutable_reservation()->set_principal("own");
        *operation.mutable_reserve()->add_resources() = resource;
      }
    }
  }

  void add_task(mesos::TaskInfo& task, const mesos::Offer& offer,
                const google::protobuf::RepeatedPtrField<mesos::Resource>& wanted) {
    task.set_name("task");
    task.mutable_task_id()->set_value("t" + std::to_string(choose(4)));
    *task.mutable_agent_id() = offer.agent_id();
    const std::size_t kind = choose(3);
    if (kind == 2) task.mutable_executor()->mutable_executor_id()->set_value("e");
    *(kind == 2 ? task.mutable_executor()->mutable_resources() : task.mutable_resources()) = wanted;
    (kind == 2 ? task.mutable_executor()->mutable_command() : task.mutable_command())->set_value("true");
    if (kind != 1) return;
    task.mutable_container()->set_type(mesos::ContainerInfo::DOCKER);
    task.mutable_container()->mutable_docker()->set_image("image");
  }

  // It may be a rival's, or one that was never shown.
  std::string any_offer_id() {
    const std::string owner = "f" + std::to_string(choose(3));
    return owner + "-o" + std::to_string(choose(8));
  }

  void other_call() {
    Call call;
    call.set_type(std::array{Call::DECLINE, Call::SUPPRESS, Call::REVIVE, Call::UPDATE_FRAMEWORK,
                             Call::TEARDOWN}[choose(5)]);
    if (call.type() == Call::DECLINE) {
      call.mutable_decline()->add_offer_ids()->set_value(any_offer_id());
      call.mutable_decline()->mutable_filters()->set_refuse_seconds(static_cast<double>(choose(200)));
    }
    if (call.type() == Call::SUPPRESS && choose(2) == 1) call.mutable_suppress()->add_roles("dev");
    if (call.type() == Call::REVIVE && choose(2) == 1) call.mutable_revive()->add_roles("dev");
    if (call.type() == Call::UPDATE_FRAMEWORK)
      *call.mutable_update_framework()->mutable_framework_info() = any_info();
    from_framework(call);
  }

  void answer() {
    if (in_flight_.empty()) return;
    const auto [call, held] = std::move(in_flight_.front());
    in_flight_.pop_front();
    const bool updates = call.type() == Call::UPDATE_FRAMEWORK;
    const int status = choose(4) == 3 ? 400 : updates ? 200 : 202;
    if (status == 200) at_master_ = call.update_framework().framework_info();
    std::string text;
    session_->on_answer(call.type(), held, status, text, now_);
  }

  void update() {
    Event event;
    event.set_type(Event::UPDATE);
    mesos::TaskStatus& status = *event.mutable_update()->mutable_status();
    status.mutable_task_id()->set_value("t" + std::to_string(choose(4)));
    status.mutable_agent_id()->set_value("a" + std::to_string(choose(2)));
    status.set_state(static_cast<mesos::TaskState>(choose(mesos::TaskState_ARRAYSIZE)));
    status.set_source(mesos::TaskStatus::SOURCE_MASTER);
    status.set_message(
        "more than available cpus(allocated: hidden/r)(reservations: [(DYNAMIC,hidden,secret)]):2");
    from_master(event);
  }

  void rescind() {
    Event event;
    event.set_type(Event::RESCIND);
    event.mutable_rescind()->mutable_offer_id()->set_value(any_offer_id());
    from_master(event);
  }

  void interrupt() {
    const std::size_t how = choose(3);
    if (how == 0) {
      give_up_calls();
      session_->stream_lost(true);
      if (!session_->finished()) subscribe_at_master();
    }
    if (how == 1 && !std::exchange(left_, true)) session_->leave(now_);
    if (how == 2) close();
  }

  std::string_view& script_;
  Governor& governor_;
  const Time& now_;
  std::string id_;
  std::unique_ptr<Session> session_;
  bool left_ = false;
  mesos::FrameworkInfo at_master_;
  std::deque<std::pair<Call, OfferAnswers::Held>> in_flight_;
  std::map<std::string, std::string> made_;  // the agent of each offer that the master has made
  std::vector<mesos::Offer> shown_;
};

struct Surroundings final : Findings, Archive {
  void report(const Finding&) override {}
  void put(std::string key, std::string value) override { stored[std::move(key)] = std::move(value); }
  void erase(const std::string& key) override { stored.erase(key); }

  Archived stored;
};

mesos::OperatorResponse::GetState three_agents() {
  std::string agents;
  for (const std::string id : {"a0", "a1", "a2"}) {
    agents += R"({"active": true, "version": "1.11.0", "agent_info": {"hostname": "h", "id": {"value": ")" +
              id + R"("}, "attributes": {"name": "rack", "type": "TEXT", "text": {"value": ")" + id +
              R"("}}}},)";
  }
  return from_json<mesos::OperatorResponse::GetState>(R"({"get_agents": {"agents": [)" + agents + "null]}}");
}

// Each round is one life of the proxy, which starts from what the last one stored.
void play(std::string_view script) {
  static const auto state = three_agents();
  Surroundings surroundings;
  Time now(std::chrono::hours(1));
  while (!script.empty()) {
    const auto any_policy = [&] { return policy_number(take_choice(script, std::size(kPolicies))); };
    Governor governor(any_policy(), {}, surroundings, surroundings, Archived(surroundings.stored));
    governor.view().reset(state, now);
    governor.tick(now);
    std::array<Party, 3> parties = {Party(script, governor, now, "f0"), Party(script, governor, now, "f1"),
                                    Party(script, governor, now, "f2")};
    for (std::size_t choice = 0; choice != 15 && !script.empty();) {
      choice = take_choice(script, 16);
      if (choice < 11) parties[choice % parties.size()].step();
      if (choice == 11) governor.tick(now += std::chrono::milliseconds(100));
      if (choice == 12) governor.tick(now += std::chrono::seconds(take_choice(script, 128)));
      if (choice == 13) governor.set_policy(any_policy(), now);
      if (choice == 14)
        take_choice(script, 2) == 0 ? governor.view().reset(state, now) : governor.view().lose();
    }
    for (Party& party : parties) party.close();
  }
}

}  // namespace
}  // namespace mpp::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  mpp::fuzz::silence_protobuf();
  constexpr std::size_t kLongestScript = 256;  // many short lives find more than a few long ones
  mpp::fuzz::play(mpp::fuzz::as_text(data, size).substr(0, kLongestScript));
  return 0;
}
