#include "proxy/net/loop.h"

#include <event2/event.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <csignal>
#include <mutex>
#include <stdexcept>
#include <system_error>

#include "proxy/net/resolver.h"
#include "proxy/net/stream.h"

namespace mpp::net {

// Tasks from other threads. With it libevent needs no locks of its own.
class Mailbox {
 public:
  Mailbox() : bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!bell_) throw std::system_error(errno, std::generic_category(), "cannot make an event loop");
  }

  void put(Task task) {
    const std::lock_guard lock(mutex_);
    if (tasks_.empty()) eventfd_write(bell_.get(), 1);
    tasks_.push_back(std::move(task));
  }

  std::vector<Task> take() {
    const std::lock_guard lock(mutex_);
    eventfd_t rings = 0;
    eventfd_read(bell_.get(), &rings);
    return std::exchange(tasks_, {});
  }

  [[nodiscard]] int fd() const { return bell_.get(); }

 private:
  Fd bell_;
  std::mutex mutex_;
  std::vector<Task> tasks_;
};

namespace {

constexpr std::size_t kLoopReadBytes = 256 << 10;

Duration monotonic_now() {
  return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace

void free_event(event* handle) { event_free(handle); }
void free_event_base(event_base* handle) { event_base_free(handle); }

Loop::Loop()
    : base_(event_base_new()),
      wall_offset_(std::chrono::system_clock::now().time_since_epoch() - monotonic_now()),
      read_buffer_(kLoopReadBytes),
      mailbox_(std::make_shared<Mailbox>()),
      resolver_(std::make_unique<Resolver>(*this)) {
  if (!base_) throw std::runtime_error("cannot make an event loop");
  // A handler and not SIG_IGN, which a child process would inherit.
  std::signal(SIGPIPE, [](int) {});
  const auto on_mail = [](int, short, void* self) noexcept {
    auto& loop = *static_cast<Loop*>(self);
    for (Task& task : loop.mailbox_->take()) loop.defer(std::move(task));
  };
  mail_event_.reset(event_new(base_.get(), mailbox_->fd(), EV_READ | EV_PERSIST, on_mail, this));
  if (!mail_event_ || event_add(mail_event_.get(), nullptr) != 0) throw std::bad_alloc();
}

Loop::~Loop() {
  mailbox_->take();
  // What these hold may hand more to the loop as it is destroyed.
  while (!deferred_.empty()) {
    const auto tasks = std::exchange(deferred_, {});
  }
}

void Loop::run() {
  while (!stopped_) turn();
  stopped_ = false;
}

bool Loop::run_until(const std::function<bool()>& done, Duration timeout) {
  Timer limit(*this, [this] { stop(); });
  limit.start(timeout);
  bool reached = done();
  while (!reached && !stopped_) {
    turn();
    reached = done();
  }
  stopped_ = false;
  return reached;
}

void Loop::turn() {
  const bool work_waits = !deferred_.empty() || !unflushed_.empty();
  event_base_loop(base_.get(), EVLOOP_ONCE | (work_waits ? EVLOOP_NONBLOCK : 0));
  running_.swap(deferred_);
  for (const Task& task : running_) task();
  running_.clear();
  flush_streams();
}

void Loop::flush_streams() {
  const std::size_t batch = unflushed_.size();
  for (std::size_t i = 0; i < batch; ++i) {
    if (Stream* stream = unflushed_[i]) {
      stream->flush_slot_.reset();
      stream->flush();
    }
  }
  unflushed_.erase(unflushed_.begin(), unflushed_.begin() + static_cast<std::ptrdiff_t>(batch));
  for (Stream* stream : unflushed_) {
    if (stream != nullptr) *stream->flush_slot_ -= batch;
  }
}

Time Loop::now() const { return Time(wall_offset_ + monotonic_now()); }

void Loop::post(Task task) { mailbox_->put(std::move(task)); }

std::function<void(Task)> Loop::poster() const {
  return [mailbox = mailbox_](Task task) { mailbox->put(std::move(task)); };
}

Watch::Watch(Loop& loop, int fd, short what, Task callback)
    : callback_(std::make_shared<Task>(std::move(callback))) {
  const auto fire = [](int, short, void* self) noexcept {
    const std::shared_ptr<Task> running = static_cast<Watch*>(self)->callback_;
    (*running)();
  };
  event_.reset(event_new(&loop.base(), fd, what, fire, this));
  if (!event_) throw std::bad_alloc();
}

void Watch::add(const Duration* delay) {
  timeval after{};
  if (delay != nullptr) {
    const auto micros = std::chrono::ceil<std::chrono::microseconds>(*delay).count();
    after = {micros / 1'000'000, micros % 1'000'000};
  }
  event_add(event_.get(), delay != nullptr ? &after : nullptr);
}

void Watch::stop() { event_del(event_.get()); }

// libevent's clock is coarse and cached, so it may wake a timer a few milliseconds too soon.
Timer::Timer(Loop& loop, Task on_fire)
    : Watch(loop, -1, 0,
            [this, on_fire = std::move(on_fire)] {
              wakes_ = Time::max();
              if (!pending()) return;
              if (const Time now = loop_.now(); now < due_) return start(due_ - now);
              stop();
              on_fire();
            }),
      loop_(loop) {}

void Timer::start(Duration delay) {
  const Time now = loop_.now();
  delay = std::clamp(delay, Duration::zero(), Time::max() - now);
  due_ = now + delay;
  if (due_ > wakes_) return;
  wakes_ = due_;
  add(&delay);
}

SignalWatch::SignalWatch(Loop& loop, int signal_number, Task on_signal)
    : Watch(loop, signal_number, EV_SIGNAL | EV_PERSIST, std::move(on_signal)) {
  add(nullptr);
}

FdWatch::FdWatch(Loop& loop, int fd, Task on_ready, For what)
    : Watch(loop, fd, static_cast<short>(EV_PERSIST | (what == For::kReading ? EV_READ : EV_WRITE)),
            std::move(on_ready)) {
  start();
}

}  // namespace mpp::net
