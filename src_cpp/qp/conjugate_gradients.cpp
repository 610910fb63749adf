#include "qp/conjugate_gradients.hpp"

#include <Eigen/Core>
#include <cmath>

#include "gram/gram.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

// Zeros the entries of variables at a bound, and makes each group's other entries sum to zero.
void project(const std::vector<Variable>& face, std::vector<double>& direction) {
  PerGroup<double> sums{};
  PerGroup<double> counts{};
  for (std::size_t i = 0; i < face.size(); ++i) {
    if (face[i].is_free()) {
      sums[face[i].group] += direction[i];
      counts[face[i].group] += 1;
    }
  }
  const PerGroup<double> means{sums[0] / std::max(counts[0], 1.0),
                               sums[1] / std::max(counts[1], 1.0)};
  for (std::size_t i = 0; i < face.size(); ++i) {
    direction[i] = face[i].is_free() ? direction[i] - means[face[i].group] : 0;
  }
}

double bound_ahead(const Variable& variable, double direction) {
  return direction > 0 ? variable.high : variable.low;
}

// The step at which a variable would meet its bound.
double room(const Variable& variable, double direction) {
  return direction != 0 ? (bound_ahead(variable, direction) - variable.value) / direction
                        : kInfinity;
}

// Moves as far as `wanted`, or to the first bound, and returns the step.
double advance(std::vector<Variable>& face, const std::vector<double>& direction, double wanted) {
  double step = wanted;
  for (std::size_t i = 0; i < face.size(); ++i) {
    step = std::min(step, room(face[i], direction[i]));
  }
  for (std::size_t i = 0; i < face.size(); ++i) {
    Variable& variable = face[i];
    variable.value =
        room(variable, direction[i]) <= step
            ? bound_ahead(variable, direction[i])
            : std::clamp(variable.value + step * direction[i], variable.low, variable.high);
  }
  return step;
}

// The sums are float64, but the matrix stays in T, since reading it is the whole cost.
template <class T>
void multiply(const Tile<T>& matrix, const std::vector<double>& vector, std::vector<double>& image,
              ThreadPool& pool) {
  const Index size = std::ssize(vector);
  const Eigen::Map<const Eigen::VectorXd> weights(vector.data(), size);
  pool.for_each_piece(size, kPanel, static_cast<double>(8 * size * size), [&](Range rows) {
    for (Index r = rows.begin; r < rows.end; ++r) {
      image[r] =
          weights.dot(Eigen::Map<const Eigen::VectorX<T>>(matrix[r], size).template cast<double>());
    }
  });
}

// Curvature below `least_curvature` is rounding.
template <class T>
void minimise(std::vector<Variable>& face, const Tile<T>& matrix, double least_curvature,
              double target, Index max_steps, ThreadPool& pool) {
  std::vector<double> residual(face.size());
  std::ranges::transform(face, residual.begin(), [](const Variable& v) { return -v.linear; });
  std::vector<double> direction(face.size());
  std::vector<double> image(face.size());
  double last_norm = kInfinity;
  for (Index steps = 0; steps < max_steps; ++steps) {
    project(face, residual);
    const double norm = dot(residual, residual);
    if (!(std::sqrt(norm) > target / 2)) {
      return;
    }
    for (std::size_t i = 0; i < face.size(); ++i) {
      direction[i] = residual[i] + norm / last_norm * direction[i];
    }
    project(face, direction);
    multiply(matrix, direction, image, pool);
    const double curvature =
        std::max(dot(direction, image), least_curvature * dot(direction, direction));
    const double wanted = dot(residual, direction) / curvature;
    if (!std::isfinite(wanted) || wanted <= 0) {
      return;
    }
    const double step = advance(face, direction, wanted);
    for (std::size_t i = 0; i < face.size(); ++i) {
      residual[i] -= step * image[i];
    }
    last_norm = step < wanted ? kInfinity : norm;
  }
}

}  // namespace

template <class T>
void minimise_on_face(std::span<Variable> variables, std::span<T* const> block, double target,
                      double budget, ThreadPool& pool) {
  std::vector<Index> members = indices_of({0, std::ssize(variables)});
  std::erase_if(members, [&](Index i) { return !variables[i].is_free(); });
  const Index size = std::ssize(members);
  std::vector<Variable> face;
  const Tile<T> matrix(size, size);
  double largest = 0;
  for (Index r = 0; r < size; ++r) {
    face.push_back(variables[members[r]]);
    largest = std::max<double>(largest, std::abs(block[members[r]][members[r]]));
  }
  pool.for_each_piece(size, kPanel, static_cast<double>(16 * size * size), [&](Range rows) {
    for (Index r = rows.begin; r < rows.end; ++r) {
      std::ranges::transform(members, matrix[r], [&](Index c) { return block[members[r]][c]; });
    }
  });
  const auto step_cost = static_cast<double>((size + 1) * (size + tuning::kConjugateStepOverhead));
  minimise(face, matrix, std::numeric_limits<T>::epsilon() * largest, target,
           static_cast<Index>(budget / step_cost), pool);
  for (Index r = 0; r < size; ++r) {
    variables[members[r]].value = face[r].value;
  }
}

template void minimise_on_face(std::span<Variable>, std::span<float* const>, double, double,
                               ThreadPool&);
template void minimise_on_face(std::span<Variable>, std::span<double* const>, double, double,
                               ThreadPool&);

}  // namespace gramian
