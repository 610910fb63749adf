#include "runtime/thread_pool.hpp"

#include "../check.hpp"

namespace gramian::test {
namespace {

constexpr double kWorthSharing = 1e9;

bool throws_range_error(const std::function<void()>& call) {
  try {
    call();
  } catch (const std::range_error&) {
    return true;
  }
  return false;
}

}  // namespace

void pool_runs_each_task_once() {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (Index count = 0; count < 200; ++count) {
      std::vector<int> runs(3 * count);
      pool.for_each(count, kWorthSharing, [&](Index outer) {
        pool.for_each(3, kWorthSharing, [&](Index inner) { ++runs[3 * outer + inner]; });
      });
      check(std::ranges::count(runs, 1) == 3 * count, "each task runs once, nested ones too");
    }
  }
}

void pool_lists_the_indices_that_pass_in_order() {
  ThreadPool pool(3);
  for (const Index count : {0, 1, 2048, 2049, 30000}) {
    const auto passes = [](Index i) { return i % 3 == 0 || i % 2048 == 2047; };
    std::vector<Index> expected = indices_of({0, count});
    std::erase_if(expected, std::not_fn(passes));
    check(pool.indices_where(count, passes) == expected, "those that pass are listed");
  }
}

void pool_forwards_an_exception_and_stays_usable() {
  ThreadPool pool(3);
  for (Index failing = 0; failing < 50; ++failing) {
    const auto task = [failing](Index i) {
      if (i == failing) {
        throw std::range_error("from a task");
      }
    };
    check(throws_range_error([&] { pool.for_each(50, kWorthSharing, task); }),
          "a task's exception reaches the caller");
    std::atomic<Index> runs = 0;
    pool.for_each(50, kWorthSharing, [&](Index) { ++runs; });
    check(runs == 50, "the pool works after an exception");
  }
}

// Only a worker is busy, so the caller has to poll while it waits.
void pool_is_cancelled_by_its_poll() {
  const auto caller = std::this_thread::get_id();
  std::atomic<bool> worker_started = false;
  ThreadPool pool(2, [] { throw std::range_error("from the poll"); });
  const auto task = [&](Index) {
    const bool is_worker = std::this_thread::get_id() != caller;
    if (is_worker) {
      worker_started = true;
    }
    while (is_worker || !worker_started) {
      pool.checkpoint();
    }
  };
  check(throws_range_error([&] { pool.for_each(2, kWorthSharing, task); }),
        "the poll's exception stops an endless task");
}

// The caller may recover from the worker's exception, and Ctrl-C would then be lost.
void pool_prefers_its_poll_to_a_worker_that_failed_first() {
  std::atomic<int> started = 0;
  std::atomic<bool> is_polling = false;
  std::atomic<bool> is_cancelled = false;
  ThreadPool pool(3, [&] {
    if (started == 3) {
      is_polling = true;
      while (!is_cancelled) {
        std::this_thread::yield();
      }
      throw std::range_error("from the poll");
    }
  });
  const auto caller = std::this_thread::get_id();
  std::atomic<bool> has_failing_worker = false;
  const auto task = [&](Index) {
    ++started;
    if (std::this_thread::get_id() != caller && !has_failing_worker.exchange(true)) {
      while (!is_polling) {
        std::this_thread::yield();
      }
      throw std::domain_error("from a worker");
    }
    try {
      while (true) {
        pool.checkpoint();
      }
    } catch (...) {
      is_cancelled = true;
      throw;
    }
  };
  check(throws_range_error([&] { pool.for_each(3, kWorthSharing, task); }),
        "the poll's exception reaches the caller");
}

}  // namespace gramian::test
