"""Train an SVM on handwritten digits, then on a large generated problem, each beside libsvm."""

import argparse
import time

from numpy.typing import NDArray
from sklearn import svm
from sklearn.datasets import load_digits, make_classification
from sklearn.model_selection import train_test_split

import gramian


def compare(title: str, X: NDArray, y: NDArray, **params: float) -> None:
    """Fit both libraries to four fifths of the rows, and score them on the rest."""
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    print(f"\n{title}: {len(X_train):,} training rows, {X.shape[1]} features", flush=True)
    models = {"gramian": gramian.SVC(**params), "libsvm": svm.SVC(cache_size=2000, **params)}
    fit_seconds = {}
    for name, model in models.items():
        start = time.perf_counter()
        model.fit(X_train, y_train)
        fitted = time.perf_counter()
        accuracy = model.score(X_test, y_test)
        scored = time.perf_counter()
        fit_seconds[name] = fitted - start
        print(
            f"  {name:8} fit {fit_seconds[name]:7.3f} s   predict {scored - fitted:6.3f} s   "
            f"accuracy {accuracy:.2%}   {len(model.support_):,} support vectors",
            flush=True,
        )
    print(f"  libsvm's fit takes {fit_seconds['libsvm'] / fit_seconds['gramian']:.1f}× as long")


def main() -> None:
    """Run both comparisons."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=40_000, help="of the generated problem")
    rows = parser.parse_args().rows
    compare("Handwritten digits", *load_digits(return_X_y=True), C=10)
    X, y = make_classification(
        n_samples=rows, n_features=20, n_informative=10, n_clusters_per_class=8, random_state=0
    )
    compare("Generated clusters (libsvm may need half a minute)", X, y, C=10)


if __name__ == "__main__":
    main()
