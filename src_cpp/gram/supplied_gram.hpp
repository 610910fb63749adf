// Gram matrices whose entries come from outside the engine. They are taken as exact.
#pragma once

#include <functional>

#include "gram/gram.hpp"
#include "points/points.hpp"

namespace gramian {

// out[r][first + c] = K(rows[r], columns[c])
using EntrySource =
    std::function<void(Indices rows, Indices columns, std::span<double* const> out, Index first)>;

// A function that reads entries from memory, and that any thread may call.
GramPtr lookup_gram(EntrySource source, Index rows, Index columns);

// A precomputed matrix, which must outlive the result.
GramPtr stored_gram(MatrixView matrix);

// A function with a high cost per call, which is asked for large blocks on the calling thread.
GramPtr callback_gram(EntrySource source, Index rows, Index columns);

}  // namespace gramian
