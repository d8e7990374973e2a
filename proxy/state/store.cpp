#include "proxy/state/store.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include "proxy/net/loop.h"

namespace mpp {
namespace {

constexpr auto kWriteHangTime = std::chrono::seconds(5);

}  // namespace

Store::Store(net::Loop& loop, std::optional<StateLog> log, std::function<void()> on_write_error)
    : log_(std::move(log)),
      on_error_(std::move(on_write_error)),
      start_(loop, [this] { write(); }),
      hang_(loop, [this] { on_hang(); }),
      answer_(loop, [this] { answer(); }) {
  if (!log_) return;
  entries_ = log_->entries();
  worker_.emplace(loop);
}

Store::~Store() {
  worker_.reset();
  const auto error = flushed() ? std::nullopt : commit(std::move(gathered_));
  if (!error) return;
  spdlog::error("the last changes are not written: {}", *error);
  log_.reset();
  if (rescue_) rescue_(entries_);
}

Archived Store::under(std::string_view prefix) const {
  Archived found;
  for (auto entry = entries_.lower_bound(prefix); entry != entries_.end() && entry->first.starts_with(prefix);
       ++entry) {
    found.emplace(entry->first.substr(prefix.size()), entry->second);
  }
  return found;
}

void Store::put(std::string key, std::string value) {
  const auto [entry, added] = entries_.try_emplace(std::move(key));
  if (!added && entry->second == value) return;
  entry->second = value;
  change(entry->first, std::move(value));
}

void Store::erase(const std::string& key) {
  // `key` may be the entry's own, so the entry lives until the change is noted.
  if (const auto entry = entries_.extract(key)) change(entry.key(), std::nullopt);
}

void Store::flush(std::function<void(bool)> done) {
  waiting_.push_back({changes_, std::move(done)});
  if (flushed() || failing_) answer_soon();
}

// Changes gather while a batch is being written, and make the next one.
void Store::change(const std::string& key, std::optional<std::string> value) {
  if (!log_) return;
  gathered_.insert_or_assign(key, std::move(value));
  ++changes_;
  if (!writing_ && !start_.pending()) start_.start({});
}

std::optional<std::string> Store::commit(Changes changes) {
  try {
    log_->commit(std::move(changes));
    return std::nullopt;
  } catch (const StateError& error) {
    return error.what();
  }
}

void Store::write() {
  writing_ = true;
  hang_.start(kWriteHangTime);
  worker_->run(
      [this, batch = std::exchange(gathered_, {})]() mutable { return commit(std::move(batch)); },
      [this, changes = changes_](const std::optional<std::string>& error) { written(changes, error); });
}

void Store::written(std::uint64_t changes, const std::optional<std::string>& error) {
  writing_ = false;
  hang_.stop();
  if (error) {
    fail(*error);
    start_.start(backoff_.next());
    return;
  }
  if (std::exchange(failing_, false)) spdlog::info("the state is being written again");
  backoff_.reset();
  durable_ = changes;
  answer_soon();
  if (!flushed()) write();
}

// Counted for as long as it lasts, so that an alert on the count does not end before the hang does.
void Store::on_hang() {
  hang_.start(kWriteHangTime);
  fail("a write of the state has hung for five seconds");
}

void Store::fail(const std::string& error) {
  if (!std::exchange(failing_, true)) spdlog::error("{}; serving goes on, and the write is retried", error);
  if (on_error_) on_error_();
  answer_soon();
}

void Store::answer_soon() {
  if (!answer_.pending()) answer_.start({});
}

void Store::answer() {
  const std::weak_ptr<bool> alive = alive_;
  // A flush that a callback asks for waits for the next turn.
  for (std::size_t count = waiting_.size(); count > 0; --count) {
    const bool durable = waiting_.front().changes <= durable_;
    if (!durable && !failing_) return;
    const auto done = std::move(waiting_.front().done);
    waiting_.pop_front();
    done(durable);
    if (alive.expired()) return;
  }
}

}  // namespace mpp
