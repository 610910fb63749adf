#include "gram/supplied_gram.hpp"

#include "runtime/tuning.hpp"

namespace gramian {
namespace {

class SuppliedBlock final : public Block<double> {
 public:
  SuppliedBlock(const EntrySource& source, Indices columns)
      : Block(std::ssize(columns)), source_(source), columns_(columns.begin(), columns.end()) {}

  void fill(Indices rows, std::span<double* const> out, Index first) const override {
    if (!rows.empty()) {
      source_(rows, columns_, out, first);
    }
  }

 private:
  const EntrySource& source_;
  std::vector<Index> columns_;
};

class SuppliedGram final : public Gram {
 public:
  SuppliedGram(EntrySource source, Index rows, Index columns, Costs costs)
      : Gram(rows, columns, costs), source_(std::move(source)) {}

 private:
  std::unique_ptr<Block<double>> pack_float64(Indices columns) const override {
    return std::make_unique<SuppliedBlock>(source_, columns);
  }

  EntrySource source_;
};

}  // namespace

GramPtr lookup_gram(EntrySource source, Index rows, Index columns) {
  return std::make_shared<SuppliedGram>(std::move(source), rows, columns,
                                        Costs{.per_entry = tuning::kLookupCost});
}

GramPtr stored_gram(MatrixView matrix) {
  const auto source = [matrix](Indices rows, Indices columns, std::span<double* const> out,
                               Index first) {
    const auto copy_from = [&](const auto* data) {
      for (Index r = 0; r < std::ssize(rows); ++r) {
        const auto* row = data + rows[r] * matrix.row_stride;
        std::ranges::transform(columns, out[r] + first,
                               [&](Index column) { return row[column * matrix.column_stride]; });
      }
    };
    std::visit(copy_from, matrix.data);
  };
  return lookup_gram(source, matrix.rows, matrix.columns);
}

GramPtr callback_gram(EntrySource source, Index rows, Index columns) {
  constexpr Costs kCosts{.per_entry = 200, .block_width = 1024, .calling_thread_only = true};
  return std::make_shared<SuppliedGram>(std::move(source), rows, columns, kCosts);
}

}  // namespace gramian
