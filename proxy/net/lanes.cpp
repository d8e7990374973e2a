#include "proxy/net/lanes.h"

#include <utility>

#include "proxy/net/contain.h"

namespace mpp::net {
namespace {

// NOLINTNEXTLINE(performance-unnecessary-value-param): a coroutine must own its arguments
Job as_job(Task task) { co_return task(); }

}  // namespace

void Lanes::add(const std::string& lane, std::size_t bytes, Task off_loop, Job on_loop) {
  constexpr std::size_t kBytesOfWaiting = 512;
  bytes += kBytesOfWaiting;
  Lane& own = lanes_[lane];
  own.pieces.push_back({bytes, std::move(off_loop), std::move(on_loop)});
  own.bytes += bytes;
  bytes_ += bytes;
  if (own.pieces.size() == 1) start(lane);
}

void Lanes::after(const std::string& lane, Task task) {
  lanes_.contains(lane) ? add(lane, 0, nullptr, as_job(std::move(task))) : task();
}

Lanes::Load Lanes::load(std::string_view lane) const {
  const Lane* own = find_in(lanes_, lane);
  return own ? Load{own->pieces.size(), own->bytes} : Load();
}

void Lanes::start(const std::string& lane) {
  if (Task off_loop = std::exchange(lanes_.at(lane).pieces.front().off_loop, nullptr))
    return worker().run(std::move(off_loop), [this, lane] { start(lane); });
  ready_.push_back(lane);
  if (!runner_.busy()) runner_.start(take_turns(), [] {});
}

Job Lanes::take_turns() {
  for (; !ready_.empty(); ready_.pop_front()) {
    const std::string name = ready_.front();
    Job job = std::move(lanes_.at(name).pieces.front().on_loop);
    for (bool goes_on = true; goes_on;) {
      if (!contain([&] { goes_on = job.step(); })) break;
      co_yield Job::kPause;
    }
    Lane& lane = lanes_.at(name);
    lane.bytes -= lane.pieces.front().bytes;
    bytes_ -= lane.pieces.front().bytes;
    lane.pieces.pop_front();
    lane.pieces.empty() ? void(lanes_.erase(name)) : start(name);
  }
}

}  // namespace mpp::net
