#include "gram/primal.hpp"

#include <Eigen/Core>

#include "linalg/compensated.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

constexpr Index kPointsAhead = 6;  // of the one in use, which are being prefetched

double operations_to_stream(const PrimalForm& form, Index points) {
  return tuning::kStreamingCost * form.cost_per_point * static_cast<double>(points);
}

template <class T>
void prefetch(const T* values, Index count) {
  constexpr Index kPerLine = 64 / sizeof(T);
  constexpr Index kMostLines = 16;  // after which the processor follows by itself
  for (Index i = 0; i < std::min(count, kMostLines * kPerLine); i += kPerLine) {
    Eigen::internal::prefetch(values + i);
  }
}

}  // namespace

void prefetch_point(const Features<double>& points, Index i) {
  if (points.is_sparse()) {
    const SparseRow<double> x = points.sparse_row(i);
    prefetch(x.values, x.size);
    prefetch(x.features, x.size);
  } else {
    prefetch(points.dense_row(i), points.dimension());
  }
}

template <class T>
std::vector<double> PrimalForm::normal(const Expansion<T>& function, ThreadPool& pool) const {
  if (rows->is_sparse()) {
    std::vector<double> w(dimension());
    for (Index r = 0; r < function.size(); ++r) {
      rows->sparse_row(function.rows[r]).add_to(w.data(), amplitude * function.weights[r]);
    }
    return w;
  }
  std::vector parts(ceil_div(function.size(), kPointsPerTask), CompensatedSum(0));
  const double operations = operations_to_stream(*this, function.size());
  pool.for_each_piece(function.size(), kPointsPerTask, operations, [&](Range piece) {
    CompensatedSum part(dimension());
    for (Index r = piece.begin; r < piece.end; ++r) {
      prefetch_point(*rows, function.rows[std::min(r + kPointsAhead, piece.end - 1)]);
      part.add(function.weights[r], rows->dense_row(function.rows[r]));
    }
    parts[piece.begin / kPointsPerTask] = std::move(part);
  });
  CompensatedSum total(dimension());
  for (const CompensatedSum& part : parts) {
    total.add(1, part.sum.data());
    total.add(1, part.lost.data());
  }
  std::ranges::transform(total.sum, total.lost, total.sum.begin(),
                         [this](double sum, double lost) { return amplitude * (sum + lost); });
  return std::move(total.sum);
}

void PrimalForm::add_products(std::span<const double> w, Indices at, std::span<double> sums,
                              ThreadPool& pool) const {
  using Vector = Eigen::Map<const Eigen::VectorXd>;
  const double operations = operations_to_stream(*this, std::ssize(at));
  pool.for_each_piece(std::ssize(at), kPointsPerTask, operations, [&](Range piece) {
    for (Index c = piece.begin; c < piece.end; ++c) {
      prefetch_point(*columns, at[std::min(c + kPointsAhead, piece.end - 1)]);
      sums[c] +=
          columns->is_sparse()
              ? columns->sparse_row(at[c]).dot(w.data())
              : Vector(w.data(), dimension()).dot(Vector(columns->dense_row(at[c]), dimension()));
    }
  });
}

template std::vector<double> PrimalForm::normal(const Expansion<float>&, ThreadPool&) const;
template std::vector<double> PrimalForm::normal(const Expansion<double>&, ThreadPool&) const;

}  // namespace gramian
