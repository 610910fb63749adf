"""Regression by the approximation of Vecchia (1988): each point depends on a few near ones."""
