#pragma once

// The event loop, and the three things that wake it: Timer, SignalWatch and FdWatch.
//
// These rules hold for all of proxy/net and proxy/http, except where a class says otherwise:
//  - Everything is used on the loop's thread, and is destroyed before the loop.
//  - A callback never runs inside the call that asked for it, and never after its object is destroyed.
//  - An object may be destroyed at any time, also inside its own callback.
//  - Callbacks do not throw. Only set-up (binding, loading certificates) throws, as std::runtime_error.

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "policy/time.h"
#include "proxy/net/handle.h"

struct event;
struct event_base;

namespace mpp::net {

using Task = std::function<void()>;

class Mailbox;
class Resolver;
class Stream;

void free_event(event* handle);
void free_event_base(event_base* handle);

class Loop {
 public:
  Loop();  // also makes SIGPIPE harmless
  Loop(Loop&&) = delete;
  ~Loop();

  // Until stop(). A turn is: wait, run callbacks, run deferred tasks, write to each socket once.
  void run();
  // Until `done` holds after a turn (true), or stop() or the time-out (false).
  bool run_until(const std::function<bool()>& done, Duration timeout);
  // The current turn is completed first.
  void stop() { stopped_ = true; }

  // The wall clock as it stood at the start, advanced by the monotonic one: it never jumps.
  [[nodiscard]] Time now() const;

  // Runs `task` after this turn's callbacks. What a deferred task defers waits for the next turn, so
  // long work that is cut into slices lets I/O through.
  void defer(Task task) { deferred_.push_back(std::move(task)); }
  // Destroys `object` once the current callbacks have returned.
  template <typename T>
  void retire(std::unique_ptr<T> object) {
    defer([kept = std::shared_ptr<T>(std::move(object))] {});
  }
  // Like defer, from any thread.
  void post(Task task);
  // The same, for a thread that may outlive the loop.
  [[nodiscard]] std::function<void(Task)> poster() const;

  [[nodiscard]] Resolver& resolver() { return *resolver_; }
  [[nodiscard]] event_base& base() { return *base_; }

 private:
  friend class Stream;

  void turn();
  void flush_streams();

  Handle<event_base, free_event_base> base_;
  Duration wall_offset_;
  bool stopped_ = false;
  std::vector<Task> deferred_;
  std::vector<Task> running_;
  std::vector<Stream*> unflushed_;  // null where a stream has gone
  std::vector<char> read_buffer_;   // shared by all streams
  std::shared_ptr<Mailbox> mailbox_;
  Handle<event, free_event> mail_event_;
  std::unique_ptr<Resolver> resolver_;
};

// A libevent event with its callback.
class Watch {
 public:
  Watch(Watch&&) = delete;

  void stop();

 protected:
  Watch(Loop& loop, int fd, short what, Task callback);
  ~Watch() = default;

  void add(const Duration* delay);

 private:
  std::shared_ptr<Task> callback_;  // shared with a running call, which may destroy this
  Handle<event, free_event> event_;
};

// Stopping it or moving it later makes no system call, so it also suits a limit that is set for every
// message.
class Timer : private Watch {
 public:
  Timer(Loop& loop, Task on_fire);

  // Fires once, and by Loop::now() never early. Replaces an earlier start.
  void start(Duration delay);
  void stop() { due_ = Time::max(); }
  [[nodiscard]] bool pending() const { return due_ != Time::max(); }

 private:
  Loop& loop_;
  Time due_ = Time::max();
  Time wakes_ = Time::max();  // when libevent calls back, which may be before `due_`
};

// Calls back on the loop each time the signal arrives, for as long as it lives.
class SignalWatch : public Watch {
 public:
  SignalWatch(Loop& loop, int signal_number, Task on_signal);
};

// Calls back in every turn in which `fd` is ready. It starts at once, and does not own `fd`.
class FdWatch : public Watch {
 public:
  enum class For { kReading, kWriting };

  FdWatch(Loop& loop, int fd, Task on_ready, For what = For::kReading);

  void start() { add(nullptr); }
};

}  // namespace mpp::net
