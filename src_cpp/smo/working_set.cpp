#include "smo/working_set.hpp"

#include <array>
#include <iterator>

#include "runtime/tuning.hpp"

namespace gramian {
namespace {

// A lower key is a worse violation: the gradient at the rising end, and its negative at the other.
struct Violator {
  double key = kInfinity;
  Index member = 0;

  void offer(double other_key, Index other_member) {
    member = other_key < key ? other_member : member;
    key = std::min(key, other_key);
  }
  friend bool operator<(const Violator& a, const Violator& b) {
    return a.key != b.key ? a.key < b.key : a.member < b.member;
  }
};

struct Violators {
  std::vector<Violator> rising;
  std::vector<Violator> falling;
};

Violators worst_of_each_run(const ActiveSet& active, Range group, Index run_length,
                            ThreadPool& pool) {
  const Index runs = ceil_div(group.size(), run_length);
  Violators violators{std::vector<Violator>(runs), std::vector<Violator>(runs)};
  pool.for_each_piece(runs, 128, 50 * static_cast<double>(group.size()), [&](Range piece) {
    for (Index r = piece.begin; r < piece.end; ++r) {
      const Range run = group.piece(group.begin + r * run_length, run_length);
      Violator rising;
      Violator falling;
      for (Index member = run.begin; member < run.end; ++member) {
        rising.offer(active.rising_gradient(member), member);
        falling.offer(-active.falling_gradient(member), member);
      }
      violators.rising[r] = rising;
      violators.falling[r] = falling;
    }
  });
  return violators;
}

// Leaves the worst `count` violators, in order, and returns the worst one's key.
double keep_worst(std::vector<Violator>& violators, Index count) {
  std::erase_if(violators, [](const Violator& violator) { return violator.key == kInfinity; });
  if (std::ssize(violators) > count) {
    std::nth_element(violators.begin(), violators.begin() + count, violators.end());
    violators.resize(count);
  }
  std::sort(violators.begin(), violators.end());
  return violators.empty() ? kInfinity : violators.front().key;
}

}  // namespace

WorkingSet select_working_set(const ActiveSet& active, Indices previous, Index size,
                              ThreadPool& pool) {
  WorkingSet chosen;
  std::vector<std::vector<Violator>> queues;
  const bool is_whole = active.size() <= size;
  const Index run_length =
      is_whole ? size : std::max<Index>(active.size() / (tuning::kRunsPerPlace * size), 1);
  for (int g = 0; g < kMaxGroups; ++g) {
    auto [rising, falling] = worst_of_each_run(active, active.group(g), run_length, pool);
    std::array ends{std::move(rising), std::move(falling)};
    std::array<double, 2> worst{};
    pool.for_each(2, tuning::kSortedViolatorCost * static_cast<double>(2 * ends[0].size()),
                  [&](Index end) { worst[end] = keep_worst(ends[end], size / 2); });
    chosen.extremes[g] = {worst[0], -worst[1]};
    std::ranges::move(ends, std::back_inserter(queues));
  }
  if (is_whole) {
    chosen.members = indices_of({0, active.size()});
    return chosen;
  }

  std::vector<bool> is_taken(active.size());
  std::vector<Index> carried;
  for (const Index member : previous) {
    if (std::ssize(carried) < size / 2 && active.variable(member).is_free()) {
      carried.push_back(member);
      is_taken[member] = true;
    }
  }
  const Index places = size - std::ssize(carried);
  for (Index depth = 0; depth < size / 2; ++depth) {
    for (const auto& queue : queues) {
      if (depth < std::ssize(queue) && std::ssize(chosen.members) < places &&
          !is_taken[queue[depth].member]) {
        chosen.members.push_back(queue[depth].member);
        is_taken[queue[depth].member] = true;
      }
    }
  }
  chosen.members.insert(chosen.members.end(), carried.begin(), carried.end());
  return chosen;
}

}  // namespace gramian
