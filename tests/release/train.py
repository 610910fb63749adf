"""Train with an installed gramian. An argument names the instruction set that it must choose."""

import platform
import sys
import tempfile
from pathlib import Path

import numpy as np
import sklearn

import gramian

info = gramian.build_info()
print(f"Python {platform.python_version()}, scikit-learn {sklearn.__version__}, {info}")
assert Path(gramian.__file__).is_relative_to(sys.prefix), gramian.__file__
assert sys.argv[1:] in ([], [info["instruction_set"]])

X, queries = np.random.default_rng(0).uniform(-2, 2, (2, 400, 2))
heights, truth = (np.sin(2 * points[:, 0]) + points[:, 1] for points in (X, queries))

classifier = gramian.SVC(C=100, gamma=1).fit(X, heights > 0)
assert classifier.score(queries, truth > 0) > 0.95

process = gramian.GaussianProcessRegressor(noise=1e-4).fit(X[:200], heights[:200])
assert process.score(queries, truth) > 0.999

with tempfile.TemporaryDirectory() as folder:
    gramian.save(classifier, path := Path(folder, "model"))
    assert np.array_equal(gramian.load(path).predict(queries), classifier.predict(queries))
