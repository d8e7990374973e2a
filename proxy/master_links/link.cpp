#include "proxy/master_links/link.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "policy/mesos/scheduler_response.pb.h"
#include "proxy/master/scheduler_api.h"
#include "proxy/master_links/master_links.h"
#include "proxy/wire/codec.h"
#include "proxy/wire/json_text.h"

namespace mpp {
namespace {

wire::Encoding json_or_protobuf(bool json) {
  return json ? wire::Encoding::kJson : wire::Encoding::kProtobuf;
}

}  // namespace

Link::Link(MasterLinks& links, const std::string& id, Arrival arrival, FrameworkClient* client)
    : links_(links),
      arrival_(std::move(arrival)),
      client_(client),
      timer_(links.loop, [this] { step(); }),
      machine_(links.machines(), *this, id) {}

Time Link::now() const { return links_.loop.now(); }

void Link::subscribe(const mesos::Call::Subscribe& subscribe, std::string authorization) {
  if (const std::string* secret = links_.secrets.secret_of(arrival_.peer.principal())) secret_ = *secret;
  machine_.subscribe(subscribe, arrival_.peer, std::move(authorization), now());
}

void Link::call(mesos::Call& call, CallOrigin origin) {
  const Time start = now();
  machine_.on_call(call, std::move(origin), start);
  links_.metrics.observe(Metrics::Direction::kToMaster, now() - start);
}

void Link::leave() {
  machine_.on_client_left(now());
  set_paused(false);
}

void Link::set_paused(bool paused) {
  paused_ = paused;
  if (stream_ && machine_.phase() != Phase::kStoring) stream_->set_paused(paused);
  if (former_stream_) former_stream_->set_paused(paused);
}

void Link::on_leader_change() {
  if (const net::Endpoint* leader = links_.master.leader())
    machine_.on_leader(!(leader->address == master_.address), now());
}

std::optional<MasterAbilities> Link::choose_master() {
  if (!links_.master.up()) return std::nullopt;
  master_ = *links_.master.leader();
  links_.mask.learn(master_.address);
  return links_.master.abilities();
}

std::string Link::authorization(const CallOrigin& origin) const {
  return links_.secrets.required() ? links_.secrets.authorization(arrival_.peer.principal())
                                   : origin.authorization;
}

// Also passes on what the answer says of who leads.
MasterAnswer Link::read(http::Result result, bool is_text) {
  http::Response& response = result.response;
  MasterAnswer told{result.ok() ? response.status : 0,
                    std::move(result.ok() ? response.body : result.error),
                    {},
                    result.written};
  if (told.status == 401) told.challenge = response.headers.get("WWW-Authenticate");
  if (told.status == 307) {
    links_.master.report_redirect(response.headers.get("Location"));
  } else if (subscription_state_in(told) == SubscriptionState::kNoLeader) {
    links_.master.report_failure();
  }
  if (is_text) links_.mask.apply(told.text, arrival_.proxy);
  return told;
}

void Link::probe(bool ask_holder, const CallOrigin& origin) {
  const auto on_version = [this, ask_holder, credentials = authorization(origin)](const ProbeResult& found) {
    const MasterAbilities master(found.version.number);
    if (!found.failure.empty())
      return machine_.on_probed(master, read({.error = found.failure, .written = false}), now());
    if (!ask_holder) return machine_.on_probed(master, {202}, now());
    const http::Request request = probe_request(
        machine_.id(), calls_.stream_id.empty() ? new_stream_id() : calls_.stream_id, credentials);
    pending_ = http::fetch(links_.loop, master_, request, std::chrono::seconds(10),
                           [this, master](http::Result&& result) {
                             machine_.on_probed(master, read(std::move(result)), now());
                           });
  };
  pending_ = std::make_shared<Probe>(links_.loop, master_, Probe::Question::kAreYouThere, on_version);
}

void Link::open_stream(const mesos::Call& subscribe, const CallOrigin& origin) {
  http::Request request =
      scheduler_request(subscribe, json_or_protobuf(origin.json), "", authorization(origin));
  request.headers.add("Accept", wire::content_type(arrival_.events));
  EventStream::Handler& handler = *this;
  stream_ = std::make_unique<EventStream>(links_, master_, request, arrival_.events, handler);
}

void Link::discard(std::unique_ptr<EventStream>& stream) {
  if (!stream) return;
  stream->mute();
  links_.loop.retire(std::move(stream));
}

void Link::set_stream_aside() {
  if (!stream_) return;
  discard(former_stream_);
  former_stream_ = std::move(stream_);
}

void Link::close_stream() {
  pending_.reset();
  discard(stream_);
}

void Link::on_master_event(const EventStream& stream, mesos::Event& event) {
  if (&stream != stream_.get()) return machine_.on_late_event(event, now());
  if (event.type() == mesos::Event::SUBSCRIBED && machine_.phase() == Phase::kSubscribing) {
    if (event.subscribed().has_master_info()) links_.mask.learn(event.subscribed().master_info());
    if (protocol_of(arrival_.peer).rate_limited_by_master)
      links_.rate_limits().note_master(event.subscribed().master_info().id());
    // Now, so that a framework that is served has its descriptors when the process runs out.
    calls_ = {stream.id(), std::make_unique<http::Connection>(links_.loop, master_)};
  }
  machine_.on_event(event, now());
}

void Link::on_stream_end(const EventStream& stream, const http::Result& result) {
  if (&stream == stream_.get()) machine_.on_stream_end(read(result), now());
}

std::size_t Link::send(const mesos::Call& call, const CallOrigin& origin) {
  CallHead head{.body = json_or_protobuf(origin.json), .authorization = authorization(origin)};
  if (call.type() == mesos::Call::RECONCILE_OPERATIONS) head.answer = json_or_protobuf(origin.json_answer);
  if (head == calls_.head) {
    wire::encode(call, head.body, calls_.request.body);
  } else {
    calls_.request = scheduler_request(call, head.body, calls_.stream_id, head.authorization);
    if (head.answer) calls_.request.headers.add("Accept", wire::content_type(*head.answer));
    calls_.head = std::move(head);
  }
  // One that closed while idle has lost nothing.
  if (!calls_.connection || (calls_.connection->is_closed() && calls_.connection->outstanding() == 0))
    calls_.connection = std::make_unique<http::Connection>(links_.loop, master_);
  calls_.connection->send(calls_.request, [this, type = call.type()](http::Result&& result) {
    const bool is_text = !is_answered_in_body(type, result.response.status);
    machine_.on_answer(read(std::move(result), is_text), now());
  });
  const std::string sent = std::exchange(calls_.request.body, {});
  return sent.size();
}

void Link::drop_calls() {
  calls_.connection.reset();
  pending_.reset();
}

void Link::tear_down() {
  mesos::OperatorCall call = operator_call(mesos::OperatorCall::TEARDOWN);
  call.mutable_teardown()->mutable_framework_id()->set_value(machine_.id());
  pending_ = links_.operator_api().call(
      call, [this](const OperatorApi::Reply& reply) { machine_.on_torn_down(reply.error, now()); });
}

bool Link::flush() {
  if (links_.store.flushed()) return true;
  pending_ = std::make_shared<bool>();
  links_.store.flush([this, wanted = std::weak_ptr(pending_)](bool) {
    if (!wanted.expired()) machine_.on_stored(now());
  });
  return false;
}

void Link::deliver(mesos::Event& event) {
  links_.mask.apply(event, arrival_.proxy);
  client_->on_event(event);
}

void Link::answer(const CallOrigin& origin, mesos::Call::Type type, int status, std::string_view text) {
  std::optional<std::string> statuses;
  if (is_answered_in_body(type, status)) {
    statuses = translate_statuses(text, json_or_protobuf(origin.json_answer));
    status = statuses ? status : 502;
    text = statuses ? *statuses : std::string_view("The master's answer cannot be read");
  }
  links_.metrics.count_call(type, status);
  if (origin.reply) origin.reply(status, text);
}

// Puts each status into the framework's terms.
std::optional<std::string> Link::translate_statuses(std::string_view body, wire::Encoding encoding) {
  mesos::SchedulerResponse response;
  if (wire::decode(body, encoding, response)) return std::nullopt;
  for (mesos::OperationStatus& status :
       *response.mutable_reconcile_operations()->mutable_operation_statuses()) {
    machine_.session()->redact(status);
    if (status.has_message()) links_.mask.apply(*status.mutable_message(), arrival_.proxy);
  }
  return wire::encode(response, encoding);
}

void Link::wake() {
  if (std::exchange(timer_due_, Time::min()) == Time::min()) return;
  links_.loop.defer([weak = weak_from_this()] {
    if (const auto link = weak.lock()) link->step();
  });
}

void Link::set_timer(Time time) {
  if (time < timer_due_) timer_.start((timer_due_ = time) - now());
}

void Link::step() {
  timer_due_ = Time::max();
  machine_.step(now());
  if (machine_.phase() == Phase::kGone) links_.remove(*this);
}

bool Link::secret_withdrawn() const {
  const Secrets& secrets = links_.secrets;
  const Peer& peer = arrival_.peer;
  if (!secrets.required() || !peer.has_principal()) return false;
  if (secret_ && protocol_of(peer).sends_secret_with_calls)
    return !secrets.accepts({peer.principal(), *secret_});
  return secrets.secret_of(peer.principal()) == nullptr;
}

void Link::notice(Notice notice, std::string_view text) {
  if (notice == Notice::kQueueFull) return links_.metrics.count_limit("queued_calls");
  if (notice == Notice::kInactiveDriver) return links_.metrics.count_driver_error("inactive");
  if (notice == Notice::kSilentDriver) links_.metrics.count_driver_error("silent");
  const auto level = notice == Notice::kInfo  ? spdlog::level::info
                     : notice == Notice::kBug ? spdlog::level::err
                                              : spdlog::level::warn;
  spdlog::log(level, "framework {} {}", wire::excerpt(machine_.id()), text);
}

}  // namespace mpp
