"""TableEncoder."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from gramian._checks.features import record_columns
from gramian._estimator import Estimator
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian._state.records import Fields, Record
from gramian._tables.cells import read_cells
from gramian._tables.encoding import Encoding


@public("gramian")
@dataclass(kw_only=True, eq=False, repr=False)
class TableEncoder(TransformerMixin, Estimator):  # type: ignore[misc]  # scikit-learn is untyped
    """Turn a raw table into numbers whose distances suit a kernel.

    It takes a frame of pandas, polars or pyarrow, or an array.

    - Numbers, booleans, durations and times of day are standardised. A column that is skewed or has
      stray cells is first warped towards its ranks. A constant one becomes 0. Beyond the training
      values, a feature grows only as a logarithm.
    - Dates, also as ISO 8601 text, are numbers too. They add a cosine and a sine for each of the
      day, the week and the year that they go round.
    - Text and categories get an indicator for each level, up to the commonest 256. In a column of
      more than 32, a level must occur twice. Any other level, or a new one, sets no indicator.
    - A missing number becomes the median, with an indicator if the column had any in `fit`. Missing
      text is a level.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if `X` had column names that are all strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from gramian import TableEncoder
    >>> table = pd.DataFrame({"age": [20, None, 40], "city": ["Köln", "Oslo", "Oslo"]})
    >>> encoder = TableEncoder().fit(table)
    >>> encoder.get_feature_names_out().tolist()
    ['age', 'age_missing', 'city_Köln', 'city_Oslo']
    >>> encoder.transform(pd.DataFrame({"age": [40], "city": ["Lima"]}))
    array([[1., 0., 0., 0.]])
    """

    _encoding: Encoding = field(init=False)

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn each column's kind, and its scale or its levels.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        del y
        with self._draft() as draft:
            table = read_cells(X)
            record_columns(draft, X, len(table), reset=True)
            draft._encoding = Encoding.of(table)
        return self

    def transform(self, X: Any) -> Floats:
        """Encode a table that has the columns of the fit.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
        """
        self._check_fitted()
        table = read_cells(X)
        record_columns(self, X, len(table), reset=False)
        return self._encoding.coordinates(self._encoding.codes(table))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Return a different name for each column of the result, which starts with its source's.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the columns of `X`. They must be `feature_names_in_`, if there are any.

        Returns
        -------
        ndarray of str objects
        """
        self._check_fitted()
        given = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        columns = zip(self._encoding.columns, given, strict=True)
        renamed = Encoding(tuple(replace(column, name=name) for column, name in columns))
        return np.array(_distinct(renamed.coordinate_names()), object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_encoding")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _get_state(self) -> Fields:
        # scikit-learn has no public way to read what `set_output` was told.
        output = vars(self).get("_sklearn_output_config", {}).get("transform")
        return self._encoding.get_state() | {"output": output}

    def _set_state(self, state: Record) -> None:
        self._encoding = Encoding.from_state(state)
        self.n_features_in_ = len(self._encoding.columns)
        if state.has("output"):
            self.set_output(transform=state.text("output", ["default", "pandas", "polars"]))


def _distinct(names: list[str]) -> list[str]:
    """Lengthen each repeat of a name, as of a column "a_b" after the level "b" of a column "a"."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "_"  # noqa: PLW2901
        taken[name] = None
    return list(taken)
