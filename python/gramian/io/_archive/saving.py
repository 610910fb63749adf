"""Saving and loading any estimator."""

from __future__ import annotations

import os
import reprlib
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from gramian._state.migrations import VERSION
from gramian._state.records import Record
from gramian.io._archive.container import read_archive, write_archive
from gramian.io._archive.estimators import describe_estimator, restore_estimator


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator or pipeline to one file of JSON and arrays, which holds no code.

    Every later release can `load` it. A regular file is replaced in one step, so a failure, a full
    disk or a kill leaves the old one whole. ``/dev/stdout``, devices and pipes are streamed to.

    Parameters
    ----------
    model : estimator
        Any of gramian's estimators, fitted. Or a ``Pipeline``, ``ColumnTransformer`` or
        ``OneVsRestClassifier`` of those, and of scikit-learn's plain scalers, ``SimpleImputer`` and
        ``OneHotEncoder``.
    path : str or path-like
        Used as it is given. ``.gramian`` is the usual extension.

    Raises
    ------
    ValueError
        Before anything is written, if the model is not fitted, or is or holds something that only
        a pickle could keep: another class, a subclass, a callable kernel or scorer. Of a
        ``GridSearchCV``, save ``best_estimator_``.
    OSError
        If the file can't be written.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import gramian
    >>> model = gramian.SVC(C=float("inf")).fit([[0], [1]], ["no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gramian.save(model, path := pathlib.Path(folder, "model.gramian"))
    ...     gramian.load(path).predict([[0.9]]).tolist()
    ['yes']
    """
    if isinstance(model, str | os.PathLike):
        raise ValueError("The model comes first, and then the path: save(model, path).")
    if not isinstance(model, BaseEstimator):
        raise ValueError(f"model must be a fitted estimator; got {reprlib.repr(model)}.")
    name = type(model).__name__
    try:
        fields = describe_estimator(model)
        # What wouldn't load, such as a parameter that was set wrongly, is refused while it can
        # still be put right.
        restore_estimator(Record(fields), VERSION)
    except ValueError as error:
        raise ValueError(f"Can't save this {name}. {error}") from error
    if fields["state"] is None:
        raise NotFittedError(f"This {name} is not fitted yet. Call fit before saving it.")
    write_archive(path, fields)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. No code from the file is ever run.

    Its predictions have the same bits as the saved model's on the same build, and are equal to
    rounding elsewhere. It can do all that the saved model could, such as start a warm fit.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    estimator
        Fitted, with the saved parameters.

    Raises
    ------
    ValueError
        If the file is cut short, damaged, inconsistent, of a newer format, or of another kind.
    OSError
        If the file can't be opened.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import gramian
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.gramian")
    ...     gramian.save(gramian.SVR(C=10).fit([[0], [1]], [0, 1]), path)
    ...     gramian.load(path)
    SVR(C=10)
    """
    with read_archive(path) as (fields, version):
        record = Record(fields)
        record.require(record.has("state"), "state", "an object")
        return restore_estimator(record, version)
