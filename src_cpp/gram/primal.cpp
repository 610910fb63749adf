#include "gram/primal.hpp"

#include <Eigen/Core>

namespace gramian {
namespace {

auto dense_point(const Features<double>& features, Index i) {
  return Eigen::Map<const Eigen::VectorXd>(features.dense_row(i), features.dimension());
}

}  // namespace

template <class T>
void PrimalForm::add_values(const Expansion<T>& function, Indices at, std::span<double> sums,
                            ThreadPool& pool) const {
  Eigen::VectorXd w = Eigen::VectorXd::Zero(rows->dimension());
  for (Index r = 0; r < function.size(); ++r) {
    const double weight = amplitude * function.weights[r];
    if (!rows->is_sparse()) {
      w += weight * dense_point(*rows, function.rows[r]);
      continue;
    }
    const SparseRow<double> x = rows->sparse_row(function.rows[r]);
    for (Index i = 0; i < x.size; ++i) {
      w[x.features[i]] += weight * x.values[i];
    }
  }
  const double operations = 16 * cost_per_point * static_cast<double>(at.size());  // memory-bound
  pool.for_each_piece(std::ssize(at), kPointsPerTask, operations, [&](Range piece) {
    for (Index c = piece.begin; c < piece.end; ++c) {
      if (!columns->is_sparse()) {
        sums[c] += w.dot(dense_point(*columns, at[c]));
        continue;
      }
      const SparseRow<double> y = columns->sparse_row(at[c]);
      sums[c] += std::transform_reduce(y.values, y.values + y.size, y.features, 0.0, std::plus(),
                                       [&](double value, std::int32_t k) { return value * w[k]; });
    }
  });
}

template void PrimalForm::add_values(const Expansion<float>&, Indices, std::span<double>,
                                     ThreadPool&) const;
template void PrimalForm::add_values(const Expansion<double>&, Indices, std::span<double>,
                                     ThreadPool&) const;

}  // namespace gramian
