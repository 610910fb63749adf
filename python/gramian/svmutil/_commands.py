"""Training, prediction and scoring, by the code of ``gramian train`` and ``gramian predict``."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gramian.cli._arguments import switch
from gramian.cli._predict import announce, print_score
from gramian.cli._summary import accuracy, regression_scores
from gramian.cli._train import check_rows
from gramian.io._libsvm.model import LibsvmModel
from gramian.io._libsvm.text import Rows
from gramian.svmutil._data import as_labels, as_matrix, svm_problem
from gramian.svmutil._model import check_model, svm_model
from gramian.svmutil._parameter import flags_in, options_of, parameter_of, svm_parameter

Scores = tuple[float, float, float]


def svm_train(arg1: Any, arg2: Any = None, arg3: Any = None) -> Any:
    """Train a model, as ``svm_train(y, x, options)`` or ``svm_train(problem, options)``.

    Parameters
    ----------
    arg1, arg2, arg3
        `y` and `x` as for `svm_problem`, or such a problem. Then the options, if there are any:
        the flags of ``svm-train``, or an `svm_parameter`.

    Returns
    -------
    svm_model or float
        With ``-v``, the cross-validated accuracy in percent, or a regressor's mean squared error.
    """
    is_problem = isinstance(arg1, svm_problem)
    given = arg2 if is_problem else arg3
    options = options_of(given if isinstance(given, svm_parameter) else svm_parameter(given))
    is_kernel = options.kernel_type == "precomputed"
    problem = arg1 if is_problem else svm_problem(arg1, arg2, is_kernel)
    if not problem.l:
        raise ValueError("x has no rows. Pass at least one.")
    X, y = problem._X, as_labels(problem.y, problem.l)
    options.data_file, options.gamma = "The problem", options.gamma or 1 / max(problem.n, 1)
    check_rows(Rows(y[:, np.newaxis], X, np.arange(len(y)) + 1), options)

    from gramian.cli import _fitting  # noqa: PLC0415 (scikit-learn is slow to load)

    if options.n_folds:
        return _fitting.cross_validate(X, y, options, options.n_folds)
    model = _fitting.fit(X, y, options)
    assert isinstance(model, LibsvmModel)  # since there is no -s 5
    return svm_model(model, parameter_of(options))


def svm_predict(
    y: Any, x: Any, m: svm_model, options: str | Sequence[str] = ""
) -> tuple[list[float], Scores, list[list[float]]]:
    """Predict, and print the score.

    Parameters
    ----------
    y : sequence of numbers
        The true labels, for the score. Pass ``[]`` if they are unknown.
    x : list of rows, array or sparse matrix
        As for `svm_problem`.
    m : svm_model
    options : str, default=""
        ``-b 1`` asks for probabilities, and ``-q`` for silence.

    Returns
    -------
    labels : list of float
    scores : tuple
        The result of `evaluations`.
    values : list of lists
        For each row, the decision value of each pair of classes, or with ``-b 1`` the probability
        of each class. Their order is that of ``m.get_labels()``.
    """
    model, flags = check_model(m)._model, dict(flags_in(options, {"-b": 1, "-q": 0}))
    quiet, with_probabilities = "-q" in flags, switch("-b", *flags.get("-b", ["0"]))
    X = as_matrix(x, is_kernel=model.kernel_type == "precomputed")
    labels = as_labels(y, X.shape[0]) if len(y) else np.zeros(X.shape[0])
    announce(model, with_probabilities=with_probabilities, quiet=quiet)
    predictor = m._predictors[with_probabilities]
    predict = predictor.predict if with_probabilities else predictor.predict_with_values
    table = predict(X) if len(labels) else np.empty((0, 1))
    print_score(model, table[:, 0], labels, quiet=quiet)
    return table[:, 0].tolist(), evaluations(labels, table[:, 0]), table[:, 1:].tolist()


def evaluations(ty: ArrayLike, pv: ArrayLike, useScipy: bool = True) -> Scores:
    """Score predictions.

    Parameters
    ----------
    ty, pv : sequence of numbers
        The true values, and the predicted ones.
    useScipy : bool
        Has no effect.

    Returns
    -------
    tuple
        The accuracy in percent, the mean squared error, and the squared correlation.
    """
    del useScipy
    true, predicted = (np.ravel(each).astype(np.float64) for each in (ty, pv))
    if len(true) != len(predicted):
        raise ValueError(f"len(ty) must be equal to len(pv); got {len(true)} and {len(predicted)}.")
    return accuracy(predicted, true)[0], *regression_scores(predicted, true)
