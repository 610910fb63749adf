#include "io/sparse_text.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <utility>

#include "io/decimal.hpp"

namespace gramian {
namespace {

bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// Returns an empty word at the end of the line.
std::string_view take_word(std::string_view& line) {
  std::size_t begin = 0;
  while (begin < line.size() && is_blank(line[begin])) ++begin;
  std::size_t end = begin;
  while (end < line.size() && !is_blank(line[end])) ++end;
  const std::string_view word = line.substr(begin, end - begin);
  line.remove_prefix(end);
  return word;
}

std::optional<std::int32_t> parse_index(std::string_view text) {
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  std::uint32_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  const bool is_whole = error == std::errc() && end == text.data() + text.size();
  if (!is_whole || std::cmp_greater(index, kLargestFeatureIndex)) return std::nullopt;
  return static_cast<std::int32_t>(index);
}

bool append_feature(std::string_view word, std::string_view& line, SparseText& rows) {
  const std::size_t colon = word.find(':');
  if (colon == std::string_view::npos) return false;
  const auto index = parse_index(word.substr(0, colon));
  // libsvm allows blanks after the colon, which files with aligned columns have.
  const auto value = parse_decimal(word.ends_with(':') ? take_word(line) : word.substr(colon + 1));
  if (!index || !value) return false;
  rows.indices.push_back(*index);
  rows.values.push_back(*value);
  return true;
}

// Returns false if an index occurs twice.
bool sort_last_row(SparseText& rows) {
  const Range row{rows.row_starts.back(), std::ssize(rows.indices)};
  const auto indices = slice(rows.indices, row);
  const auto values = slice(rows.values, row);
  const auto increases = [&] {
    return std::ranges::adjacent_find(indices, std::greater_equal()) == indices.end();
  };
  if (increases()) return true;
  std::vector<std::pair<std::int32_t, double>> features(row.size());
  for (Index k = 0; k < row.size(); ++k) features[k] = {indices[k], values[k]};
  std::ranges::sort(features);
  for (Index k = 0; k < row.size(); ++k) {
    indices[k] = features[k].first;
    values[k] = features[k].second;
  }
  return increases();
}

std::optional<TextFault> append_row(std::string_view line, Index number, Index n_leading,
                                    SparseText& rows) {
  std::string_view word = take_word(line);
  if (word.empty()) return std::nullopt;
  for (Index k = 0; k < n_leading; ++k, word = take_word(line)) {
    const auto value = parse_decimal(word);
    if (!value) return TextFault{number, word, true};
    rows.leading.push_back(*value);
  }
  for (; !word.empty(); word = take_word(line)) {
    if (!word.starts_with("qid:") && !append_feature(word, line, rows)) {
      return TextFault{number, word, false};
    }
  }
  if (!sort_last_row(rows)) return TextFault{number, {}, false};
  rows.row_starts.push_back(std::ssize(rows.indices));
  rows.lines.push_back(number);
  return std::nullopt;
}

}  // namespace

SparseText parse_sparse_text(std::string_view text, Index n_leading) {
  SparseText rows;
  const auto most_features = std::ranges::count(text, ':');
  rows.indices.reserve(most_features);
  rows.values.reserve(most_features);
  for (Index number = 0; !text.empty() && !rows.fault; ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    rows.fault = append_row(line.substr(0, line.find('#')), number, n_leading, rows);
  }
  return rows;
}

}  // namespace gramian
