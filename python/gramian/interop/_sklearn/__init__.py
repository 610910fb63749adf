"""Conversions to and from scikit-learn's support vector machines, and the patch of them."""
