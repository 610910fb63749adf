#include "smo/one_against_one.hpp"

#include <cmath>
#include <functional>
#include <mutex>

#include "gram/pair_decisions.hpp"
#include "gram/stored_copy.hpp"
#include "gram/supplied_gram.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

void for_each_pair(Index classes, const std::function<void(ClassPair)>& visit) {
  Index number = 0;
  for (Index a = 0; a < classes; ++a) {
    for (Index b = a + 1; b < classes; ++b) {
      visit({number++, a, b});
    }
  }
}

// Of these points' coefficients in the pair.
std::vector<Index> positions_in(ClassPair pair, Indices labels, Indices points) {
  std::vector<Index> positions(points.size());
  std::ranges::transform(points, positions.begin(), [&](Index point) {
    const Index row = labels[point] == pair.first ? pair.second - 1 : pair.first;
    return row * std::ssize(labels) + point;
  });
  return positions;
}

// Each class's points that pass a test.
class Members {
 public:
  Members(Index classes, Indices labels, const std::function<bool(Index)>& passes)
      : points_(classes) {
    for (Index point = 0; point < std::ssize(labels); ++point) {
      if (passes(point)) {
        points_[labels[point]].push_back(point);
      }
    }
  }

  Index count(Index label) const { return std::ssize(points_[label]); }
  Index count(ClassPair pair) const { return count(pair.first) + count(pair.second); }

  std::vector<Index> of(ClassPair pair) const {
    std::vector<Index> points = points_[pair.first];
    points.insert(points.end(), points_[pair.second].begin(), points_[pair.second].end());
    return points;
  }

 private:
  std::vector<std::vector<Index>> points_;
};

// Whether the threads can each take whole pairs, however large, and end at about the same time.
bool are_many_and_light(const TrainingSet& set, Indices sizes, const Settings& settings,
                        int threads) {
  const bool may_cache = set.spatial_index || settings.savings.cache == Switch::kOn ||
                         set.gram.costs().per_entry >= tuning::kMinCostToCache;
  const Index largest = std::ranges::max(sizes);
  const Index places = std::min(largest, tuning::kMaxTableau);
  return !may_cache && 4 * places * places <= settings.savings.cache_bytes / threads &&
         tuning::kPairsPerThread * threads * largest <= std::reduce(sizes.begin(), sizes.end());
}

// Pairs run side by side, the largest first, or else in turn on all threads. Side by side, each
// either caches nothing or can cache its whole matrix within its share of the cap, so the schedule
// doesn't change the result.
void run_pairs(const TrainingSet& set, Index classes, const Members& members,
               const Settings& settings, ThreadPool& pool,
               const std::function<void(ClassPair)>& task) {
  std::vector<Index> sizes;
  for_each_pair(classes, [&](ClassPair pair) { sizes.push_back(members.count(pair)); });
  const bool all_may = are_many_and_light(set, sizes, settings, pool.threads());
  const double share = static_cast<double>(settings.savings.cache_bytes) / pool.threads();
  std::vector<ClassPair> abreast;
  double entries = 0;
  for_each_pair(classes, [&](ClassPair pair) {
    const Index size = members.count(pair);
    const auto matrix = static_cast<double>(size * round_up(size, kPanel));
    if (all_may || matrix * sizeof(double) <= share) {
      abreast.push_back(pair);
      entries += matrix;
    } else {
      task(pair);
    }
  });
  std::ranges::stable_sort(abreast, std::greater(),
                           [&](ClassPair pair) { return members.count(pair); });
  pool.for_each(std::ssize(abreast), set.gram.operations(entries),
                [&](Index i) { task(abreast[i]); });
}

// On the Gram, or on a stored copy of it, which the result keeps alive.
std::shared_ptr<const TrainingSet> set_for_pairs(const Gram& gram, Index classes,
                                                 const Settings& settings, ThreadPool& pool) {
  const Index n = gram.rows();
  const bool is_worth_storing =
      classes >= tuning::kMinClassesToStore && n > 0 && n <= tuning::kSmallClass * classes &&
      gram.costs().per_entry > tuning::kMinCostToStore && settings.savings.cache != Switch::kOff &&
      n * Tile<double>::stride(n) <= settings.savings.cache_bytes / Index{sizeof(double)};
  const GramPtr stored = is_worth_storing ? stored_copy(gram, pool) : nullptr;
  return {new TrainingSet(stored ? *stored : gram, settings.savings.skipping, pool),
          [stored](const TrainingSet* set) { delete set; }};
}

class PairSolver {
 public:
  PairSolver(const TrainingSet& set, const Classification& task, std::span<double> coefficients,
             ThreadPool& pool, Progress& progress)
      : set_(set),
        task_(task),
        coefficients_(coefficients),
        pool_(pool),
        progress_(progress),
        members_(task.classes, task.labels, [&](Index point) { return task.upper[point] > 0; }) {
    solutions_.summaries.resize(task.classes * (task.classes - 1) / 2);
    if (const PairPrecedents* known = task.precedents) {
      solutions_.precedents = {known->set, known->classes, known->labels,
                               std::vector<Precedent>(known->pairs.size())};
    }
  }

  PairSolutions run(const Settings& settings) {
    run_pairs(set_, task_.classes, members_, settings, pool_,
              [&](ClassPair pair) { solve_pair(pair, settings); });
    return std::move(solutions_);
  }

 private:
  std::vector<double> start_at(ClassPair pair, Indices points) const {
    return task_.start.empty() ? std::vector<double>(points.size())
                               : gather(task_.start, positions_in(pair, task_.labels, points));
  }

  Programme formulate(ClassPair pair, Indices points) const {
    const std::vector<double> start = start_at(pair, points);
    Programme programme;
    programme.variables.reserve(points.size());
    for (const Index point : points) {
      const bool is_positive = task_.labels[point] == pair.first;
      programme.variables.push_back({
          .point = point,
          .linear = is_positive ? -1.0 : 1.0,
          .low = is_positive ? 0 : -task_.upper[point],
          .high = is_positive ? task_.upper[point] : 0,
          .value = start[programme.variables.size()],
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

  Solution solve_from(const Seed* seed, ClassPair pair, const Settings& settings) {
    const bool has_first = members_.count(pair.first) > 0;
    const bool has_second = members_.count(pair.second) > 0;
    Solution solution;
    if (!has_first || !has_second) {
      const double intercept = (has_first ? 1 : 0) - (has_second ? 1 : 0);
      solution.summary.multipliers = task_.nu ? PerGroup<double>{1 - intercept, -1 - intercept}
                                              : PerGroup<double>{-intercept, 0};
      return solution;
    }
    const std::vector<Index> points = members_.of(pair);
    solution = solve(
        set_, formulate(pair, points), settings, pool_,
        [this](double share, double gap) { report(share, gap); }, seed);
    for (Index i = 0; const Index position : positions_in(pair, task_.labels, points)) {
      coefficients_[position] = solution.values[i++];
    }
    return solution;
  }

  Solution solve_after(const Precedent& precedent, Precedent& next, ClassPair pair,
                       const Settings& settings) {
    const std::vector<Index>& rows = precedent.rows();
    Seed seed = precedent.seed_for(start_at(pair, rows), settings.tol);
    Solution solution = solve_from(&seed, pair, settings);
    const std::vector<Index> left_out =
        pool_.indices_where(std::ssize(rows), [&](Index i) { return task_.upper[rows[i]] == 0; });
    // The pairs' bases are all held at once, so they share an allowance beside the cache.
    const Index allowance = settings.savings.cache_bytes / tuning::kCachePerKeptBases /
                            std::ssize(solutions_.summaries);
    if (solution.basis &&
        std::ssize(solution.basis->tableau.entries) * Index{sizeof(double)} > allowance) {
      solution.basis = nullptr;
    }
    next = precedent.after(std::move(seed.sums), solution,
                           gather(coefficients_, positions_in(pair, task_.labels, rows)), left_out,
                           pool_);
    return solution;
  }

  void solve_pair(ClassPair pair, const Settings& settings) {
    const Solution solution =
        solutions_.precedents
            ? solve_after(task_.precedents->pairs[pair.number],
                          solutions_.precedents->pairs[pair.number], pair, settings)
            : solve_from(nullptr, pair, settings);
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
  Members members_;
  PairSolutions solutions_;
  std::atomic<Index> finished_ = 0;
  std::mutex mutex_;
};

}  // namespace

void PairPrecedents::write_kernel_sums(std::span<double> out) const {
  for_each_pair(classes, [&](ClassPair pair) {
    const Precedent& precedent = pairs[pair.number];
    const std::vector<double> sums = precedent.kernel_sums();
    for (Index i = 0; const Index position : positions_in(pair, labels, precedent.rows())) {
      out[position] = sums[i++];
    }
  });
}

PairPrecedents precedents_by_fold(const Gram& gram, Index classes, Indices labels, Indices folds,
                                  std::span<const double> coefficients, const Settings& settings,
                                  ThreadPool& pool) {
  PairPrecedents result{set_for_pairs(gram, classes, settings, pool), classes,
                        std::vector<Index>(labels.size()),
                        std::vector<Precedent>(classes * (classes - 1) / 2)};
  std::ranges::transform(labels, folds, result.labels.begin(),
                         [](Index label, Index fold) { return fold < 0 ? -1 : label; });
  const Members members(classes, labels, [&](Index point) { return folds[point] >= 0; });
  run_pairs(*result.set, classes, members, settings, pool, [&](ClassPair pair) {
    Precedent& precedent = result.pairs[pair.number] = {*result.set, members.of(pair)};
    if (!coefficients.empty()) {
      std::vector<Index> parts;
      for (const Index row : precedent.rows()) {
        parts.push_back(2 * folds[row] + (labels[row] == pair.first ? 0 : 1));
      }
      precedent =
          precedent.in_parts(gather(coefficients, positions_in(pair, labels, precedent.rows())),
                             parts, settings, pool);
    }
  });
  return result;
}

PairSolutions solve_pairs(const Gram& gram, const Classification& task, const Settings& settings,
                          std::span<double> coefficients, ThreadPool& pool, Progress& progress) {
  const std::shared_ptr<const TrainingSet> set =
      task.precedents != nullptr ? task.precedents->set
                                 : set_for_pairs(gram, task.classes, settings, pool);
  return PairSolver(*set, task, coefficients, pool, progress).run(settings);
}

}  // namespace gramian
