#include "gp/kriging.hpp"

#include <limits>

#include "gram/gram.hpp"

namespace gramian {

void krige(const Neighbourhoods& all, Table values, const KrigingResults& out, ThreadPool& pool) {
  constexpr Index kEnoughTasks = 32;
  const Index count = all.count;
  const double inflation = 4 * static_cast<double>(count) * std::numeric_limits<double>::epsilon();
  const Index length = round_up(ceil_div(all.targets.rows + 1, kEnoughTasks), 8 * kBatchSize);
  pool.for_each_piece(all.targets.rows, length, all.operations(), [&](Range piece) {
    NeighbourhoodBatch batch(all, inflation);
    const Index size = batch.size();
    const Index solved = round_up(values.columns, BatchCholesky::kRows);
    Buffer<Batch> weights(size);
    auto vectors = Buffer<Batch>::zeros(solved * size);
    for (Index first = piece.begin; first < piece.end; first += kBatchSize) {
      const Range targets = piece.piece(first, kBatchSize);
      const auto scatter = [&](Batch* vector, std::span<double> to, Index stride) {
        for (Index lane = 0; lane < targets.size(); ++lane) {
          for (Index j = 0; j < count; ++j) {
            to[(first + lane) * stride + j] = lanes_of(vector + batch.first_neighbour() + j)[lane];
          }
        }
      };
      batch.factorise(targets, pool);
      batch.require_pivots({0, size - 1}, 0);
      batch.write_weights(weights.data());
      scatter(weights.data(), out.weights, count);
      Batch variance = batch.factor().pivot(size - 1);
      std::copy_n(lanes_of(&variance).begin(), targets.size(), &out.variances[first]);

      batch.gather(values, {}, vectors.data());
      batch.factor().solve_lower(vectors.data(), solved);
      for (Index c = 0; c < values.columns; ++c) {
        batch.factor().solve_upper(&vectors[c * size], size - 1);
        scatter(&vectors[c * size], out.solutions.subspan(c * count), values.columns * count);
      }
    }
  });
  require_finite(out.variances);
}

}  // namespace gramian
