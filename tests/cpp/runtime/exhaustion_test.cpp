// Whichever allocation fails, and on whichever thread, a job throws std::bad_alloc, frees what it
// took, and leaves its inputs and its pool fit for another try.
#include <cmath>

#include "../check.hpp"
#include "../failing_allocation.hpp"
#include "gp/gram_factor.hpp"
#include "gram/evaluate.hpp"
#include "gram/kernel_gram.hpp"
#include "smo/one_against_one.hpp"
#include "spatial/neighbour_index.hpp"

namespace gramian::test {
namespace {

constexpr std::int64_t kTries = 60;

using Job = std::function<std::vector<double>(ThreadPool&)>;

// Fails about `tries` of the job's allocations, one at a time, from its first to its last.
void fail_each_allocation(const Job& job, std::int64_t tries) {
  constexpr std::int64_t kNever = std::int64_t{1} << 60U;
  const auto attempt = [&](std::int64_t successes, const std::vector<double>& expected) {
    ThreadPool pool(3);
    std::vector<double> result;
    fail_allocation_after(successes);
    try {
      result = job(pool);
    } catch (const std::bad_alloc&) {
      result = job(pool);
    }
    const std::int64_t left = fail_allocation_after(-1);
    check(result == expected, "a job gives the same result after a failed allocation");
    return left;
  };

  ThreadPool alone(1);
  const std::vector<double> expected = job(alone);
  const std::int64_t count = kNever - attempt(kNever, expected);
  const std::int64_t live = live_allocations();
  std::int64_t failures = 0;
  for (std::int64_t k = 0; k < count; k += 1 + count / tries) {
    failures += attempt(k, expected) < 0 ? 1 : 0;
    const bool has_leaked = live_allocations() != live;
    check(!has_leaked, "a failed job frees what it took");
  }
  check(failures > 0, "some allocation was failed");
}

// Points whose coordinates are spread evenly over [0, 1), with all but one in `sparsity` set to 0.
class Cloud {
 public:
  Cloud(Index size, Index dimension, Index sparsity = 1) : size_(size), dimension_(dimension) {
    for (Index i = 0; i < size * dimension; ++i) {
      const auto x = static_cast<double>(i);
      values_.push_back(i % sparsity == 0 ? std::fmod(0.7548776662 * x * std::sqrt(x), 1.0) : 0);
    }
  }

  Table table() const { return {values_.data(), size_, dimension_}; }

  KernelGram gram(double scale, ThreadPool& pool) const {
    const Points points(MatrixView{values_.data(), size_, dimension_, dimension_, 1});
    return {points, {}, choose_encoding(points, {}, {scale}, pool), pool};
  }

 private:
  Index size_;
  Index dimension_;
  std::vector<double> values_;
};

Job classifying(const Cloud& cloud, double scale, Index classes, Savings savings) {
  return [=, &cloud](ThreadPool& pool) {
    const KernelGram gram = cloud.gram(scale, pool);
    std::vector<Index> labels(gram.rows());
    for (Index i = 0; i < gram.rows(); ++i) {
      labels[i] = i % classes;
    }
    const std::vector<double> upper(labels.size(), 1);
    std::vector<double> coefficients((classes - 1) * labels.size());
    Settings settings;
    settings.savings = savings;
    Progress progress;
    solve_pairs(gram, {classes, labels, upper, {}, {}}, settings, coefficients, pool, progress);
    return coefficients;
  };
}

}  // namespace

void pool_survives_a_failed_allocation() {
  const Job job = [](ThreadPool& pool) {
    std::vector<double> sizes(8);
    pool.for_each(8, 1e9, [&](Index i) {
      sizes[i] = static_cast<double>(Buffer<double>::zeros(i + 1).size());
    });
    return sizes;
  };
  fail_each_allocation(job, 1000);
}

void solver_survives_a_failed_allocation() {
  const Cloud plane(1200, 2);
  const Cloud wide(300, 30);
  const Cloud sparse(300, 2000, 101);
  fail_each_allocation(classifying(plane, 60, 2, {Switch::kOn, Switch::kOn}), kTries);
  fail_each_allocation(classifying(wide, 1, 3, {Switch::kOn, Switch::kOff}), kTries);
  fail_each_allocation(classifying(sparse, 1, 2, {}), kTries);
}

void cholesky_survives_a_failed_allocation() {
  const Cloud cloud(400, 3);
  const Job job = [&](ThreadPool& pool) {
    const KernelGram gram = cloud.gram(1, pool);
    const std::vector<double> noise(gram.rows(), 1);
    Progress progress;
    const Cholesky factor(gram.rows(), columns_as_bands(gram, noise, pool), {}, pool, progress);
    return diagonal_of(*inverse_gram(factor, pool), pool);
  };
  fail_each_allocation(job, kTries);
}

void neighbour_index_survives_a_failed_allocation() {
  const Cloud cloud(1500, 3);
  const Job job = [&](ThreadPool& pool) {
    const NeighbourIndex index(cloud.table(), pool);
    return std::vector<double>(index.order().begin(), index.order().end());
  };
  fail_each_allocation(job, kTries);
}

}  // namespace gramian::test
