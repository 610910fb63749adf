// A small pool of threads, in which the caller works too.
//
// A pool lives for one call into the library and starts its threads on first need. No thread
// outlives the call, so concurrent calls share nothing and a fork between calls is harmless.
//
// Results don't depend on the number of threads provided that each task writes its own outputs,
// and that the cut into tasks depends on the problem alone.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "runtime/index.hpp"

namespace gramian {

// glibc allocates a library's thread-local storage on first use, the exception state included, and
// aborts if memory has run out. So a thread calls this before its work.
void claim_thread_storage();

class ThreadPool {
 public:
  // `poll` runs on the constructing thread about every 100 ms, and cancels the work by throwing.
  explicit ThreadPool(int threads, std::function<void()> poll = {});
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return threads_; }

  // Runs task(0), ..., task(count - 1), and rethrows an exception once all have stopped: the
  // calling thread's if it has one, and otherwise the first.
  // `operations` estimates the multiply-adds in all: a job too small to share, like one started
  // from inside a task, runs on the calling thread.
  void for_each(Index count, double operations, const std::function<void(Index)>& task);

  // The same, over the pieces of at most `length` indices that cover 0, ..., count - 1.
  void for_each_piece(Index count, Index length, double operations,
                      const std::function<void(Range)>& task);

  // The same, for items that take a few memory accesses each.
  void scan(Index count, const std::function<void(Range)>& task);

  // Those of 0, ..., count - 1 that pass a cheap test, in order.
  template <class Test>
  std::vector<Index> indices_where(Index count, Test passes);

  // The share of the pool's life so far that was spent outside jobs large enough to share.
  double serial_share() const;

  // Throws if the work has been cancelled. A task that may last over 100 ms calls it as it goes.
  void checkpoint();

 private:
  static constexpr Index kItemsPerTask = 2048;
  using Clock = std::chrono::steady_clock;

  void start_workers(Index count);
  void share(Index count, const std::function<void(Index)>& task);
  void serve();
  void take_tasks();
  void wait_for_workers();
  void run_guarded(const std::function<void()>& work);

  int threads_;
  std::function<void()> poll_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point start_ = Clock::now();
  Clock::duration time_in_jobs_{};
  Clock::time_point next_poll_;
  std::vector<std::thread> workers_;
  std::shared_mutex starting_;
  std::atomic<Index> workers_ready_{0};

  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable worker_left_;
  const std::function<void(Index)>* task_ = nullptr;
  Index task_count_ = 0;
  bool admitting_ = false;
  bool closing_ = false;
  std::exception_ptr failure_;

  std::atomic<std::uint64_t> job_number_{0};
  std::atomic<Index> next_task_{0};
  std::atomic<int> workers_inside_{0};
  std::atomic<bool> sharing_{false};
  std::atomic<bool> cancelled_{false};
};

template <class Test>
std::vector<Index> ThreadPool::indices_where(Index count, Test passes) {
  std::vector<std::vector<Index>> pieces(ceil_div(count, kItemsPerTask));
  scan(count, [&](Range piece) {
    std::vector<Index> found(piece.size());
    Index passed = 0;
    for (Index i = piece.begin; i < piece.end; ++i) {
      found[passed] = i;
      passed += passes(i) ? 1 : 0;  // without a branch to mispredict
    }
    pieces[piece.begin / kItemsPerTask].assign(found.begin(), found.begin() + passed);
  });
  std::vector<Index> indices;
  for (const std::vector<Index>& piece : pieces) {
    indices.insert(indices.end(), piece.begin(), piece.end());
  }
  return indices;
}

}  // namespace gramian
