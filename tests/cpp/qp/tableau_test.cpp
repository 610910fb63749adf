#include "qp/tableau.hpp"

#include <cmath>

#include "../check.hpp"
#include "gram/gram.hpp"

namespace gramian::test {
namespace {

using Square = std::vector<std::vector<double>>;

// Positive definite, for distinct points.
double entry(Index p, Index q) {
  return (p == q ? 1 : 0) +
         std::exp(-std::abs(std::sin(static_cast<double>(p)) - std::sin(static_cast<double>(q))));
}

// The tableau of these points by its definition, one sweep after another.
Square swept(Indices points, const Tableau& tableau) {
  const Index size = std::ssize(points);
  Square t(size, std::vector<double>(size));
  for (Index i = 0; i < size; ++i) {
    std::ranges::transform(points, t[i].begin(), [&](Index q) { return entry(points[i], q); });
  }
  for (Index k = 0; k < size; ++k) {
    const std::vector<double> column = t[k];
    for (Index i = 0; tableau.is_basic(k) && i < size; ++i) {
      for (Index j = 0; j < size; ++j) {
        t[i][j] = (i == k || j == k ? 0 : t[i][j]) -
                  (i == k ? -1 : column[i]) * (j == k ? -1 : column[j]) / column[k];
      }
    }
  }
  return t;
}

}  // namespace

// Its sizes cross the edges of strips and bands, and its pivots outnumber those that can pend.
void tableau_matches_plain_sweeps() {
  ThreadPool pool(2);
  Tableau tableau(400, pool);
  std::vector<Index> points;
  std::vector<double> column(round_up(400, kPanel));
  for (Index next = 0; const Index count : {3, 70, 0, 230, 1, 45}) {
    for (Index c = 0; c < count; ++c) {
      points.push_back(next++);
    }
    const Index size = std::ssize(points);
    const Tile<double> columns(count, size);
    for (Index c = 0; c < count; ++c) {
      std::ranges::transform(points, columns[c],
                             [&](Index q) { return entry(points[size - count + c], q); });
    }
    tableau.append(columns.rows());
    for (Index place = 0; place < size; ++place) {
      if ((place % 7 == count % 7) == tableau.is_basic(place)) {
        tableau.read_column(place, column);
        tableau.pivot(place, column);
      }
    }
    const Square expected = swept(points, tableau);
    for (Index j = 0; j < size; ++j) {
      tableau.read_column(j, column);
      for (Index i = 0; i < size; ++i) {
        check(std::abs(column[i] - expected[i][j]) <= 1e-10, "each entry is the swept matrix's");
      }
    }
    points = gather(points, tableau.keep_basic(2));
  }
}

}  // namespace gramian::test
