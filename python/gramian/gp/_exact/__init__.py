"""The exact method, on the Cholesky factor of the whole kernel matrix."""
