#include "qp/subproblem.hpp"

#include "linalg/weighted_rows.hpp"
#include "qp/conjugate_gradients.hpp"
#include "qp/pair_updates.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

// Brings the gradients up to date with the values, and then `known_values` too.
template <class T>
void refresh_gradients(std::span<Variable> variables, std::span<T* const> block,
                       std::vector<double>& known_values) {
  std::vector<const T*> rows;
  std::vector<T> steps;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (variables[i].value != known_values[i]) {
      rows.push_back(block[i]);
      steps.push_back(static_cast<T>(variables[i].value - known_values[i]));
      known_values[i] = variables[i].value;
    }
  }
  std::vector<double> changes(variables.size());
  add_weighted_rows<T>(rows, steps, 0, changes);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    variables[i].linear += changes[i];
  }
}

}  // namespace

template <class T>
Index solve_subproblem(std::span<Variable> variables, std::span<T* const> block, double target,
                       Index max_updates, ThreadPool& pool) {
  const Index size = std::ssize(variables);
  std::vector<double> known_values(size);
  std::ranges::transform(variables, known_values.begin(), &Variable::value);
  Index updates = 0;
  for (Index run = tuning::kFirstRunPerPlace * size + tuning::kFirstRunExtra;; run *= 2) {
    const Index allowed = std::min(run, max_updates - updates);
    const Index made = update_pairs<T>(variables, block, target, allowed);
    updates += made;
    if (made < run) {
      return updates;
    }
    refresh_gradients(variables, block, known_values);
    const auto scanned = static_cast<double>(run * (size + tuning::kPairUpdateOverhead));
    minimise_on_face<T>(variables, block, target, tuning::kPairUpdateCost * scanned, pool);
    refresh_gradients(variables, block, known_values);
  }
}

template Index solve_subproblem(std::span<Variable>, std::span<float* const>, double, Index,
                                ThreadPool&);
template Index solve_subproblem(std::span<Variable>, std::span<double* const>, double, Index,
                                ThreadPool&);

}  // namespace gramian
