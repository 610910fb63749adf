"""Maximisation of a log likelihood over a box of log-parameters."""
