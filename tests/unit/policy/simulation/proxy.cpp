#include <algorithm>

#include "tests/unit/policy/policies.h"
#include "tests/unit/policy/simulation/process.h"

namespace mpp::simulation {
namespace {

constexpr const char* kPolicyKey = "policy";

// `text` has its version.
std::shared_ptr<const Policy> parsed_policy(const std::string& text) {
  return testing::policy_of(text.substr(text.find('\n') + 1));
}

}  // namespace

void Disk::write(std::string key, std::optional<std::string> value) {
  if (pending_.empty()) {
    timeline_.after(timeline_.between(1ms, timeline_.pick({10ms, 10ms, 300ms})), [this] {
      sync(pending_.size());
      for (const Step& step : std::exchange(waiting_, {})) step();
    });
  }
  ++changes_;
  pending_.emplace_back(timeline_.now(), std::move(key), std::move(value));
}

void Disk::sync(std::size_t count) {
  while (count > 0 && count < pending_.size() &&
         std::get<Time>(pending_[count - 1]) == std::get<Time>(pending_[count]))
    --count;
  pending_.resize(count);
  for (auto& [time, key, value] : std::exchange(pending_, {})) {
    if (value) durable_[key] = std::move(*value);
    if (!value) durable_.erase(key);
  }
}

ViewFeed::~ViewFeed() {
  proxy_.master_.close(stream_);
  proxy_.master_.close(request_);
}

void ViewFeed::ask(const std::function<void(const mesos::OperatorResponse::GetState&, Time)>& take,
                   bool events) {
  Master& master = proxy_.master_;
  ClusterView& view = proxy_.process_->governor.view();
  const auto state = std::make_shared<mesos::OperatorResponse::GetState>();
  request_ = std::make_shared<Connection>(proxy_.timeline_, proxy_.process_->leader->address);
  request_->on_operator_event = [this, &view](const mesos::OperatorEvent& event) {
    view.tasks().set_time(proxy_.timeline_.now());
    view.apply(event);
    if (event.has_agent_added()) newer_.insert(event.agent_added().agent().agent_info().id().value());
  };
  request_->on_end = [&view](const MasterAnswer& /*ending*/) { view.lose(); };
  const auto handle = [&master, state, events, request = request_] {
    *state = master.state();
    if (events) master.add_operator(request);
    return MasterAnswer{200};
  };
  master.ask(request_, handle, [=, this, &view, asked = proxy_.timeline_.now()](const MasterAnswer& answer) {
    const ConnectionPtr request = std::exchange(request_, nullptr);
    if (answer.status != 200) return view.lose();
    if (events) stream_ = request;
    take(*state, asked);
    proxy_.process_->governor.ledgers().reservations.agents_listed(view, asked);
  });
}

void ViewFeed::step() {
  Proxy::Process& process = *proxy_.process_;
  const Time now = proxy_.timeline_.now();
  if (!proxy_.operator_api_ || !process.leader || request_) return;
  ClusterView& view = process.governor.view();
  const bool events = !process.leader->abilities.has(MasterAbilities::Defect::kOperatorEvents);
  const std::size_t awaited = view.awaited_agents().size();
  const bool due = !events || !stream_ || !view.known() || process.governor.wants_snapshot(now) ||
                   (!view.complete() && (awaited == 0 || awaited != awaited_));
  if (due && now >= next_snapshot_) {
    next_snapshot_ = now + (view.known() ? 2000ms : 200ms);
    proxy_.master_.close(std::exchange(stream_, nullptr));
    ask(
        [this, &view](const auto& state, Time asked) {
          proxy_.timeline_.trace([] { return "proxy: takes a snapshot"; });
          view.reset(state, asked);
          awaited_ = view.awaited_agents().size();
        },
        events);
  } else if (view.known() && now >= next_poll_) {
    next_poll_ = now + (now > proxy_.master_.last_call().first + 10s ? 15s : 3s);
    newer_.clear();
    ask(
        [this, &view](const auto& state, Time asked) {
          view.take_agents(Listing(state), newer_).finish();
          view.note_connections(state.get_frameworks(), {}, asked);
        },
        false);
  }
}

Proxy::Process::Process(Proxy& host, std::shared_ptr<const Policy> policy)
    : proxy(host),
      governor(std::move(policy), {.failover_grace = kGrace, .load_policy = parsed_policy}, *this, host.disk_,
               host.disk_.durable()),
      machines(governor, outages, *this, {.absence_timeout = kAbsenceTimeout}) {}

void Proxy::Process::tick() {
  machines.tick(proxy.timeline_.now());
  feed.step();
  // Most simulated time is quiet, and a slower tick makes that cheap.
  const bool quiet = proxy.timeline_.now() > proxy.master_.last_call().first + 10s;
  proxy.timeline_.after(quiet ? 500ms : 100ms, alive, [this] { tick(); });
}

void Proxy::Process::list_frameworks() {
  if (listing || !leader) return;
  const auto listed = std::make_shared<mesos::OperatorResponse::GetFrameworks>();
  const auto handle = [listed, &host = proxy] {
    if (host.operator_api_) *listed = host.master_.state().get_frameworks();
    return MasterAnswer{200};
  };
  listing = std::make_shared<Connection>(proxy.timeline_, leader->address);
  proxy.master_.ask(listing, handle,
                    [this, listed, living = std::weak_ptr(alive)](const MasterAnswer& answer) {
                      if (living.expired()) return;
                      listing = nullptr;
                      if (answer.status == 200) machines.on_listing(*listed, proxy.timeline_.now());
                    });
}

void Proxy::Process::report(const Finding& finding) {
  if (finding.kind == Finding::Kind::kOfferTakenBack) taking_back = true;
  if (finding.reason.empty() || finding.kind == Finding::Kind::kRewrite) return;
  proxy.timeline_.trace([&] {
    return "proxy: " + finding.framework_id() + ": " + std::string(finding.reason) + ' ' +
           std::string(finding.subject) + ' ' + std::string(finding.detail);
  });
}

Proxy::Proxy(Timeline& timeline, Master& master, bool operator_api, Observer observer)
    : timeline_(timeline), master_(master), operator_api_(operator_api), observer_(std::move(observer)) {}

Proxy::~Proxy() { end_process({}); }

void Proxy::write_policy(const std::string& text) {
  policy_ = text;
  if (!process_) return;
  for (const LinePtr& line : lines_) line->declined.clear();
  observer_.on_policy();  // first, as the reload itself may show offers
  const auto policy = testing::policy_of(policy_);
  if (policy->hash != process_->governor.policy()->hash)
    process_->governor.set_policy(policy, timeline_.now());
  disk_.put(kPolicyKey, policy_);
}

void Proxy::start() {
  if (process_) return;
  timeline_.trace([] { return "proxy: starts"; });
  // It starts under the last policy that was in force, and then takes the file as a reload.
  const std::string* last = find_in(disk_.durable(), kPolicyKey);
  process_ = std::make_unique<Process>(*this, testing::policy_of(last ? *last : policy_));
  write_policy(std::string(policy_));
  for (const auto& [id, record] : process_->governor.records()) {
    if (record.has_left_at()) continue;
    process_->add_link(id, nullptr);
    if (!record.peer().has_driver_pid()) continue;
    timeline_.after(timeline_.between(0ms, 20ms), process_->alive,
                    [this, same = id, pid = record.peer().driver_pid()] {
                      const FrameworkRecord* stored = process_->governor.frameworks().record(same);
                      if (!stored || stored->has_left_at() || stored->peer().driver_pid() != pid) return;
                      const auto line =
                          std::ranges::find(lines_, pid, [](const LinePtr& one) { return one->driver_pid; });
                      Link& link = process_->add_link(same, line == lines_.end() ? nullptr : *line);
                      link.machine().resume(timeline_.now());
                      if (line == lines_.end()) link.on_client_left();
                    });
  }
  process_->tick();
  on_leader_change();
}

void Proxy::stop(Stop how) {
  if (!process_) return;
  if (how != Stop::kPlanned) {
    disk_.sync(static_cast<std::size_t>(timeline_.below(static_cast<int>(disk_.pending()) + 1)));
    return end_process(how == Stop::kHostDies ? timeline_.between(5s, 25s) : Duration());
  }
  (void)process_->machines.stop();
  timeline_.after(500ms, process_->alive, [this] {
    disk_.sync(disk_.pending());
    end_process({});
  });
}

void Proxy::end_process(Duration unnoticed) {
  if (!process_) return;
  timeline_.trace([] { return "proxy: ends"; });
  for (Link& link : process_->links) link.abandon(unnoticed);
  process_->links.clear();
  process_.reset();
  disk_.sync(0);  // what the destructors have written
}

void Proxy::on_leader_change() {
  if (!process_) return;
  timeline_.after(timeline_.between(5ms, timeline_.pick({50ms, 1000ms})), process_->alive, [this] {
    std::optional<Leader>& leader = process_->leader;
    const bool same = leader && leader->address == master_.address();
    if (!master_.up()) return leader.reset();
    leader = {master_.address(), MasterAbilities(master_.version())};
    if (same) return;
    for (Link& link : process_->links) link.on_leader(*leader);
  });
}

void Proxy::subscribe(const LinePtr& line, const mesos::Call::Subscribe& subscribe) {
  lines_.push_back(line);
  line->to_proxy.send([this, line, subscribe] {
    if (!process_) return;
    Peer peer;
    if (!line->driver_pid.empty()) peer.set_driver_pid(line->driver_pid);
    process_->add_link(subscribe.framework_info().id().value(), line)
        .machine()
        .subscribe(subscribe, peer, {}, timeline_.now());
  });
}

void Proxy::call(const LinePtr& line, const mesos::Call& call, int revive) {
  line->to_proxy.send([line, call, revive] {
    if (line->link) line->link->call(call, revive);
  });
}

void Proxy::hang_up(const LinePtr& line) {
  line->open = false;
  lines_.remove(line);
  line->to_proxy.send([line] {
    if (line->link) line->link->on_client_left();
  });
}

}  // namespace mpp::simulation
