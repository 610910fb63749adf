#include "gram/pair_decisions.hpp"

#include <array>

#include "gram/column_group.hpp"
#include "gram/evaluate.hpp"

namespace gramian {
namespace {

// The same as below for a single column, where a sum runs along the rows and not across columns.
template <class Use>
void for_each_lone_decision(const Gram& gram, const PairModel& model, ThreadPool& pool, Use use) {
  std::vector<double> column(gram.rows());
  fill_matrix(gram, column, pool);
  const auto sum = [&](Index owner, Index coefficient_row) {
    const auto values = slice(column, model.classes[owner]);
    const double* weights =
        model.dual_coef.data() + coefficient_row * gram.rows() + model.classes[owner].begin;
    return std::transform_reduce(values.begin(), values.end(), weights, 0.0);
  };
  const Index classes = std::ssize(model.classes);
  for (Index a = 0, number = 0; a < classes; ++a) {
    for (Index b = a + 1; b < classes; ++b, ++number) {
      double value = model.intercept[number] + sum(a, b - 1) + sum(b, a);
      use(ClassPair{number, a, b}, Range{0, 1}, std::span(&value, 1));
    }
  }
}

// Calls use(pair, columns, values), for each panel of columns and then each pair in order.
template <class Use>
void for_each_decision(const Gram& gram, const PairModel& model, ThreadPool& pool, Use use) {
  if (gram.columns() == 1 && model.classes.size() > 2) {
    for_each_lone_decision(gram, model, pool, use);
    return;
  }
  const std::vector<Index> support = indices_of({0, gram.rows()});
  const Index classes = std::ssize(model.classes);
  const double operations = gram.operations(static_cast<double>(gram.rows() * gram.columns()));
  const Index group = std::min(group_width(gram, gram.columns()), 4 * kPanel);
  pool.for_each_piece(gram.columns(), group, operations, [&](Range piece) {
    const Tile<double> tile(gram.rows(), kPanel);
    std::vector<const double*> rows(gram.rows());
    std::vector<double> weights(gram.rows());
    std::size_t terms = 0;
    const auto add_terms = [&](Index owner, Index coefficient_row) {
      for (Index i = model.classes[owner].begin; i < model.classes[owner].end; ++i) {
        rows[terms] = tile[i];
        weights[terms] = model.dual_coef[coefficient_row * gram.rows() + i];
        terms += weights[terms] != 0 ? 1 : 0;
      }
    };
    for (Index left = piece.begin; left < piece.end; left += kPanel) {
      const Range columns = piece.piece(left, kPanel);
      ColumnGroup<double>(gram, indices_of(columns)).fill(support, tile.rows(), 0, pool);
      std::array<double, kPanel> storage;
      const auto values = std::span(storage).first(columns.size());
      Index number = 0;
      for (Index a = 0; a < classes; ++a) {
        pool.checkpoint();
        for (Index b = a + 1; b < classes; ++b, ++number) {
          terms = 0;
          add_terms(a, b - 1);
          add_terms(b, a);
          std::ranges::fill(values, model.intercept[number]);
          add_weighted_rows<double>(std::span(rows).first(terms), weights, 0, values);
          use(ClassPair{number, a, b}, columns, values);
        }
      }
    }
  });
}

}  // namespace

void pair_decisions(const Gram& gram, const PairModel& model, std::span<double> out,
                    ThreadPool& pool) {
  const Index pairs = std::ssize(model.intercept);
  for_each_decision(gram, model, pool,
                    [&](ClassPair pair, Range columns, std::span<double> values) {
                      for (Index c = 0; c < columns.size(); ++c) {
                        out[(columns.begin + c) * pairs + pair.number] = values[c];
                      }
                    });
  require_finite(out);
}

void pair_votes(const Gram& gram, const PairModel& model, bool first_wins_draws,
                std::span<double> votes, std::span<double> confidences, ThreadPool& pool) {
  const Index classes = std::ssize(model.classes);
  std::ranges::fill(votes, 0.0);
  std::ranges::fill(confidences, 0.0);
  for_each_decision(gram, model, pool,
                    [&](ClassPair pair, Range columns, std::span<double> values) {
                      for (Index c = 0; c < columns.size(); ++c) {
                        const Index row = (columns.begin + c) * classes;
                        const bool first_wins = values[c] == 0 ? first_wins_draws : values[c] > 0;
                        votes[row + (first_wins ? pair.first : pair.second)] += 1;
                        confidences[row + pair.first] += values[c];
                        confidences[row + pair.second] -= values[c];
                      }
                    });
  require_finite(confidences);
}

}  // namespace gramian
