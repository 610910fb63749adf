"""What users bring from scikit-learn: its kernels, and the arguments of its estimators."""
