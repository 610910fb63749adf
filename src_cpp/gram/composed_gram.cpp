#include "gram/composed_gram.hpp"

#include <cmath>
#include <functional>
#include <stdexcept>

namespace gramian {
namespace {

// Adds the error of rounding the result, and withdraws float32 near the end of its range.
ColumnBounds rounded(double magnitude, double error) {
  if (!(magnitude < 1e15)) {
    return {};
  }
  return {magnitude, error + magnitude * std::numeric_limits<float>::epsilon() / 2};
}

ColumnBounds combined(std::plus<> /*sum*/, ColumnBounds a, ColumnBounds b) {
  return rounded(a.magnitude + b.magnitude, a.float32_error + b.float32_error);
}

ColumnBounds combined(std::multiplies<> /*product*/, ColumnBounds a, ColumnBounds b) {
  return rounded(a.magnitude * b.magnitude,
                 a.float32_error * b.magnitude + b.float32_error * a.magnitude);
}

template <class T>
class ConstantBlock final : public Block<T> {
 public:
  ConstantBlock(double value, Index width) : Block<T>(width), value_(static_cast<T>(value)) {}

  void fill(Indices /*rows*/, std::span<T* const> out, Index first) const override {
    for (T* row : out) {
      std::fill_n(row + first, this->width(), value_);
    }
  }

 private:
  T value_;
};

class ConstantGram final : public Gram {
 public:
  ConstantGram(double value, Index rows, Index columns) : Gram(rows, columns, {}), value_(value) {}

  std::optional<double> constant_diagonal() const override { return value_; }
  ColumnBounds bounds(Index /*column*/) const override { return rounded(std::abs(value_), 0); }

 private:
  std::unique_ptr<Block<double>> pack_float64(Indices columns) const override {
    return std::make_unique<ConstantBlock<double>>(value_, std::ssize(columns));
  }
  std::unique_ptr<Block<float>> pack_float32(Indices columns) const override {
    return std::make_unique<ConstantBlock<float>>(value_, std::ssize(columns));
  }

  double value_;
};

template <class T, class Operation>
class ComposedBlock final : public Block<T> {
 public:
  ComposedBlock(const Gram& left, const Gram& right, Indices columns)
      : Block<T>(std::ssize(columns)),
        left_(left.pack<T>(columns)),
        right_(right.pack<T>(columns)) {}

  void fill(Indices rows, std::span<T* const> out, Index first) const override {
    const Index width = this->width();
    const Tile<T> operand(std::ssize(rows), width);
    left_->fill(rows, out, first);
    right_->fill(rows, operand.rows(), 0);
    for (Index r = 0; r < std::ssize(rows); ++r) {
      T* row = out[r] + first;
      std::transform(row, row + width, operand[r], row, Operation());
    }
  }

 private:
  std::unique_ptr<Block<T>> left_;
  std::unique_ptr<Block<T>> right_;
};

Costs combined(const Costs& a, const Costs& b) {
  return {a.per_entry + b.per_entry + 4, std::min(a.block_width, b.block_width),
          a.calling_thread_only || b.calling_thread_only};
}

template <class Operation>
class ComposedGram final : public Gram {
 public:
  ComposedGram(GramPtr left, GramPtr right)
      : Gram(left->rows(), left->columns(), combined(left->costs(), right->costs())),
        left_(std::move(left)),
        right_(std::move(right)) {
    if (right_->rows() != rows() || right_->columns() != columns()) {
      throw std::invalid_argument("Only Gram matrices of one shape can be combined.");
    }
  }

  std::optional<double> constant_diagonal() const override {
    const std::optional<double> a = left_->constant_diagonal();
    const std::optional<double> b = right_->constant_diagonal();
    return a && b ? std::optional(Operation()(*a, *b)) : std::nullopt;
  }

  double cancellation(Index column) const override {
    return left_->cancellation(column) + right_->cancellation(column);
  }

  ColumnBounds bounds(Index column) const override {
    return combined(Operation(), left_->bounds(column), right_->bounds(column));
  }

  void prepare_float32(ThreadPool& pool) const override {
    left_->prepare_float32(pool);
    right_->prepare_float32(pool);
  }

 private:
  std::unique_ptr<Block<double>> pack_float64(Indices columns) const override {
    return std::make_unique<ComposedBlock<double, Operation>>(*left_, *right_, columns);
  }
  std::unique_ptr<Block<float>> pack_float32(Indices columns) const override {
    return std::make_unique<ComposedBlock<float, Operation>>(*left_, *right_, columns);
  }

  GramPtr left_;
  GramPtr right_;
};

}  // namespace

GramPtr constant_gram(double value, Index rows, Index columns) {
  return std::make_shared<ConstantGram>(value, rows, columns);
}

GramPtr sum_gram(GramPtr left, GramPtr right) {
  return std::make_shared<ComposedGram<std::plus<>>>(std::move(left), std::move(right));
}

GramPtr product_gram(GramPtr left, GramPtr right) {
  return std::make_shared<ComposedGram<std::multiplies<>>>(std::move(left), std::move(right));
}

}  // namespace gramian
