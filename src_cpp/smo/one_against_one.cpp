#include "smo/one_against_one.hpp"

#include <cmath>
#include <mutex>

#include "gram/pair_decisions.hpp"
#include "gram/stored_copy.hpp"
#include "gram/supplied_gram.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

class PairSolver {
 public:
  PairSolver(const TrainingSet& set, const Classification& task, std::span<double> coefficients,
             ThreadPool& pool, Progress& progress)
      : set_(set),
        task_(task),
        coefficients_(coefficients),
        pool_(pool),
        progress_(progress),
        members_(task.classes) {
    for (Index point = 0; point < std::ssize(task.labels); ++point) {
      if (task.upper[point] > 0) {
        members_[task.labels[point]].push_back(point);
      }
    }
    solutions_.summaries.resize(task.classes * (task.classes - 1) / 2);
  }

  // Small problems run side by side, and large ones in turn on all threads. Side by side, each can
  // cache its whole matrix within its share of the cap, so the schedule doesn't change the result.
  PairSolutions run(const Settings& settings) {
    const double share = static_cast<double>(settings.savings.cache_bytes) / pool_.threads();
    std::vector<ClassPair> small;
    double entries = 0;
    Index number = 0;
    for (Index a = 0; a < task_.classes; ++a) {
      for (Index b = a + 1; b < task_.classes; ++b, ++number) {
        const Index size = std::ssize(members_[a]) + std::ssize(members_[b]);
        const auto matrix = static_cast<double>(size * round_up(size, kPanel));
        if (matrix * sizeof(double) <= share) {
          small.push_back({number, a, b});
          entries += matrix;
        } else {
          solve_pair({number, a, b}, settings);
        }
      }
    }
    pool_.for_each(std::ssize(small), set_.gram.operations(entries),
                   [&](Index i) { solve_pair(small[i], settings); });
    return std::move(solutions_);
  }

 private:
  Index position(ClassPair pair, Index point) const {
    const Index row = task_.labels[point] == pair.first ? pair.second - 1 : pair.first;
    return row * std::ssize(task_.labels) + point;
  }

  Programme formulate(ClassPair pair, Indices points) const {
    Programme programme;
    programme.variables.reserve(points.size());
    for (const Index point : points) {
      const bool is_positive = task_.labels[point] == pair.first;
      programme.variables.push_back({
          .point = point,
          .linear = is_positive ? -1.0 : 1.0,
          .low = is_positive ? 0 : -task_.upper[point],
          .high = is_positive ? task_.upper[point] : 0,
          .value = task_.start.empty() ? 0 : task_.start[position(pair, point)],
      });
    }
    if (task_.nu) {
      for (Variable& variable : programme.variables) {
        variable.group = variable.linear < 0 ? 0 : 1;
        variable.linear = 0;
        programme.sums[0] += task_.upper[variable.point];
      }
      programme.sums[0] *= *task_.nu / 2;
      programme.sums[1] = -programme.sums[0];
    } else if (std::ranges::all_of(points,
                                   [&](Index point) { return std::isinf(task_.upper[point]); })) {
      // Nor can a margin be told from 0 once its square is lost in the kernel's rounding.
      const double rounding = 4 * std::numeric_limits<double>::epsilon() *
                              std::abs(std::ranges::max(gather(set_.diagonal, points)));
      programme.min_margin =
          std::max(kMinRelativeMargin * set_.spread(points, pool_), std::sqrt(rounding));
    }
    return programme;
  }

  void solve_pair(ClassPair pair, const Settings& settings) {
    const std::vector<Index>& positives = members_[pair.first];
    const std::vector<Index>& negatives = members_[pair.second];
    Solution solution;
    if (positives.empty() || negatives.empty()) {
      const double intercept = (negatives.empty() ? 1 : 0) - (positives.empty() ? 1 : 0);
      solution.summary.multipliers = task_.nu ? PerGroup<double>{1 - intercept, -1 - intercept}
                                              : PerGroup<double>{-intercept, 0};
    } else {
      std::vector<Index> points = positives;
      points.insert(points.end(), negatives.begin(), negatives.end());
      solution = solve(set_, formulate(pair, points), settings, pool_,
                       [this](double share, double gap) { report(share, gap); });
      for (std::size_t i = 0; i < points.size(); ++i) {
        coefficients_[position(pair, points[i])] = solution.values[i];
      }
    }
    solutions_.summaries[pair.number] = solution.summary;
    ++finished_;
    const std::scoped_lock lock(mutex_);
    solutions_.counters += solution.counters;
  }

  void report(double share_of_pair, double gap) {
    progress_.share_done = (static_cast<double>(finished_) + share_of_pair) /
                           static_cast<double>(solutions_.summaries.size());
    progress_.gap = gap;
  }

  const TrainingSet& set_;
  const Classification& task_;
  std::span<double> coefficients_;
  ThreadPool& pool_;
  Progress& progress_;
  std::vector<std::vector<Index>> members_;
  PairSolutions solutions_;
  std::atomic<Index> finished_ = 0;
  std::mutex mutex_;
};

}  // namespace

PairSolutions solve_pairs(const Gram& gram, const Classification& task, const Settings& settings,
                          std::span<double> coefficients, ThreadPool& pool, Progress& progress) {
  const Index n = gram.rows();
  const bool is_worth_storing =
      task.classes >= tuning::kMinClassesToStore && n > 0 &&
      n <= tuning::kSmallClass * task.classes && gram.costs().per_entry > tuning::kMinCostToStore &&
      settings.savings.cache != Switch::kOff &&
      n * Tile<double>::stride(n) <= settings.savings.cache_bytes / Index{sizeof(double)};
  const GramPtr stored = is_worth_storing ? stored_copy(gram, pool) : nullptr;
  const TrainingSet set(stored ? *stored : gram, settings.savings.skipping, pool);
  return PairSolver(set, task, coefficients, pool, progress).run(settings);
}

}  // namespace gramian
