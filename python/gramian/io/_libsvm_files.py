"""libsvm's model files, to and from estimators. scikit-learn is imported on the first call."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gramian.io._libsvm.data import first_index_of
from gramian.io._libsvm.model_text import format_model, parse_model
from gramian.io._libsvm.text import PathLike, name_of, open_bytes, write_text

if TYPE_CHECKING:
    from gramian.svm import SVC, SVCCV, SVDD, SVR, NuSVC, NuSVR, OneClassSVM


def read_libsvm_model(
    path: PathLike, *, zero_based: bool = True
) -> SVC | NuSVC | OneClassSVM | SVR | NuSVR:
    """Read a model that libsvm wrote, as a fitted estimator that predicts as libsvm does.

    The file doesn't say how many features there were, so the estimator takes rows of any width.
    Its ``classes_`` are sorted, but a tied vote goes to the class that the file lists first. What
    the file doesn't record (`C`, `nu`, `epsilon`) has its default value.

    Parameters
    ----------
    path : str or path-like
        The file, which is decompressed if it ends in .gz, .bz2 or .xz. ``"-"`` is standard input.
    zero_based : bool, default=True
        Index j is column j, as in `read_libsvm`. If False, it is column j − 1.

    Returns
    -------
    SVC, NuSVC, OneClassSVM, SVR or NuSVR
        With a precomputed kernel, it takes a dense matrix whose column j holds the kernel values
        against the training row of serial number j + 1.

    Raises
    ------
    ValueError
        If the file is malformed or its parts disagree. The message gives the line and the cause.

    Examples
    --------
    See `write_libsvm_model`.
    """
    from gramian.io._libsvm_estimators import as_estimator  # noqa: PLC0415

    first_index_of(zero_based)
    with open_bytes(path) as file:
        model = parse_model(file, path, zero_based=zero_based)
    if len(model.labels) == 1:
        raise ValueError(
            f"{name_of(path)} was trained on one class, so it predicts {model.labels[0]} for every "
            "row, and an SVC needs two. Train it on more classes, or run gramian predict."
        )
    estimator: SVC | NuSVC | OneClassSVM | SVR | NuSVR = as_estimator(model)
    return estimator


def write_libsvm_model(
    model: SVC | NuSVC | OneClassSVM | SVR | NuSVR | SVDD | SVCCV,
    path: PathLike,
    *,
    zero_based: bool = True,
) -> None:
    """Write a fitted estimator as a model file from which libsvm makes the same predictions.

    Parameters
    ----------
    model : SVC, NuSVC, OneClassSVM, SVR, NuSVR, SVDD or SVCCV
        Its kernel must be linear, polynomial, RBF, sigmoid or precomputed, and its labels
        integers. An `SVDD` must have the RBF kernel, and becomes the equivalent one-class model.
        Of any search, such as ``GridSearchCV``, the best estimator is written.
    path : str or path-like
        The file, which is replaced atomically, and compressed if it ends in .gz, .bz2 or .xz.
        ``"-"`` is standard output.
    zero_based : bool, default=True
        Column j is index j, as in `read_libsvm`. Pass False if the data files that libsvm will
        read call the first column 1, as when scikit-learn's ``load_svmlight_file`` has read a file
        without index 0.

    Raises
    ------
    ValueError
        If the format can't express the model. The message gives the reason.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from gramian import SVC
    >>> from gramian.io import read_libsvm_model, write_libsvm_model
    >>> model = SVC(kernel="linear").fit([[0.0], [2.0]], [3, 7])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "line.model")
    ...     write_libsvm_model(model, path)
    ...     read_libsvm_model(path).predict([[0.9], [1.1]]).tolist()
    [3, 7]
    """
    from gramian.io._libsvm.export import as_libsvm_model  # noqa: PLC0415

    if isinstance(model, str | os.PathLike):
        raise ValueError("The model comes first, then the path: write_libsvm_model(model, path).")
    write_text(path, format_model(as_libsvm_model(model, first_index_of(zero_based))))
