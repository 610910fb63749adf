// Reading a Gram matrix out: whole, or as the values of a model.
#include "bindings/common.hpp"
#include "gp/cross_product.hpp"
#include "gram/evaluate.hpp"
#include "gram/pair_decisions.hpp"
#include "linalg/matvec.hpp"

namespace gramian::bindings {
namespace {

using py::literals::operator""_a;

Array<double> matrix(const HeldGram& held, int threads) {
  const Gram& gram = *held.gram;
  return computed(gram.rows(), gram.columns(), threads,
                  [&](std::span<double> out, ThreadPool& pool) { fill_matrix(gram, out, pool); });
}

Array<double> diagonal(const HeldGram& held, int threads) {
  const Gram& gram = *held.gram;
  require(gram.rows() == gram.columns(), "Only a square Gram matrix has a diagonal.");
  return to_array(run(threads, [&](ThreadPool& pool) { return diagonal_of(gram, pool); }));
}

Array<double> combine(const HeldGram& held, const Array<double>& weights, int threads) {
  const Gram& gram = *held.gram;
  require(weights.ndim() == 2 && weights.shape(1) == gram.rows(),
          "There must be one weight for each row of the Gram matrix.");
  return computed(gram.columns(), weights.shape(0), threads,
                  [&](std::span<double> out, ThreadPool& pool) {
                    combine_rows(gram, view(weights), weights.shape(0), out, pool);
                  });
}

Array<double> crossed(const HeldGram& left, const HeldGram* right, int threads) {
  const Gram& a = *left.gram;
  const Gram& b = right != nullptr ? *right->gram : a;
  require(a.rows() == b.rows(), "A cross product needs two matrices with the same rows.");
  return computed(a.columns(), b.columns(), threads,
                  [&](std::span<double> out, ThreadPool& pool) { cross_product(a, b, out, pool); });
}

Array<double> times(const Array<double>& matrix, const Array<double>& vector, bool transposed,
                    int threads) {
  const Table table = table_of(matrix);
  require(has_shape(vector, {transposed ? table.rows : table.columns}),
          "The vector's length must match the matrix.");
  Array<double> result(transposed ? table.columns : table.rows);
  run(threads, [&, out = mutable_view(result)](ThreadPool& pool) {
    matvec(table, transposed, view(vector), out, pool);
  });
  return result;
}

PairModel pair_model(const Gram& gram, const Array<double>& dual_coef,
                     const Array<Index>& n_support, const Array<double>& intercept) {
  constexpr const char* kDisagree =
      "The model's support vectors, their counts, dual_coef and intercept disagree in size.";
  PairModel model{{}, view(dual_coef), view(intercept)};
  Index rows = 0;
  for (const Index count : view(n_support)) {
    require(count >= 0 && count <= gram.rows(), kDisagree);
    model.classes.push_back({rows, rows + count});
    rows += count;
  }
  const Index classes = n_support.size();
  require(rows == gram.rows() && has_shape(dual_coef, {classes - 1, rows}) &&
              has_shape(intercept, {classes * (classes - 1) / 2}),
          kDisagree);
  return model;
}

Array<double> decisions(const HeldGram& held, const Array<double>& dual_coef,
                        const Array<Index>& n_support, const Array<double>& intercept,
                        int threads) {
  const Gram& gram = *held.gram;
  const PairModel model = pair_model(gram, dual_coef, n_support, intercept);
  return computed(
      gram.columns(), intercept.size(), threads,
      [&](std::span<double> out, ThreadPool& pool) { pair_decisions(gram, model, out, pool); });
}

py::tuple votes(const HeldGram& held, const Array<double>& dual_coef, const Array<Index>& n_support,
                const Array<double>& intercept, bool first_wins_draws, int threads) {
  const Gram& gram = *held.gram;
  const PairModel model = pair_model(gram, dual_coef, n_support, intercept);
  Array<double> confidences({gram.columns(), n_support.size()});
  const auto tally = [&, sums = mutable_view(confidences)](std::span<double> out,
                                                           ThreadPool& pool) {
    pair_votes(gram, model, first_wins_draws, out, sums, pool);
  };
  return py::make_tuple(computed(gram.columns(), n_support.size(), threads, tally), confidences);
}

}  // namespace

void bind_evaluation(py::module_& module) {
  module.def("matrix", &matrix, "gram"_a, py::kw_only(), "threads"_a);
  module.def("diagonal", &diagonal, "gram"_a, py::kw_only(), "threads"_a);
  module.def("combine", &combine, "gram"_a, "weights"_a, py::kw_only(), "threads"_a);
  module.def("cross_product", &crossed, "left"_a, "right"_a = py::none(), py::kw_only(),
             "threads"_a);
  module.def("matvec", &times, "matrix"_a, "vector"_a, py::kw_only(), "transposed"_a = false,
             "threads"_a);
  module.def("pair_decisions", &decisions, "gram"_a, "dual_coef"_a, "n_support"_a, "intercept"_a,
             py::kw_only(), "threads"_a);
  module.def("pair_votes", &votes, "gram"_a, "dual_coef"_a, "n_support"_a, "intercept"_a,
             py::kw_only(), "first_wins_draws"_a = false, "threads"_a);
}

}  // namespace gramian::bindings
