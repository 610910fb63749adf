#include "primal/monomials.hpp"

#include <cmath>

namespace gramian {
namespace {

// The length of z.
Index count_factors(const PolynomialForm& form) {
  return form.points->dimension() + (form.profile.coef0 > 0 ? 1 : 0);
}

// An earlier monomial times its own last factor, or a later one.
struct Monomial {
  Index parent;
  Index factor;
  int power;  // of that factor
  double coefficient;
};

// Degree by degree, from the constant 1.
std::vector<Monomial> list_monomials(const PolynomialForm& form) {
  std::vector<Monomial> monomials{{0, 0, 0, 1}};
  Range parents{0, 1};
  for (int degree = 1; degree <= form.profile.degree; ++degree) {
    for (Index p = parents.begin; p < parents.end; ++p) {
      const Monomial parent = monomials[p];
      for (Index factor = parent.factor; factor < count_factors(form); ++factor) {
        const int power = factor == parent.factor ? parent.power + 1 : 1;
        monomials.push_back({p, factor, power, std::sqrt(static_cast<double>(degree) / power)});
      }
    }
    parents = {parents.end, std::ssize(monomials)};
  }
  return monomials;
}

void read_factors(const PolynomialForm& form, Index point, std::vector<double>& z) {
  const double scale = std::sqrt(form.profile.gamma);
  z.assign(form.points->dimension(), 0.0);
  if (form.points->is_sparse()) {
    form.points->sparse_row(point).add_to(z.data(), scale);
  } else {
    const double* x = form.points->dense_row(point);
    std::transform(x, x + z.size(), z.begin(), [scale](double value) { return scale * value; });
  }
  z.push_back(std::sqrt(form.profile.coef0));
}

}  // namespace

std::optional<Index> count_monomials(const PolynomialForm& form, Index limit) {
  if (form.profile.gamma <= 0 || form.profile.coef0 < 0 || form.profile.degree > limit) {
    return std::nullopt;
  }
  Index count = 1;
  for (Index degree = 1; degree <= form.profile.degree && count <= limit; ++degree) {
    count = count * (count_factors(form) + degree - 1) / degree;
  }
  return count <= limit ? std::optional(count) : std::nullopt;
}

Features<double> monomials_of(const PolynomialForm& form, Indices points, ThreadPool& pool) {
  const std::vector<Monomial> monomials = list_monomials(form);
  const Index width = count_monomials(form, std::ssize(monomials)).value_or(0);
  Buffer<double> table(std::ssize(points) * width);
  const auto operations = 16 * static_cast<double>(table.size());
  pool.for_each_piece(std::ssize(points), kPointsPerTask, operations, [&](Range piece) {
    std::vector<double> z;
    std::vector<double> values(monomials.size(), 1.0);
    for (Index i = piece.begin; i < piece.end; ++i) {
      pool.checkpoint();
      read_factors(form, points[i], z);
      for (std::size_t m = 1; m < monomials.size(); ++m) {
        values[m] = values[monomials[m].parent] * z[monomials[m].factor] * monomials[m].coefficient;
      }
      std::copy(values.end() - width, values.end(), &table[i * width]);
    }
  });
  Encoding plain;
  plain.scale = {1};
  return {Points(MatrixView{table.data(), std::ssize(points), width, width, 1}), plain, pool};
}

}  // namespace gramian
