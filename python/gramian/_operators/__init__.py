"""Kernel matrices as operators: sums of their rows, factors, and iterative solvers."""
