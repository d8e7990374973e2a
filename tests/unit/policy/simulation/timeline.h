#pragma once

// The clock, the dice and the network of a simulation. Nothing else is a source of time or chance.

#include <cstdint>
#include <deque>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "policy/time.h"

namespace mpp::simulation {

using namespace std::chrono_literals;
using Step = std::function<void()>;

struct BrokenPromise : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Timeline {
 public:
  Timeline(std::uint64_t seed, bool tracing) : dice_(seed), tracing_(tracing) {}

  // The standard's distributions differ between libraries, and a seed must replay everywhere. For the same
  // reason no two arguments of one call may both throw dice: compilers evaluate them in different orders.
  int below(int bound) { return static_cast<int>(dice_() % static_cast<std::uint64_t>(bound)); }
  bool one_in(int odds) { return below(odds) == 0; }
  Duration between(std::chrono::milliseconds least, std::chrono::milliseconds most) {
    return least + 1ms * below(static_cast<int>((most - least).count()) + 1);
  }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

  [[nodiscard]] Time now() const { return now_; }
  void after(Duration delay, Step step) {
    steps_.emplace(now_ + std::max(delay, Duration()), std::move(step));
  }
  // The step is dropped if `owner` has gone by then.
  void after(Duration delay, const std::shared_ptr<void>& owner, Step step) {
    after(delay, [alive = std::weak_ptr(owner), run = std::move(step)] {
      if (!alive.expired()) run();
    });
  }
  // In the middle of whatever is going on: after so many more messages have arrived anywhere.
  void after_messages(int count, Step step) { ambushes_.emplace(messages_ + count, std::move(step)); }
  void cancel_ambushes() { ambushes_.clear(); }
  void note_message() {
    ++messages_;
    for (; !ambushes_.empty() && ambushes_.begin()->first <= messages_; ambushes_.erase(ambushes_.begin()))
      after(Duration(), std::move(ambushes_.begin()->second));
  }

  void run_for(Duration time) {
    const Time end = now_ + time;
    for (int at_once = 0; !steps_.empty() && steps_.begin()->first <= end;) {
      auto next = steps_.extract(steps_.begin());
      at_once = std::exchange(now_, next.key()) == next.key() ? at_once + 1 : 0;
      if (at_once > 10'000) throw BrokenPromise("the proxy spins while no time passes");
      next.mapped()();
    }
    now_ = end;
  }

  // `describe` gives a line for the trace, and is called only if that is printed.
  template <typename Describe>
  void trace(const Describe& describe) const {
    if (!tracing_) return;
    std::cout << std::fixed << std::setprecision(3) << std::setw(8) << to_seconds(now_ - kStart) << ' '
              << describe() << '\n';
  }

  void at_end(Step step) { at_end_.push_back(std::move(step)); }
  ~Timeline() {
    for (const Step& step : at_end_) step();
  }

 private:
  std::vector<Step> at_end_;
  static constexpr Time kStart{500'000h};

  std::mt19937_64 dice_;
  bool tracing_;
  Time now_ = kStart;
  std::multimap<Time, Step> steps_;  // those of one time stay in their order
  std::multimap<std::int64_t, Step> ambushes_;
  std::int64_t messages_ = 0;
};

// One direction of a connection: messages arrive in order, each after some milliseconds. Those under way
// still arrive when it is destroyed.
class Wire {
 public:
  explicit Wire(Timeline& timeline, std::chrono::milliseconds slowest = 8ms)
      : timeline_(timeline), slowest_(slowest) {
    // A message that never arrives may own the wire.
    timeline.at_end([weak = std::weak_ptr(queue_)] {
      if (const auto queue = weak.lock()) queue->messages.clear();
    });
  }

  void send(Step arrive) {
    const Duration delay = timeline_.between(0ms, slowest_);
    queue_->messages.emplace_back(timeline_.now() + delay, std::move(arrive));
    pump_after(delay);
  }
  // Nothing arrives while it is held.
  void hold(bool held) {
    if (std::exchange(queue_->held, held) && !held) pump_after({});
  }

 private:
  struct Queue {
    std::deque<std::pair<Time, Step>> messages;
    bool held = false;
  };

  void pump_after(Duration delay) {
    timeline_.after(delay, [&timeline = timeline_, queue = queue_] { pump(timeline, queue); });
  }
  // One message at a time, so that a fault can come between any two.
  static void pump(Timeline& timeline, const std::shared_ptr<Queue>& queue) {
    const auto is_due = [&] {
      return !queue->held && !queue->messages.empty() && queue->messages.front().first <= timeline.now();
    };
    if (!is_due()) return;
    const Step arrive = std::move(queue->messages.front().second);
    queue->messages.pop_front();
    arrive();
    timeline.note_message();
    if (is_due()) timeline.after({}, [&timeline, queue] { pump(timeline, queue); });
  }

  Timeline& timeline_;
  std::chrono::milliseconds slowest_;
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
};

}  // namespace mpp::simulation
