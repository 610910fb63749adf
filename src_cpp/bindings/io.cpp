// The parser of libsvm's text. Python hands it a block at a time, and answers Ctrl-C in between.
#include <string_view>

#include "bindings/common.hpp"
#include "io/sparse_text.hpp"

namespace gramian::bindings {
namespace {

py::tuple parse_rows(std::string_view text, Index n_leading) {
  const SparseText rows = [&] {
    const WithoutGil unlocked;
    return parse_sparse_text(text, n_leading);
  }();
  py::object fault = py::none();
  if (rows.fault) {
    fault = py::make_tuple(rows.fault->line, std::string(rows.fault->word), rows.fault->is_leading);
  }
  return py::make_tuple(to_array(rows.leading), to_array(rows.values), to_array(rows.indices),
                        to_array(rows.row_starts), to_array(rows.lines), fault);
}

}  // namespace

void bind_io(py::module_& module) {
  module.attr("largest_feature_index") = kLargestFeatureIndex;
  module.def("parse_rows", &parse_rows, py::arg("text"), py::arg("n_leading"));
}

}  // namespace gramian::bindings
