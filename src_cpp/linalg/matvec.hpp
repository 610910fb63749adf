// The product of a stored matrix and one vector, which is as fast as memory can be read.
#pragma once

#include <Eigen/Core>
#include <span>

#include "runtime/table.hpp"
#include "runtime/thread_pool.hpp"

namespace gramian {

// out = A v, or Aᵀv. Each task reads long runs of A, and writes its own piece of `out`.
inline void matvec(const Table& table, bool transposed, std::span<const double> vector,
                   std::span<double> out, ThreadPool& pool) {
  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::Map<const RowMajor> a(table.values, table.rows, table.columns);
  const Eigen::Map<const Eigen::VectorXd> v(vector.data(), std::ssize(vector));
  const auto operations = 8 * static_cast<double>(a.size());
  pool.for_each_piece(std::ssize(out), transposed ? 2048 : 64, operations, [&](Range piece) {
    Eigen::Map<Eigen::VectorXd> sums(&out[piece.begin], piece.size());
    if (transposed) {
      sums.noalias() = a.middleCols(piece.begin, piece.size()).transpose() * v;
    } else {
      sums.noalias() = a.middleRows(piece.begin, piece.size()) * v;
    }
  });
}

}  // namespace gramian
