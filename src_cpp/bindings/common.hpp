// What the bindings share: array types, argument checks, and running without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <memory>
#include <span>
#include <stdexcept>

#include "bindings/array.hpp"
#include "bindings/gil.hpp"
#include "gram/gram.hpp"
#include "runtime/progress.hpp"
#include "runtime/table.hpp"
#include "runtime/thread_pool.hpp"

namespace gramian::bindings {

namespace py = pybind11;

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

inline std::span<double> mutable_view(Array<double>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

// NumPy's own copy would give up the GIL, outside the guards of gil.hpp.
template <class Container>
auto to_array(const Container& values) {
  Array<typename Container::value_type> array(std::ssize(values));
  std::ranges::copy(values, array.mutable_data());
  return array;
}

inline void require(bool condition, const char* message) {
  if (!condition) {
    throw std::invalid_argument(message);
  }
}

inline bool has_shape(const py::array& array, std::initializer_list<Index> shape) {
  return std::ranges::equal(std::span(array.shape(), array.ndim()), shape);
}

inline Table table_of(const Array<double>& array) {
  require(array.ndim() == 2, "A matrix must have two dimensions.");
  return {array.data(), array.shape(0), array.shape(1)};
}

// A share in a Python object, which any thread may drop.
inline std::shared_ptr<py::object> share(py::object object) {
  return {new py::object(std::move(object)), [](const py::object* held) {
            const WithGil gil;
            delete held;
          }};
}

// Runs work(pool, progress) without the GIL. Ctrl-C cancels it, and `observer`, unless it is None,
// is told of its progress.
template <class Work>
auto run_observed(int threads, const py::object& observer, Work work) {
  require(threads >= 1, "threads must be at least 1.");
  claim_thread_storage();
  Progress progress;
  const WithoutGil unlocked;
  ThreadPool pool(threads, [&] {
    const WithGil gil;
    if (PyErr_CheckSignals() != 0) {
      throw py::error_already_set();
    }
    if (!observer.is_none()) {
      call_python(observer, progress.share_done.load(), progress.gap.load());
    }
  });
  return work(pool, progress);
}

template <class Work>
auto run(int threads, Work work) {
  return run_observed(threads, py::none(), [&](ThreadPool& pool, Progress&) { return work(pool); });
}

// A new array, which write(span, pool) fills without the GIL.
template <class Write>
Array<double> computed(Index rows, Index columns, int threads, Write write) {
  Array<double> result({rows, columns});
  run(threads, [&, out = mutable_view(result)](ThreadPool& pool) { write(out, pool); });
  return result;
}

// The Python class Gram.
struct HeldGram {
  GramPtr gram;
};

void bind_grams(py::module_& module);
void bind_evaluation(py::module_& module);
void bind_smo(py::module_& module);
void bind_cholesky(const py::module_& module);
void bind_neighbours(const py::module_& module);
void bind_vecchia(const py::module_& module);
void bind_io(py::module_& module);

}  // namespace gramian::bindings
