// The index of nearest neighbours.
#include <pybind11/stl.h>

#include <cmath>

#include "bindings/common.hpp"
#include "spatial/neighbour_index.hpp"

namespace gramian::bindings {
namespace {

Table coordinates(const Array<double>& points) {
  require(std::ranges::all_of(view(points), [](double x) { return std::abs(x) < 1e150; }),
          "The points are so many length scales apart that their distances overflow. Use longer "
          "length scales, or drop the outlying rows.");
  return table_of(points);
}

NeighbourIndex build_index(const Array<double>& points, int threads) {
  const Table table = coordinates(points);
  require(table.rows > 0 && table.columns > 0, "An index needs points, and they need features.");
  return run(threads, [&](ThreadPool& pool) { return NeighbourIndex(table, pool); });
}

// A row of `count` neighbours for each query, from find(queries, out, pool).
template <class Find>
Array<Index> neighbours_of(const NeighbourIndex& index, const Array<double>& queries,
                           const Array<Index>& for_each_query, Index count, int threads,
                           Find find) {
  const Table table = coordinates(queries);
  require(table.columns == index.dimension() && has_shape(for_each_query, {table.rows}),
          "The queries must have the points' features, and one row number each.");
  Array<Index> result({table.rows, count});
  const std::span out(result.mutable_data(), result.size());
  run(threads, [&](ThreadPool& pool) { find(table, out, pool); });
  return result;
}

void require_quota(const NeighbourIndex& index, Quota quota) {
  require(
      std::min(quota.limit, quota.count) >= 0 && std::max(quota.limit, quota.count) <= index.size(),
      "A limit or a count of neighbours must lie between 0 and the number of points.");
}

Array<Index> predecessors(const NeighbourIndex& index, const Array<double>& queries,
                          const Array<Index>& limits, Index count, int threads) {
  require_quota(index, {0, count});
  for (const Index limit : view(limits)) {
    require_quota(index, {limit, count});
  }
  return neighbours_of(index, queries, limits, count, threads,
                       [&](Table table, std::span<Index> out, ThreadPool& pool) {
                         index.predecessors(table, view(limits), count, out, pool);
                       });
}

Array<Index> around(const NeighbourIndex& index, const Array<double>& queries,
                    const std::vector<std::pair<Index, Index>>& pairs, const Array<Index>& excluded,
                    int threads) {
  std::vector<Quota> quotas;
  Index total = 0;
  for (const auto& [limit, count] : pairs) {
    require_quota(index, quotas.emplace_back(Quota{limit, count}));
    total += count;
  }
  return neighbours_of(index, queries, excluded, total, threads,
                       [&](Table table, std::span<Index> out, ThreadPool& pool) {
                         index.around(table, quotas, view(excluded), out, pool);
                       });
}

}  // namespace

void bind_neighbours(const py::module_& module) {
  using py::literals::operator""_a;
  py::class_<NeighbourIndex>(module, "NeighbourIndex", py::module_local())
      .def(py::init(&build_index), "points"_a, py::kw_only(), "threads"_a)
      .def_property_readonly("order",
                             [](const NeighbourIndex& index) { return to_array(index.order()); })
      .def("predecessors", &predecessors, "queries"_a, "limits"_a, "count"_a, py::kw_only(),
           "threads"_a)
      .def("around", &around, "queries"_a, "quotas"_a, "excluded"_a, py::kw_only(), "threads"_a);
}

}  // namespace gramian::bindings
