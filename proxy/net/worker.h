#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <type_traits>
#include <utility>

#include "proxy/net/loop.h"

namespace mpp::net {

// One thread for jobs that block, such as writing a file. Jobs run in order, and must not throw.
class Worker {
 public:
  explicit Worker(Loop& loop);
  // Waits for every queued job. Completions that have not run yet are dropped.
  ~Worker();

  // Runs `job` on the thread, then `done` on the loop, with the job's result if it has one.
  template <typename Job, typename Done>
  void run(Job job, Done done) {
    enqueue([job = std::move(job), done = std::move(done)]() mutable -> Task {
      if constexpr (std::is_void_v<decltype(job())>) {
        job();
        return std::move(done);
      } else {
        return [done = std::move(done), result = std::make_shared<decltype(job())>(job())]() mutable {
          done(std::move(*result));
        };
      }
    });
  }

  // For an object that is slow to destroy: whoever lets go of it last leaves that to the thread.
  // A job may call this too.
  [[nodiscard]] std::shared_ptr<void> dispose_later(std::shared_ptr<void> object);

 private:
  void enqueue(std::function<Task()> job);
  void work();

  Loop& loop_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<Task()>> jobs_;
  std::thread thread_;
};

}  // namespace mpp::net
