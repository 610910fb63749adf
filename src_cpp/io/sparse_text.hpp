// The lines of libsvm's data and model files: some numbers, and then features as index:value.
//
// Words are parted by blanks, # starts a comment, and a line without words is skipped. A word
// qid:... is ignored. Indices may come in any order, but not twice.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/index.hpp"

namespace gramian {

// The number of columns is one more, and must fit 32 bits too.
constexpr std::int32_t kLargestFeatureIndex = std::numeric_limits<std::int32_t>::max() - 1;

// Where parsing stopped. Naming the cause is left to the caller.
struct TextFault {
  Index line = 0;
  std::string_view word;  // empty if the line lacks a number or repeats an index
  bool is_leading = false;
};

// Lines count from 0. After a fault, nothing else is meaningful.
struct SparseText {
  std::vector<double> leading;  // row by row
  std::vector<double> values;   // these three are a CSR matrix with sorted indices
  std::vector<std::int32_t> indices;
  std::vector<Index> row_starts = {0};
  std::vector<Index> lines;  // of each row
  std::optional<TextFault> fault;
};

// `text` holds whole lines, each with `n_leading` numbers before its features.
SparseText parse_sparse_text(std::string_view text, Index n_leading);

}  // namespace gramian
