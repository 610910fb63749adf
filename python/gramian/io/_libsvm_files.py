"""libsvm's model files, to and from estimators. scikit-learn is imported on the first call."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gramian.io._libsvm.data import first_index_of
from gramian.io._libsvm.model import LibsvmModel
from gramian.io._libsvm.model_text import format_model, parse_model
from gramian.io._libsvm.text import PathLike, name_of, open_bytes, write_text

if TYPE_CHECKING:
    from gramian.svm import SVC, SVCCV, SVDD, SVR, NuSVC, NuSVR, OneClassSVM

_NUMBERING_NEEDED = (
    "zero_based is needed, since the readers of libsvm's data files put index j in different "
    "columns, and the wrong choice shifts every feature. Pass zero_based=True (column j) for rows "
    "that gramian.io.read_libsvm reads or scikit-learn's dump_svmlight_file writes, by default. "
    "Pass zero_based=False (column j - 1) for rows that scikit-learn's load_svmlight_file reads "
    "from files that count from 1, as most do. For files that have index 0, pass True here and to "
    "load_svmlight_file, which otherwise guesses anew for each file."
)


def read_libsvm_model(
    path: PathLike, *, zero_based: bool | None = None
) -> SVC | NuSVC | OneClassSVM | SVR | NuSVR:
    """Read a model that libsvm wrote, as a fitted estimator that predicts as libsvm does.

    The file doesn't say how many features there were, so the estimator takes rows of any width.
    Its ``classes_`` are sorted, but a tied vote goes to the class that the file lists first. What
    the file doesn't record (`C`, `nu`, `epsilon`) has its default value.

    Parameters
    ----------
    path : str or path-like
        The file, which is decompressed if it ends in .gz, .bz2 or .xz. ``"-"`` is standard input.
    zero_based : bool
        Whether index j is column j of the rows to predict, and not column j − 1. True goes with
        `read_libsvm`. False goes with scikit-learn's ``load_svmlight_file``, on files that count
        from 1. It is required unless the kernel is precomputed.

    Returns
    -------
    SVC, NuSVC, OneClassSVM, SVR or NuSVR
        With a precomputed kernel, it takes a dense matrix whose column j holds the kernel values
        against the training row of serial number j + 1.

    Raises
    ------
    ValueError
        If the file is malformed or its parts disagree. The message gives the line and the cause.
        Also if `zero_based` is missing.

    Examples
    --------
    See `write_libsvm_model`.
    """
    from gramian.io._libsvm_estimators import as_estimator  # noqa: PLC0415

    first_index = None if zero_based is None else first_index_of(zero_based)
    with open_bytes(path) as file:
        model = parse_model(file, path, zero_based=first_index != 1)
    if len(model.labels) == 1:
        raise ValueError(
            f"{name_of(path)} was trained on one class, so it predicts {model.labels[0]} for every "
            "row, and an SVC needs two. Train it on more classes, or run gramian predict."
        )
    _require_numbering(model, first_index)
    estimator: SVC | NuSVC | OneClassSVM | SVR | NuSVR = as_estimator(model, first_index)
    return estimator


def write_libsvm_model(
    model: SVC | NuSVC | OneClassSVM | SVR | NuSVR | SVDD | SVCCV,
    path: PathLike,
    *,
    zero_based: bool | None = None,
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
    zero_based : bool
        Whether column j is index j in the data files that libsvm will read, and not index j + 1.
        True goes with `read_libsvm` and scikit-learn's ``dump_svmlight_file``. False goes with
        its ``load_svmlight_file``, on files that count from 1. It is required unless the kernel is
        precomputed, or the model is from `read_libsvm_model`, and so keeps its file's indices.

    Raises
    ------
    ValueError
        If the format can't express the model, or `zero_based` is missing. The message says why.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from gramian import SVC
    >>> from gramian.io import read_libsvm_model, write_libsvm_model
    >>> model = SVC(kernel="linear").fit([[0.0], [2.0]], [3, 7])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "line.model")
    ...     write_libsvm_model(model, path, zero_based=False)
    ...     read_libsvm_model(path, zero_based=False).predict([[0.9], [1.1]]).tolist()
    [3, 7]
    """
    from gramian.io._libsvm.export import as_libsvm_model  # noqa: PLC0415

    if isinstance(model, str | os.PathLike):
        raise ValueError("The model comes first, then the path: write_libsvm_model(model, path).")
    remembered = getattr(model, "_libsvm_first_index", None)
    first_index = remembered if zero_based is None else first_index_of(zero_based)
    exported = as_libsvm_model(model, first_index or 0)
    _require_numbering(exported, first_index)
    write_text(path, format_model(exported))


def _require_numbering(model: LibsvmModel, first_index: int | None) -> None:
    # The vectors are no guide: scikit-learn's reader shifts a file by what that file holds, and
    # an empty column 0 may be only a rare feature.
    if first_index is None and model.kernel_type != "precomputed":
        raise ValueError(_NUMBERING_NEEDED)
