// Points, and the ways to make a Gram matrix.
#include <string>

#include "bindings/common.hpp"
#include "gp/derivatives.hpp"
#include "gram/composed_gram.hpp"
#include "gram/kernel_gram.hpp"
#include "gram/supplied_gram.hpp"

namespace gramian::bindings {
namespace {

using py::literals::operator""_a;

struct HeldPoints {
  Points points;
  std::shared_ptr<py::object> arrays;
};

struct HeldKernelGram : HeldGram {
  std::shared_ptr<const KernelGram> kernel_gram;
};

// The same Gram matrix, which now keeps the arrays that it views alive.
template <class G>
std::shared_ptr<const G> holding(std::shared_ptr<const G> gram,
                                 std::shared_ptr<py::object> arrays) {
  const G* pointer = gram.get();
  return {std::make_shared<std::pair<std::shared_ptr<py::object>, GramPtr>>(std::move(arrays),
                                                                            std::move(gram)),
          pointer};
}

template <class T>
bool can_view_as(const py::array& array) {
  const auto is_aligned = [](auto bytes) { return bytes % static_cast<Index>(sizeof(T)) == 0; };
  return py::isinstance<py::array_t<T>>(array) && is_aligned(array.strides(0)) &&
         is_aligned(array.strides(1)) && is_aligned(reinterpret_cast<std::uintptr_t>(array.data()));
}

template <class T>
MatrixView view_as(const py::array& array) {
  return {static_cast<const T*>(array.data()), array.shape(0), array.shape(1),
          array.strides(0) / array.itemsize(), array.strides(1) / array.itemsize()};
}

// Replaces the array by a float64 copy if it can't be viewed as it is.
MatrixView view_matrix(py::array& array) {
  require(array.ndim() == 2, "A matrix must have two dimensions.");
  if (can_view_as<float>(array)) {
    return view_as<float>(array);
  }
  if (!can_view_as<double>(array)) {
    array = array.attr("astype")("float64", "order"_a = "C");
  }
  return view_as<double>(array);
}

HeldPoints dense_points(py::array values) {
  const MatrixView matrix = view_matrix(values);
  return {Points(matrix), share(values)};
}

HeldPoints csr_points(const Array<double>& data, const py::array& indices,
                      const Array<std::int64_t>& indptr, Index n_features) {
  constexpr Index kLimit = std::numeric_limits<std::int32_t>::max();
  require(n_features >= 0 && n_features <= kLimit,
          "A sparse matrix may have at most 2,147,483,647 columns. Drop the empty ones.");
  const Array<std::int32_t> features(indices);
  require(features.is(indices) || features.attr("__eq__")(indices).attr("all")().cast<bool>(),
          "The sparse matrix is malformed: an index is out of range. Build it again.");
  return {Points(CsrView{view(data), view(features), view(indptr), n_features}),
          share(py::make_tuple(data, features, indptr))};
}

HeldKernelGram kernel_gram(const HeldPoints& held, const std::string& family,
                           const Array<double>& scale, double amplitude, double gamma, double coef0,
                           int degree, double alpha, int threads) {
  require(degree >= 0 && alpha > 0, "degree must not be negative, and alpha must be positive.");
  const Profile profile{family_named(family), amplitude, gamma, coef0, degree, alpha};
  std::vector<double> scales(view(scale).begin(), view(scale).end());
  auto gram = holding<KernelGram>(
      run(threads,
          [&](ThreadPool& pool) {
            return std::make_shared<KernelGram>(
                held.points, profile, choose_encoding(held.points, profile, scales, pool), pool);
          }),
      held.arrays);
  return {{gram}, gram};
}

struct ShapedDerivatives : Derivatives {
  Index dimension;
};

ShapedDerivatives derivatives(const HeldKernelGram& held, const HeldPoints& others,
                              const HeldGram& weights, int threads) {
  const KernelGram& kernel = *held.kernel_gram;
  const Points& points = others.points;
  require(points.dimension() == kernel.points().dimension() &&
              weights.gram->rows() == kernel.rows() && weights.gram->columns() == points.size(),
          "The points must have the same number of features, and the weights their shape.");
  return {run(threads,
              [&](ThreadPool& pool) { return differentiate(kernel, points, *weights.gram, pool); }),
          points.dimension()};
}

HeldGram python_gram(py::function block, Index rows, Index columns) {
  const auto source = [function = share(std::move(block))](Indices row_ids, Indices column_ids,
                                                           std::span<double* const> out,
                                                           Index first) {
    const WithGil gil;
    const Index height = std::ssize(row_ids);
    const Index width = std::ssize(column_ids);
    const Array<double> values(call_python(*function, to_array(row_ids), to_array(column_ids)));
    require(has_shape(values, {height, width}),
            "The kernel function must return a matrix with a row for each point of its first "
            "argument and a column for each point of its second.");
    for (Index r = 0; r < height; ++r) {
      std::copy_n(values.data() + r * width, width, out[r] + first);
    }
  };
  require(rows >= 0 && columns >= 0, "A shape must not be negative.");
  return {callback_gram(source, rows, columns)};
}

}  // namespace

void bind_grams(py::module_& module) {
  py::class_<HeldPoints>(module, "Points", py::module_local())
      .def_static("dense", &dense_points, "values"_a)
      .def_static("csr", &csr_points, "data"_a, "indices"_a, "indptr"_a, "n_features"_a);

  py::class_<HeldGram>(module, "Gram", py::module_local())
      .def_property_readonly("shape",
                             [](const HeldGram& held) {
                               return py::make_tuple(held.gram->rows(), held.gram->columns());
                             })
      .def_property_readonly("cost_per_entry",
                             [](const HeldGram& held) { return held.gram->costs().per_entry; });

  py::class_<HeldKernelGram, HeldGram>(module, "KernelGram", py::module_local())
      .def(py::init(&kernel_gram), "points"_a, "family"_a, py::kw_only(), "scale"_a,
           "amplitude"_a = 1.0, "gamma"_a = 1.0, "coef0"_a = 0.0, "degree"_a = 1, "alpha"_a = 1.0,
           "threads"_a)
      .def(
          "against",
          [](const HeldKernelGram& held, const HeldPoints& others) {
            return HeldGram{run(1, [&](ThreadPool& pool) {
              return held.kernel_gram->against(others.points, pool);
            })};
          },
          "others"_a)
      .def("differentiate", &derivatives, "others"_a, "weights"_a, py::kw_only(), "threads"_a);

  py::class_<ShapedDerivatives>(module, "Derivatives", py::module_local())
      .def_readonly("total", &ShapedDerivatives::total)
      .def_readonly("by_gamma", &ShapedDerivatives::by_gamma)
      .def_readonly("by_coef0", &ShapedDerivatives::by_coef0)
      .def_readonly("by_alpha", &ShapedDerivatives::by_alpha)
      .def_property_readonly("by_columns", [](const ShapedDerivatives& shaped) {
        return to_array(shaped.by_columns).reshape({Index{-1}, shaped.dimension});
      });

  module.def(
      "constant_gram",
      [](double value, Index rows, Index columns) {
        require(rows >= 0 && columns >= 0, "A shape must not be negative.");
        return HeldGram{constant_gram(value, rows, columns)};
      },
      "value"_a, "rows"_a, "columns"_a);
  module.def(
      "sum_gram",
      [](const HeldGram& a, const HeldGram& b) { return HeldGram{sum_gram(a.gram, b.gram)}; },
      "left"_a, "right"_a);
  module.def(
      "product_gram",
      [](const HeldGram& a, const HeldGram& b) { return HeldGram{product_gram(a.gram, b.gram)}; },
      "left"_a, "right"_a);
  module.def(
      "stored_gram",
      [](py::array matrix) {
        const MatrixView viewed = view_matrix(matrix);
        return HeldGram{holding(stored_gram(viewed), share(matrix))};
      },
      "matrix"_a);
  module.def("callback_gram", &python_gram, "block"_a, "rows"_a, "columns"_a);
}

}  // namespace gramian::bindings
