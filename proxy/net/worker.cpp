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
