// The primal active-set method on a working set, for faces on which pair updates would crawl.
//
// Some variables are basic: they follow the others so as to keep their gradients equal within each
// group, and its sum as it is. The tableau of K, bordered by the sums and swept on those variables,
// says how. A step moves the violator j with the steepest edge, G_j² / T_jj. A basic variable that
// meets a bound on the way leaves the basis, and j enters it if it comes to rest between its own.
// So the objective never rises, and the number of steps doesn't depend on K's condition.
//
// Only positive curvature is pivoted on. Along an edge without it, as with copies of a point or an
// indefinite kernel, the step goes on to a bound.
//
// The basis is kept from one working set to the next. Its errors, and those of the caller's
// gradients, leave the basic gradients unequal, so each set begins with a Newton step on them.
//
// A variable joins the tableau through the basis's explicit inverse, which loses twice the digits
// that sweeping K itself does. Where those are needed, the tableau can be made afresh for each set.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "gram/gram.hpp"
#include "qp/programme.hpp"
#include "qp/tableau.hpp"

namespace gramian {

class Pivoting {
 public:
  // For working sets of up to so many variables.
  Pivoting(const Gram& gram, std::span<const double> diagonal, Index capacity, ThreadPool& pool);

  // The names of the basic variables.
  const std::vector<Index>& basis() const { return basis_; }
  const Tableau& tableau() const { return tableau_; }

  // Takes up an earlier tableau of the same K, whose basic variables now have these names.
  void resume(const Tableau::Contents& tableau, std::vector<Index> basis) {
    tableau_.assign(tableau);
    basis_ = std::move(basis);
  }

  // Improves the variables' values until their gap is at most `target`, or it must stop, or
  // rounding bars the way. Returns the number of steps, of which the Newton step is the first.
  //
  // The set must begin with the basis. Each variable has a name of the caller's choice, its `point`
  // is its row of the Gram matrix, and its `linear` is its current gradient.
  Index improve(std::span<Variable> variables, Indices names, double target,
                const std::function<bool(Index steps)>& must_stop);

  // Makes the next set sweep the same basis anew, at f³/2 multiply-adds for f basic variables.
  void forget_tableau();

 private:
  const Gram& gram_;
  std::span<const double> diagonal_;
  ThreadPool& pool_;
  Tableau tableau_;
  std::vector<Index> basis_;
};

}  // namespace gramian
