#include "gram/gram.hpp"

#include <Eigen/Core>
#include <stdexcept>

namespace gramian {

template <class T>
void Block<T>::accumulate(Indices rows, std::span<const T> weights, std::span<double> sums) const {
  const Range all{0, std::ssize(rows)};
  const Index height = std::min(2 * round_up(width_, kPanel), all.end);
  const Tile<T> tile(height, width_);
  for (Index top = 0; top < all.end; top += height) {
    const Range piece = all.piece(top, height);
    const auto out = tile.rows().first(piece.size());
    fill(slice(rows, piece), out, 0);
    add_weighted_rows<T>(out, slice(weights, piece), 0, sums);
  }
}

template class Block<float>;
template class Block<double>;

std::unique_ptr<Block<float>> Gram::pack_float32(Indices /*columns*/) const {
  throw std::logic_error("This Gram matrix has no float32 form.");
}

void require_finite(std::span<const double> values) {
  if (!Eigen::ArrayXd::Map(values.data(), std::ssize(values)).allFinite()) {
    throw std::range_error(
        "The kernel's values overflow float64. Scale the features, or lower the degree or gamma "
        "of a polynomial kernel.");
  }
}

}  // namespace gramian
