// Kernel formulas, and the computations on small neighbourhoods that use them.
#include "gp/vecchia.hpp"

#include <pybind11/stl.h>

#include <string>

#include "bindings/common.hpp"
#include "gp/kriging.hpp"

namespace gramian::bindings {
namespace {

using py::literals::operator""_a;
using Slot = std::optional<Index>;

void require_below(Indices indices, Index end, Index lowest = 0) {
  require(std::ranges::all_of(indices, [=](Index i) { return lowest <= i && i < end; }),
          "An index is out of range.");
}

void add_factor(KernelFormula& formula, const std::string& family, std::vector<Index> columns,
                std::vector<double> scale,
                const std::vector<std::tuple<Index, Index, double, Index>>& tangents, double gamma,
                double coef0, int degree, double alpha, Slot gamma_slot, Slot coef0_slot,
                Slot alpha_slot) {
  require(degree >= 0 && alpha > 0 && scale.size() == columns.size(),
          "A factor needs a valid degree and alpha, and one scale for each column.");
  require_below(columns, formula.columns);
  for (const Slot slot : {gamma_slot, coef0_slot, alpha_slot}) {
    require(!slot || (*slot >= 0 && *slot < formula.slots), "An index is out of range.");
  }
  std::vector<Tangent> moves;
  for (const auto& [feature, column, rate, slot] : tangents) {
    require_below({&feature, 1}, std::ssize(columns));
    require_below({&column, 1}, formula.columns);
    require_below({&slot, 1}, formula.slots);
    moves.push_back({feature, column, rate, slot});
  }
  formula.factors.push_back({{family_named(family), 1, gamma, coef0, degree, alpha},
                             std::move(columns),
                             std::move(scale),
                             std::move(moves),
                             gamma_slot,
                             coef0_slot,
                             alpha_slot});
}

void add_term(KernelFormula& formula, double amplitude, std::vector<Index> factors,
              std::vector<Index> slots) {
  require_below(factors, std::ssize(formula.factors));
  require_below(slots, formula.slots);
  formula.terms.push_back({amplitude, std::move(factors), std::move(slots)});
}

// Keeps what it views alive.
struct HeldNeighbourhoods {
  std::shared_ptr<const KernelFormula> formula;
  py::tuple arrays;
  Neighbourhoods all;
};

HeldNeighbourhoods neighbourhoods(const KernelFormula& given, const Array<double>& points,
                                  const Array<double>& noise, const Array<double>& targets,
                                  const Array<double>& target_noise,
                                  const Array<Index>& neighbours) {
  const Index n = noise.size();
  const Index m = target_noise.size();
  require(has_shape(points, {n, given.columns}) && has_shape(targets, {m, given.columns}) &&
              neighbours.ndim() == 2 && neighbours.shape(0) == m,
          "The points, the targets, their noise and their neighbours disagree in size.");
  require_below(view(neighbours), n, -1);
  const auto formula = std::make_shared<const KernelFormula>(given);
  return {formula,
          py::make_tuple(points, noise, targets, target_noise, neighbours),
          {formula.get(), table_of(points), view(noise), table_of(targets), view(target_noise),
           view(neighbours), neighbours.shape(1)}};
}

py::tuple sums(const HeldNeighbourhoods& held, const Array<double>& values,
               const Array<double>& target_values, Index basis_size, const Array<double>& weights,
               bool differentiate, int threads) {
  const Neighbourhoods& all = held.all;
  const VecchiaTerms terms{table_of(values), table_of(target_values), basis_size, view(weights),
                           differentiate};
  const Index columns = terms.values.columns;
  require(terms.values.rows == all.points.rows && has_shape(weights, {all.targets.rows}) &&
              has_shape(target_values, {all.targets.rows, columns}) && basis_size >= 0 &&
              basis_size < columns,
          "The values and the weights disagree with the points or the targets in size.");
  const VecchiaSums total =
      run(threads, [&](ThreadPool& pool) { return vecchia_sums(all, terms, pool); });
  return py::make_tuple(
      to_array(total.log_determinant),
      to_array(total.moments).reshape({1 + total.parameters, basis_size + 1, columns}),
      to_array(total.information).reshape({total.parameters, total.parameters}));
}

py::tuple kriged(const HeldNeighbourhoods& held, const Array<double>& values, int threads) {
  const Neighbourhoods& all = held.all;
  const Table table = table_of(values);
  require(table.rows == all.points.rows, "There must be a row of values for each point.");
  Array<double> weights({all.targets.rows, all.count});
  Array<double> variances(all.targets.rows);
  Array<double> solutions({all.targets.rows, table.columns, all.count});
  const KrigingResults out{mutable_view(weights), mutable_view(variances), mutable_view(solutions)};
  run(threads, [&](ThreadPool& pool) { krige(all, table, out, pool); });
  return py::make_tuple(weights, variances, solutions);
}

}  // namespace

void bind_vecchia(const py::module_& module) {
  py::class_<KernelFormula>(module, "KernelFormula", py::module_local())
      .def(py::init([](Index columns, Index slots) {
             require(columns >= 0 && slots >= 0, "A count must not be negative.");
             return KernelFormula{{}, {}, columns, slots};
           }),
           "n_columns"_a, "n_slots"_a)
      .def("add_factor", &add_factor, "family"_a, py::kw_only(), "columns"_a, "scale"_a,
           "tangents"_a, "gamma"_a = 1.0, "coef0"_a = 0.0, "degree"_a = 1, "alpha"_a = 1.0,
           "gamma_slot"_a = py::none(), "coef0_slot"_a = py::none(), "alpha_slot"_a = py::none())
      .def("add_term", &add_term, "amplitude"_a, "factors"_a, "slots"_a);

  py::class_<HeldNeighbourhoods>(module, "Neighbourhoods", py::module_local())
      .def(py::init(&neighbourhoods), "formula"_a, "points"_a, "noise"_a, "targets"_a,
           "target_noise"_a, "neighbours"_a)
      .def("vecchia_sums", &sums, "values"_a, "target_values"_a, py::kw_only(), "n_basis"_a,
           "weights"_a, "differentiate"_a, "threads"_a)
      .def("krige", &kriged, "values"_a, py::kw_only(), "threads"_a);
}

}  // namespace gramian::bindings
