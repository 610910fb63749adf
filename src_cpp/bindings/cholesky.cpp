// The Cholesky factor of a Gram matrix.
#include <cmath>

#include "bindings/common.hpp"
#include "gp/gram_factor.hpp"
#include "linalg/triangular.hpp"

namespace gramian::bindings {
namespace {

// The factor's tasks fetch their own entries, so a kernel in Python keeps them all on one thread.
int threads_for(const Gram& gram, int threads) {
  return gram.costs().calling_thread_only ? std::min(threads, 1) : threads;
}

Cholesky factorise(const HeldGram& held, const Array<double>& diagonal, const Cholesky* leading,
                   int threads, const py::object& observer) {
  const Gram& gram = *held.gram;
  require(gram.rows() == gram.columns() && has_shape(diagonal, {gram.rows()}),
          "A factor needs a square matrix, and one number for each entry of its diagonal.");
  require(leading == nullptr || leading->size() <= gram.rows(),
          "The leading factor is larger than the matrix.");
  require_finite(view(diagonal));
  return run_observed(threads_for(gram, threads), observer,
                      [&](ThreadPool& pool, Progress& progress) {
                        return Cholesky(gram.rows(), columns_as_bands(gram, view(diagonal), pool),
                                        leading != nullptr ? *leading : Cholesky(), pool, progress);
                      });
}

double log_determinant(const Cholesky& factor) {
  double sum = 0;
  for (const double pivot : factor.diagonal()) {
    sum += 2 * std::log(pivot);
  }
  return sum;
}

auto acting(FactorAction action) {
  return [action](const Cholesky& factor, const HeldGram& held, int threads) {
    const Gram& gram = *held.gram;
    require(gram.rows() == factor.size(), "The right-hand sides must have the factor's size.");
    return computed(gram.columns(), gram.rows(), threads_for(gram, threads),
                    [&](std::span<double> out, ThreadPool& pool) {
                      apply_factor(factor, action, gram.columns(), columns_as_bands(gram, {}, pool),
                                   out, pool);
                      require_finite(out);
                    });
  };
}

Array<double> lower(const Cholesky& factor, int threads) {
  return computed(factor.size(), factor.size(), threads,
                  [&](std::span<double> out, ThreadPool& pool) { factor.copy_to(out, pool); });
}

Array<double> diagonal_of_inverse(const Cholesky& factor, int threads) {
  return to_array(run(threads, [&](ThreadPool& pool) { return inverse_diagonal(factor, pool); }));
}

HeldGram inverse(const Cholesky& factor, int threads) {
  return {run(threads, [&](ThreadPool& pool) { return inverse_gram(factor, pool); })};
}

// The Python exception carries the row as its second argument.
void bind_error(const py::module_& module) {
  static const py::handle type =
      py::exception<NotPositiveDefinite>(module, "NotPositiveDefiniteError", PyExc_ValueError)
          .release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const NotPositiveDefinite& error) {
      py::set_error(type, py::make_tuple(error.what(), error.row()));
    }
  });
}

}  // namespace

void bind_cholesky(const py::module_& module) {
  using py::literals::operator""_a;
  bind_error(module);
  py::class_<Cholesky>(module, "Cholesky", py::module_local())
      .def(py::init(&factorise), "gram"_a, "diagonal"_a, py::kw_only(), "leading"_a = py::none(),
           "threads"_a, "progress"_a = py::none())
      .def_property_readonly("size", &Cholesky::size)
      .def_property_readonly("diagonal",
                             [](const Cholesky& factor) { return to_array(factor.diagonal()); })
      .def_property_readonly("log_determinant", &log_determinant)
      .def("lower", &lower, py::kw_only(), "threads"_a)
      .def("solve", acting(FactorAction::kSolve), "columns"_a, py::kw_only(), "threads"_a)
      .def("solve_lower", acting(FactorAction::kSolveLower), "columns"_a, py::kw_only(),
           "threads"_a)
      .def("multiply_lower", acting(FactorAction::kMultiplyLower), "columns"_a, py::kw_only(),
           "threads"_a)
      .def("inverse_diagonal", &diagonal_of_inverse, py::kw_only(), "threads"_a)
      .def("inverse", &inverse, py::kw_only(), "threads"_a);
}

}  // namespace gramian::bindings
