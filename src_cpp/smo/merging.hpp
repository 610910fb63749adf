// Variables that no gradient can tell apart, merged into one whose bounds are the sums of theirs.
//
// They are those of one group and linear term on copies of one point. Any way to share a value out
// again within their bounds has the same objective and the same gap.
#pragma once

#include <vector>

#include "qp/programme.hpp"
#include "runtime/buffer.hpp"
#include "smo/training_set.hpp"

namespace gramian {

class Merger {
 public:
  // Merges the programme's variables in place, and leaves them in the set's order.
  Merger(const TrainingSet& set, Programme& programme, ThreadPool& pool);

  // Shares out the merged values. Each variable is filled in turn, which keeps the support small.
  std::vector<double> spread(const std::vector<double>& merged_values) const;

 private:
  struct Member {
    Index position;  // in the programme
    Index owner;
    double low;
    double high;
  };

  Buffer<Member> members_;                         // in the set's order
  std::vector<std::pair<double, double>> bounds_;  // of the merged variables
};

}  // namespace gramian
