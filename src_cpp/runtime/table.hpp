// A view of float64 rows of one length, which lie one after another.
#pragma once

#include "runtime/index.hpp"

namespace gramian {

struct Table {
  const double* values = nullptr;
  Index rows = 0;
  Index columns = 0;

  const double* operator[](Index row) const { return values + row * columns; }
  Table first(Index count) const { return {values, count, columns}; }
};

}  // namespace gramian
