#include "runtime/thread_pool.hpp"

#include <utility>

#include "runtime/buffer.hpp"

namespace gramian {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

constexpr milliseconds kPollInterval{100};
constexpr double kOperationsWorthSharing = 1e6;
constexpr std::size_t kRoomPerWorker = std::size_t{256} << 10U;

// Unwinds the other tasks after one has failed. It never leaves the pool.
struct Cancelled : std::exception {};

// The solver posts a job every millisecond or so, and a sleeping thread is slow to wake.
template <class Condition>
void spin_briefly_until(Condition is_met) {
  const auto limit = std::chrono::steady_clock::now() + microseconds(1000);
  while (!is_met() && std::chrono::steady_clock::now() < limit) {
    std::this_thread::yield();
  }
}

}  // namespace

void claim_thread_storage() {
  thread_local volatile int in_this_library = 0;
  in_this_library = in_this_library + std::uncaught_exceptions();
}

ThreadPool::ThreadPool(int threads, std::function<void()> poll)
    : threads_(threads), poll_(std::move(poll)), next_poll_(Clock::now() + kPollInterval) {}

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    ++job_number_;
  }
  job_posted_.notify_all();
  for (std::thread& worker : workers_) {
    worker.join();
  }
}

void ThreadPool::for_each(Index count, double operations, const std::function<void(Index)>& task) {
  if (count > 1 && operations >= kOperationsWorthSharing && !sharing_) {
    const Clock::time_point start = Clock::now();
    share(count, task);
    time_in_jobs_ += Clock::now() - start;
    return;
  }
  for (Index i = 0; i < count; ++i) {
    checkpoint();
    task(i);
  }
}

void ThreadPool::for_each_piece(Index count, Index length, double operations,
                                const std::function<void(Range)>& task) {
  for_each(ceil_div(count, length), operations,
           [&](Index i) { task(Range{0, count}.piece(i * length, length)); });
}

void ThreadPool::scan(Index count, const std::function<void(Range)>& task) {
  for_each_piece(count, kItemsPerTask, 50 * static_cast<double>(count), task);
}

double ThreadPool::serial_share() const {
  return 1 - std::chrono::duration<double>(time_in_jobs_) / (Clock::now() - start_);
}

void ThreadPool::checkpoint() {
  if (cancelled_) {
    throw Cancelled();
  }
  if (poll_ && std::this_thread::get_id() == owner_ && Clock::now() >= next_poll_) {
    poll_();
    next_poll_ = Clock::now() + kPollInterval;
  }
}

// Room is kept for the workers' thread-local storage, and nothing else is allocated until they have
// claimed it.
void ThreadPool::start_workers(Index count) {
  {
    const std::scoped_lock lock(starting_);
    const auto room = hold_address_space(count * kRoomPerWorker);
    for (Index i = 0; i < count; ++i) {
      workers_.emplace_back([this] { serve(); });
    }
  }
  while (workers_ready_ < std::ssize(workers_)) {
    std::this_thread::yield();
  }
}

void ThreadPool::share(Index count, const std::function<void(Index)>& task) {
  if (const Index lacking = std::min<Index>(threads_, count) - 1 - std::ssize(workers_);
      lacking > 0) {
    start_workers(lacking);
  }
  sharing_ = true;
  {
    const std::scoped_lock lock(mutex_);
    task_ = &task;
    task_count_ = count;
    next_task_ = 0;
    admitting_ = true;
    ++job_number_;
  }
  job_posted_.notify_all();
  take_tasks();
  wait_for_workers();
  sharing_ = false;
  if (cancelled_.exchange(false)) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void ThreadPool::serve() {
  {
    const std::shared_lock lock(starting_);
    claim_thread_storage();
    ++workers_ready_;
  }
  std::uint64_t last_job = 0;
  const auto has_news = [&] { return job_number_ != last_job; };
  while (true) {
    spin_briefly_until(has_news);
    std::unique_lock lock(mutex_);
    job_posted_.wait(lock, has_news);
    last_job = job_number_;
    if (closing_) {
      return;
    }
    if (admitting_) {
      ++workers_inside_;
      lock.unlock();
      take_tasks();
      lock.lock();
      --workers_inside_;
      worker_left_.notify_one();
    }
  }
}

void ThreadPool::take_tasks() {
  run_guarded([this] {
    for (Index i = next_task_++; i < task_count_; i = next_task_++) {
      checkpoint();
      (*task_)(i);
    }
  });
}

void ThreadPool::wait_for_workers() {
  const auto all_left = [this] { return workers_inside_ == 0; };
  spin_briefly_until(all_left);
  std::unique_lock lock(mutex_);
  admitting_ = false;
  while (!worker_left_.wait_for(lock, kPollInterval, all_left)) {
    lock.unlock();
    run_guarded([this] { checkpoint(); });
    lock.lock();
  }
}

void ThreadPool::run_guarded(const std::function<void()>& work) {
  try {
    work();
  } catch (const Cancelled&) {
    return;
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    // The owner's exception may be Ctrl-C, and a worker's one that the caller recovers from.
    if (!cancelled_.exchange(true) || std::this_thread::get_id() == owner_) {
      failure_ = std::current_exception();
    }
  }
}

}  // namespace gramian
