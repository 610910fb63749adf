"""libsvm's data and model files, to and from plain arrays. Only `export` needs scikit-learn."""
