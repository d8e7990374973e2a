#include <algorithm>

#include "policy/mesos/validation.h"
#include "tests/unit/policy/simulation/process.h"

namespace mpp::simulation {
namespace {

void stop_listening(ConnectionPtr& connection) {
  if (connection) std::exchange(connection, nullptr)->open = false;
}

}  // namespace

Link::Link(Proxy& proxy, const std::string& id, LinePtr line)
    : proxy_(proxy), timeline_(proxy.timeline_), master_(proxy.master_), line_(std::move(line)) {
  if (line_) line_->link = this;
  Actions& actions = *this;
  machine_.emplace(proxy.process_->machines, actions, id);
}

Link::~Link() {
  abandon({});
  machine_.reset();
}

void Link::abandon(Duration unnoticed) {
  master_.close(stream_, unnoticed);
  master_.close(former_stream_, unnoticed);
  drop_calls();
  if (line_ && line_->driver_pid.empty()) end({});
  drop_line();
}

void Link::drop_line() {
  if (!line_) return;
  line_->link = nullptr;
  line_->offered.clear();
  line_->declined.clear();
  line_ = nullptr;
}

void Link::call(mesos::Call call, int revive) {
  timeline_.trace([&] { return line_->name + ": calls " + mesos::Call::Type_Name(call.type()); });
  if (call.type() == mesos::Call::REVIVE) revives_.push_back(revive);
  for (const auto* ids : {&call.accept().offer_ids(), &call.decline().offer_ids()}) {
    for (const mesos::OfferID& id : *ids) {
      auto offer = line_->offered.extract(id.value());
      if (offer.empty() || !call.has_decline()) continue;
      offer.mapped().declined = now();
      offer.mapped().filter_ends = now() + from_seconds(call.decline().filters().refuse_seconds());
      line_->declined.push_back(offer.mapped());
    }
  }
  if (call.type() == mesos::Call::REVIVE || call.has_update_framework()) line_->declined.clear();
  CallOrigin origin;
  if (line_->driver_pid.empty()) origin.reply = [](int /*status*/, std::string_view /*text*/) {};
  machine_->on_call(call, std::move(origin), now());
}

void Link::on_client_left() {
  drop_line();
  machine_->on_client_left(now());
}

void Link::on_leader(const Leader& leader) { machine_->on_leader(leader.address != address_, now()); }

std::optional<MasterAbilities> Link::choose_master() {
  const std::optional<Leader>& leader = proxy_.process_->leader;
  if (!leader) return std::nullopt;
  address_ = leader->address;
  return leader->abilities;
}

void Link::probe(bool ask_holder, const CallOrigin& /*origin*/) {
  const auto on_version = [this, ask_holder](const MasterAnswer& version) {
    const MasterAbilities master(version.text);
    if (version.status != 200) return machine_->on_probed(master, {.written = false}, now());
    if (!ask_holder) return machine_->on_probed(master, {202}, now());
    mesos::Call request;
    request.set_type(mesos::Call::REQUEST);
    request.mutable_framework_id()->set_value(machine_->id());
    request.mutable_request();
    master_.call(probe_, stream_id_, request,
                 [this, master](const MasterAnswer& held) { machine_->on_probed(master, held, now()); });
  };
  master_.ask(
      probe_ = connect(),
      [&master = master_] {
        return MasterAnswer{200, master.version()};
      },
      on_version);
}

void Link::open_stream(const mesos::Call& subscribe, const CallOrigin& /*origin*/) {
  if (const auto error = call_error(subscribe)) throw BrokenPromise("an invalid SUBSCRIBE: " + *error);
  stream_ = connect();
  stream_->on_event = [this, stream = stream_.get()](mesos::Event& event) {
    if (stream != stream_.get()) return machine_->on_late_event(event, now());
    if (event.has_rescind() && line_) line_->offered.erase(event.rescind().offer_id().value());
    if (event.has_subscribed()) stream_id_ = stream->stream_id;
    if (event.has_subscribed() && line_) line_->declined.clear();
    machine_->on_event(event, now());
  };
  stream_->on_end = [this, stream = stream_.get()](const MasterAnswer& ending) {
    if (stream == stream_.get()) machine_->on_stream_end(ending, now());
  };
  master_.subscribe(stream_, subscribe.subscribe());
}

void Link::hold_events(bool held) {
  if (stream_) stream_->back.hold(held);
}

void Link::set_stream_aside() {
  if (!stream_) return;
  close_former_stream();
  former_stream_ = std::exchange(stream_, nullptr);
}

void Link::close_stream() {
  stop_listening(probe_);
  master_.close(std::exchange(stream_, nullptr));
}

void Link::close_former_stream() { master_.close(std::exchange(former_stream_, nullptr)); }

std::size_t Link::send(const mesos::Call& call, const CallOrigin& /*origin*/) {
  proxy_.observer_.on_sent(call);
  if (!calls_ || calls_->address != address_) calls_ = connect();
  // Filters go with the former role. A framework's first RESERVE changes its terms, as a reload does.
  const bool new_terms =
      call.has_update_framework() ||
      std::ranges::any_of(call.accept().operations(), &mesos::Offer::Operation::has_reserve);
  master_.call(calls_, stream_id_, call, [this, new_terms](const MasterAnswer& given) {
    if (new_terms && given.status / 100 == 2 && line_) line_->declined.clear();
    machine_->on_answer(given, now());
  });
  return 1;
}

void Link::drop_calls() {
  stop_listening(calls_);
  stop_listening(probe_);
  flushing_.reset();
}

void Link::tear_down() {
  throw BrokenPromise("the proxy tears " + machine_->id() + " down, though it can subscribe");
}

bool Link::flush() {
  if (proxy_.disk_.flushed()) return true;
  flushing_ = std::make_shared<bool>();
  proxy_.disk_.when_synced([this, wanted = std::weak_ptr(flushing_)] {
    if (!wanted.expired()) machine_->on_stored(now());
  });
  return false;
}

void Link::deliver(mesos::Event& event) {
  if (!line_) return;
  if (event.has_rescind()) {
    const std::string& id = event.rescind().offer_id().value();
    line_->offered.erase(id);
    // As at a master, a DECLINE that crosses a RESCIND sets no filter. But an offer that has had its answer
    // must not be taken back for want of one.
    if (!std::exchange(proxy_.process_->taking_back, false))
      std::erase_if(line_->declined, [&](const Line::Shown& declined) { return declined.id == id; });
  }
  for (const mesos::Offer& offer : event.offers().offers()) {
    line_->offered[offer.id().value()] = {{.agent = offer.agent_id().value(),
                                           .cpus = cpus_of(offer.resources()),
                                           .memory = memory_of(offer.resources()),
                                           .reserved = reserved_cpus_of(offer.resources())},
                                          offer.id().value()};
    timeline_.trace([&] {
      return line_->name + ": is shown " + offer.id().value() + " with " +
             std::to_string(cpus_of(offer.resources())) + " CPUs" +
             (reserved_cpus_of(offer.resources()).empty() ? "" : " and reserved ones");
    });
    proxy_.observer_.on_shown(*line_, offer);
  }
  line_->to_scheduler.send([line = line_, event] {
    if (line->open) line->on_event(event);
  });
}

void Link::answer(const CallOrigin& /*origin*/, mesos::Call::Type type, int status,
                  std::string_view /*text*/) {
  if (type != mesos::Call::REVIVE) return;
  if (revives_.empty()) throw BrokenPromise("a REVIVE is answered twice");
  if (line_ && status == 202) {
    const Step taken = [line = line_, number = revives_.front(),
                        alive = std::weak_ptr(proxy_.process_->alive)] {
      if (!alive.expired()) line->on_revived(number);
    };
    // A driver sees no answer, and a crash loses its REVIVE until that is stored.
    line_->driver_pid.empty() || proxy_.disk_.flushed() ? taken() : proxy_.disk_.when_synced(taken);
  }
  revives_.pop_front();
}

void Link::end(const SubscriptionEnd& /*ending*/) {
  if (!line_) return;
  line_->to_scheduler.send([line = line_] {
    if (line->open) line->on_end();
  });
  drop_line();
}

void Link::set_timer(Time time) {
  if (time >= timer_due_) return;
  timer_due_ = time;
  timer_ = std::make_shared<bool>();
  timeline_.after(time - now(), timer_, [this] {
    timer_due_ = Time::max();
    machine_->step(now());
    if (machine_->phase() == Phase::kGone)
      proxy_.process_->links.remove_if([self = this](const Link& link) { return &link == self; });
  });
}

void Link::notice(Notice notice, std::string_view text) {
  const std::string line = "framework " + machine_->id() + ' ' + std::string(text);
  timeline_.trace([&] { return "proxy: " + line; });
  if (notice == Notice::kBug) throw BrokenPromise(line);
}

}  // namespace mpp::simulation
