"""However a fit ends, the estimator holds the whole old model or the whole new one."""

import itertools
import pickle
import sys
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import gramian
from tests.python.faults.catalogue import (
    NAMES,
    answers,
    assert_answers,
    each_estimator,
    fitted,
    make,
    points,
    training,
)

PACKAGE = str(Path(gramian.__file__).parent)


@contextmanager
def before_each_line(action):
    """Call `action` before each line of the package that this thread runs."""

    def trace(frame, event, _argument):
        if not frame.f_code.co_filename.startswith(PACKAGE):
            return None
        if event == "line":
            action()
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(previous)


def state(model):
    return {name: id(value) for name, value in vars(model).items()}


def check_every_interruption(model, change, X):
    """Watch ``change(copy of model)`` line by line, and then interrupt it at many of the lines."""
    kept, states = pickle.dumps(model), []
    old_answers, old_attributes, old_state = answers(model, X), dict(vars(model)), state(model)
    with before_each_line(lambda: states.append(state(model))):
        change(model)
    new_answers, new_state = answers(model, X), state(model)
    assert new_state != old_state
    assert all(each in (old_state, new_state) for each in states)
    del old_attributes  # They were held so that no new attribute could take an old one's id.

    n_lines, switch = len(states), states.count(old_state)
    lines = {*range(0, n_lines, n_lines // 6), *range(max(switch - 3, 0), min(switch + 1, n_lines))}
    for line in sorted(lines):
        victim, count = pickle.loads(kept), itertools.count()
        answers(victim, X)
        before = dict(vars(victim))

        def interrupt(count=count, line=line):
            if next(count) == line:
                raise KeyboardInterrupt

        # Caches can shorten a later run, which may then end before the line.
        with suppress(KeyboardInterrupt), before_each_line(interrupt):
            change(victim)
        is_old = state(victim) == {name: id(value) for name, value in before.items()}
        assert_answers(victim, X, old_answers if is_old else new_answers)


def is_warmable(name):
    return "warm_start" in make(name).get_params()


@pytest.mark.parametrize(
    ("name", "warm_start"),
    [(name, False) for name in NAMES] + [(name, True) for name in NAMES if is_warmable(name)],
)
def test_an_interrupted_refit(name, warm_start):
    # A Gaussian process has something to carry over only if it learns its kernel.
    model = fitted(name, 20, quick=not warm_start, warm_start=warm_start, n_threads=1)
    data = training(name, 24)
    check_every_interruption(model, lambda model: model.fit(*data), points(name, 5))


@pytest.mark.parametrize("name", ["GPR-exact", "GPR-vecchia", "GPR-inducing"])
def test_an_interrupted_update(name):
    more = training(name, 5, seed=3)
    check_every_interruption(
        fitted(name, 20, quick=True), lambda model: model.update(*more), points(name, 5)
    )


@each_estimator
def test_an_interrupted_first_prediction(name):
    model, X, count = fitted(name, 20, quick=True), points(name, 5), itertools.count()
    kept, expected = pickle.dumps(model), answers(model, X)
    unused = pickle.loads(kept)
    with before_each_line(count.__next__):
        answers(unused, X)
    n_lines = next(count)
    for line in range(n_lines // 16, n_lines * 3 // 4, n_lines // 8):
        victim, lines = pickle.loads(kept), itertools.count()

        def interrupt(lines=lines, line=line):
            if next(lines) == line:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt), before_each_line(interrupt):
            answers(victim, X)
        assert_answers(victim, X, expected)


@each_estimator
def test_a_refused_fit_changes_no_attribute(name):
    X, *rest = training(name, n_features=2)
    frame = pd.DataFrame(X.toarray() if sparse.issparse(X) else X, columns=["a", "b"])
    for model in (make(name), fitted(name, quick=True)):
        before = state(model)
        with pytest.raises(ValueError, match="NaN"):  # by when the names have been recorded
            model.fit(frame * np.nan, *rest)
        assert state(model) == before


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in NAMES
        if make(name, max_iter=1).get_params() != make(name).get_params()
        and name not in ("KernelRidge-cholesky", "KernelRidge-sparse", "KernelPCA-dense")
    ],
)
def test_a_warning_that_is_an_error_changes_no_attribute(name):
    stopped = make(name, max_iter=1, tol=1e-14).get_params(deep=False)
    for model in (make(name), fitted(name)):
        before = state(model.set_params(**stopped))
        with pytest.raises(ConvergenceWarning), warnings.catch_warnings(action="error"):
            model.fit(*training(name, 600 if name == "KernelRidge-cg" else 50, n_features=4))
        assert state(model) == before
