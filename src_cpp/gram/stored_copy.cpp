#include "gram/stored_copy.hpp"

#include "gram/supplied_gram.hpp"
#include "gram/symmetric.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

class StoredCopy final : public Gram {
 public:
  StoredCopy(const Gram& gram, ThreadPool& pool)
      : Gram(gram.rows(), gram.rows(), {.per_entry = tuning::kLookupCost}),
        original_(gram),
        values_(rows(), rows()),
        stored_(stored_gram({values_[0], rows(), rows(), Tile<double>::stride(rows()), 1})) {
    fill_square<double>(gram, indices_of({0, rows()}), nullptr, 0, values_.rows(), pool);
  }

  double cancellation(Index column) const override { return original_.cancellation(column); }
  std::vector<Index> originals(ThreadPool& pool) const override {
    return original_.originals(pool);
  }

 private:
  std::unique_ptr<Block<double>> pack_float64(Indices columns) const override {
    return stored_->pack<double>(columns);
  }

  const Gram& original_;
  Tile<double> values_;
  GramPtr stored_;
};

}  // namespace

GramPtr stored_copy(const Gram& gram, ThreadPool& pool) {
  return std::make_shared<StoredCopy>(gram, pool);
}

}  // namespace gramian
