#include "proxy/zookeeper/group.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace mpp {
namespace {

constexpr std::string_view kMemberPrefix = "json.info_";

}  // namespace

ZooKeeperGroup::ZooKeeperGroup(net::Loop& loop, config::ZooKeeperAddress address,
                               std::chrono::milliseconds timeout, Application application,
                               std::function<void(const Roll&)> on_roll)
    : loop_(loop),
      address_(std::move(address)),
      timeout_(timeout),
      application_(std::move(application)),
      on_roll_(std::move(on_roll)),
      wake_(std::make_shared<net::Task>([this] { read_soon(); })),
      on_event_([post = loop.poster(), weak = std::weak_ptr(wake_)] {
        post([weak] {
          if (const auto wake = weak.lock()) (*wake)();
        });
      }),
      backoff_(std::chrono::milliseconds(100), std::chrono::seconds(1)),
      timer_(loop, [this] { read(); }),
      worker_(loop) {
  read_soon();
}

void ZooKeeperGroup::read_soon() {
  again_ = true;
  if (!reading_ && !failing_) timer_.start({});
}

void ZooKeeperGroup::leave() {
  leaving_ = true;
  read_soon();
}

void ZooKeeperGroup::read() {
  reading_ = true;
  again_ = false;
  worker_.run([this, leave = std::exchange(leaving_, false),
               join = std::exchange(join_, std::nullopt)] { return try_reading(leave, join); },
              [this, asked = loop_.now()](Outcome outcome) {
                outcome.roll.asked = asked;
                on_outcome(outcome);
              });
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
  if (!leaving_) on_roll_(outcome.roll);
  if (application_ && outcome.roll.own.empty()) join_ = application_();
  timer_.start(again_ || join_ ? Duration{} : outcome.roll.session->timeout() / 4);
}

ZooKeeperGroup::Outcome ZooKeeperGroup::try_reading(bool leave, const std::optional<std::string>& join) {
  const auto now = std::chrono::steady_clock::now();
  // The client learns of an expiry only by reconnecting, so we keep the time ourselves.
  if (session_ && (leave || session_->ended() || now - heard_ > session_->timeout())) {
    session_.reset();
    own_.clear();
  }
  try {
    if (!session_) {
      session_ = std::make_shared<ZooKeeperSession>(address_, timeout_, on_event_);
      heard_ = now;
    }
    Roll roll = take_roll(join);
    heard_ = now;
    return {.roll = std::move(roll)};
  } catch (const ZooKeeperError& error) {
    // Our node may have been made though we never heard its name. It goes with the session.
    if (join && own_.empty()) session_.reset();
    return {.error = error.what()};
  }
}

ZooKeeperGroup::Roll ZooKeeperGroup::take_roll(const std::optional<std::string>& join) {
  const std::string folder = address_.path == "/" ? "/" : address_.path + "/";
  if (join) {
    session_->ensure(address_.path, ZooKeeperSession::Access::kPublic);
    own_ = session_->create_member(folder + std::string(kMemberPrefix), *join);
  }
  std::vector<std::string> names = session_->children(address_.path, true);
  // The numbers are padded to one width.
  std::sort(names.begin(), names.end());
  if (!own_.empty() && !std::binary_search(names.begin(), names.end(), own_.substr(folder.size())))
    own_.clear();
  // A server that is cut off from its ensemble goes on answering reads for a while.
  if (!own_.empty()) session_->transact(own_, {});

  Roll roll{.has_masters_log = std::binary_search(names.begin(), names.end(), "log_replicas"),
            .own = own_,
            .session = session_};
  for (const std::string& name : names) {
    if (!name.starts_with(kMemberPrefix)) continue;
    if (auto data = session_->get(folder + name)) {
      roll.first = folder + name;
      roll.first_data = std::move(*data);
      break;
    }
  }
  return roll;
}

}  // namespace mpp
