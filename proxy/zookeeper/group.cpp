#include "proxy/zookeeper/group.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace mpp {
namespace {

constexpr std::string_view kMemberPrefix = "json.info_";
constexpr int kReadingsPerTimeout = 8;

}  // namespace

ZooKeeperGroup::ZooKeeperGroup(net::Loop& loop, config::ZooKeeperAddress address,
                               std::chrono::milliseconds timeout, Application application,
                               std::function<void(const Reading&)> on_reading)
    : loop_(loop),
      address_(std::move(address)),
      timeout_(timeout),
      application_(std::move(application)),
      on_reading_(std::move(on_reading)),
      wake_(std::make_shared<net::Task>([this] { read_soon(); })),
      on_event_([post = loop.poster(), weak = std::weak_ptr(wake_)] {
        post([weak] {
          if (const auto wake = weak.lock()) (*wake)();
        });
      }),
      backoff_(std::chrono::milliseconds(100), std::chrono::seconds(1)),
      join_backoff_(std::chrono::seconds(2), std::chrono::seconds(30)),
      timer_(loop, [this] { read(); }),
      servers_(loop, address_, [this] { read_soon(); }),
      worker_(loop) {}

void ZooKeeperGroup::read_soon() {
  again_ = true;
  if (!reading_ && !failing_) timer_.start({});
}

void ZooKeeperGroup::leave() {
  leaving_ = true;
  read_soon();
}

void ZooKeeperGroup::read() {
  if (servers_.pending()) return;
  reading_ = true;
  again_ = false;
  worker_.run(
      [this, servers = servers_.addresses(), leave = std::exchange(leaving_, false),
       applicant = std::exchange(join_, std::nullopt)] { return try_reading(servers, leave, applicant); },
      [this](const Outcome& outcome) { on_outcome(outcome); });
}

void ZooKeeperGroup::on_outcome(const Outcome& outcome) {
  reading_ = false;
  if (!outcome.error.empty()) {
    if (!std::exchange(failing_, true))
      spdlog::warn("{} (at {}); still trying", outcome.error, address_.servers);
    return timer_.start(backoff_.next());
  }
  if (std::exchange(failing_, false)) spdlog::info("ZooKeeper at {} answers", address_.servers);
  backoff_.reset();
  if (!outcome.refusal.empty() && std::exchange(refusal_, outcome.refusal) != outcome.refusal)
    spdlog::error("this proxy cannot stand for election: {}. It tries again, up to 30 seconds apart",
                  refusal_);
  if (!outcome.reading.own.empty() && loop_.now() >= join_after_) {
    join_backoff_.reset();
    refusal_.clear();
  }
  if (!leaving_) on_reading_(outcome.reading);
  if (application_ && outcome.reading.own.empty() && loop_.now() >= join_after_) {
    join_ = application_();
    // The next try waits, whether this one is refused or its membership ends at once.
    if (join_) join_after_ = loop_.now() + join_backoff_.next();
  }
  timer_.start(again_ || join_ ? Duration{} : outcome.reading.session->timeout() / kReadingsPerTimeout);
}

ZooKeeperGroup::Outcome ZooKeeperGroup::try_reading(const std::string& servers, bool leave,
                                                    const std::optional<Applicant>& applicant) {
  if (servers.empty()) return {.error = "ZooKeeper: no server's name has an address"};
  const auto now = std::chrono::steady_clock::now();
  // The client learns of an expiry only by reconnecting, so we keep the time ourselves.
  if (session_ && (leave || session_->ended() || now - heard_ > session_->timeout())) {
    session_.reset();
    own_.clear();
  }
  try {
    if (!session_) {
      session_ = std::make_shared<ZooKeeperSession>(servers, address_.digest, timeout_, on_event_);
      heard_ = now;
    } else if (servers != session_servers_) {
      session_->set_servers(servers);
    }
    session_servers_ = servers;
    Outcome outcome;
    try {
      if (applicant) join(*applicant);
    } catch (const ZooKeeperRefusal& refusal) {
      outcome.refusal = refusal.what();
    }
    outcome.reading = take_reading();
    heard_ = now;
    return outcome;
  } catch (const ZooKeeperError& error) {
    // Our node may have been made though we never heard its name. It goes with the session.
    if (applicant && own_.empty()) session_.reset();
    return {.error = error.what()};
  } catch (const StateError& error) {
    return {.reading = {.fatal = error.what(), .session = session_}};
  }
}

void ZooKeeperGroup::join(const Applicant& applicant) {
  session_->ensure(address_.path, ZooKeeperSession::Access::kPublic);
  // A driver that looks for its master creates the path, open to all.
  session_->close_to_world(address_.path, ZooKeeperSession::Access::kPublic);
  session_->ensure(applicant.private_path, ZooKeeperSession::Access::kPrivate);
  own_ = session_->create_member(address_.path + "/" + std::string(kMemberPrefix), applicant.data);
}

ZooKeeperGroup::Reading ZooKeeperGroup::take_reading() {
  const std::string folder = address_.path == "/" ? "/" : address_.path + "/";
  // The numbers are padded to one width, so the lowest comes first.
  const std::set<std::string> names = session_->children(address_.path, true);
  if (!own_.empty() && !names.contains(own_.substr(folder.size()))) own_.clear();
  // A server that is cut off from its ensemble goes on answering reads for a while.
  if (!own_.empty()) session_->transact(own_, {});

  Reading reading{.has_masters_log = names.contains("log_replicas"), .own = own_, .session = session_};
  for (const std::string& name : names) {
    if (!name.starts_with(kMemberPrefix)) continue;
    if (auto data = session_->get(folder + name)) {
      reading.first = folder + name;
      reading.first_data = std::move(*data);
      break;
    }
  }
  return reading;
}

}  // namespace mpp
