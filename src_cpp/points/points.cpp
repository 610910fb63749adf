#include "points/points.hpp"

#include <functional>
#include <stdexcept>

namespace gramian {
namespace {

bool is_well_formed(const CsrView& matrix) {
  const auto& starts = matrix.row_starts;
  if (starts.empty() || starts.front() < 0 || !std::ranges::is_sorted(starts) ||
      starts.back() > std::min(std::ssize(matrix.values), std::ssize(matrix.features))) {
    return false;
  }
  for (Index i = 0; i + 1 < std::ssize(starts); ++i) {
    const auto row = slice(matrix.features, matrix.row(i));
    if (!row.empty() && (row.front() < 0 || row.back() >= matrix.columns ||
                         std::ranges::adjacent_find(row, std::greater_equal()) != row.end())) {
      return false;
    }
  }
  return true;
}

}  // namespace

Points::Points(MatrixView matrix) : view_(matrix), size_(matrix.rows), dimension_(matrix.columns) {}

Points::Points(CsrView matrix)
    : view_(matrix), size_(std::ssize(matrix.row_starts) - 1), dimension_(matrix.columns) {
  if (!is_well_formed(matrix)) {
    throw std::invalid_argument(
        "The sparse matrix is malformed: its indptr or its indices are out of order or out of "
        "range. Build it again from its entries.");
  }
}

double Points::stored_values() const {
  if (const CsrView* matrix = csr()) {
    return static_cast<double>(matrix->row_starts.back() - matrix->row_starts.front());
  }
  return static_cast<double>(size_ * dimension_);
}

std::span<const double> Points::dense_row(Index i, std::vector<double>& scratch) const {
  if (const CsrView* matrix = csr()) {
    scratch.assign(dimension_, 0.0);
    const Range row = matrix->row(i);
    for (Index entry = row.begin; entry < row.end; ++entry) {
      scratch[matrix->features[entry]] = matrix->values[entry];
    }
    return scratch;
  }
  const auto& matrix = std::get<MatrixView>(view_);
  const auto* const* doubles = std::get_if<const double*>(&matrix.data);
  if (doubles != nullptr && matrix.column_stride == 1) {
    return {*doubles + i * matrix.row_stride, static_cast<std::size_t>(dimension_)};
  }
  scratch.resize(dimension_);
  std::visit(
      [&](const auto* data) {
        for (Index k = 0; k < dimension_; ++k) {
          scratch[k] = data[i * matrix.row_stride + k * matrix.column_stride];
        }
      },
      matrix.data);
  return scratch;
}

}  // namespace gramian
