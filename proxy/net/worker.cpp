#include "proxy/net/worker.h"

namespace mpp::net {

Worker::Worker(Loop& loop) : loop_(loop), thread_([this] { work(); }) {}

Worker::~Worker() {
  enqueue(nullptr);
  thread_.join();
  *alive_ = false;
}

void Worker::enqueue(std::function<Task()> job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  wake_.notify_one();
}

std::shared_ptr<void> Worker::dispose_later(std::shared_ptr<void> object) {
  void* const address = object.get();
  // By way of the loop, since only there is it safe to ask whether this worker is still alive.
  return {address, [this, post = loop_.poster(), alive = alive_, object = std::move(object)](void*) mutable {
            post([this, alive, object = std::move(object)]() mutable {
              if (*alive) run([object = std::move(object)]() mutable { object.reset(); }, [] {});
            });
          }};
}

void Worker::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return !jobs_.empty(); });
    std::function<Task()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    if (!job) return;
    Task done = job();
    // The job goes along, so that what it captured is destroyed on the loop.
    loop_.post([alive = alive_, done = std::move(done), spent = std::move(job)] {
      if (*alive) done();
    });
  }
}

}  // namespace mpp::net
