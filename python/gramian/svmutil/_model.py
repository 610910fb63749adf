"""A trained model with libsvm's getters, and its file."""

from __future__ import annotations

from gramian._state.identity import public
from gramian.cli._predictor import Predictor
from gramian.cli._train_options import TrainOptions
from gramian.io._libsvm.model import CLASSIFIERS, REGRESSORS, LibsvmModel
from gramian.io._libsvm.model_text import format_model, parse_model
from gramian.io._libsvm.text import PathLike, open_bytes, write_text
from gramian.svmutil._data import as_dicts
from gramian.svmutil._parameter import parameter_of, svm_parameter


@public("gramian.svmutil")
class svm_model:
    """The result of `svm_train` or `svm_load_model`. Changing its attributes has no effect.

    Attributes
    ----------
    param : svm_parameter
        The options of the training, with the γ that it used.
    nr_class, l : int
        The numbers of classes and of support vectors.
    label, nSV : list of int
        A classifier's labels, and how many support vectors each has.
    rho, probA, probB : list of float
        For each decision function, its negated intercept, and its sigmoid if it has one.
    sv_coef : ndarray of shape (nr_class - 1, l)
    """

    def __init__(self, model: LibsvmModel, param: svm_parameter) -> None:
        self._model, self.param = model, param
        self._predictors = [Predictor(model, with_probabilities=each) for each in (False, True)]
        self.nr_class = len(model.labels) if model.svm_type in CLASSIFIERS else 2
        self.l: int = model.vectors.shape[0]
        self.label, self.nSV = model.labels.tolist(), model.counts.tolist()
        self.rho, self.sv_coef = model.rho.tolist(), model.coefficients.copy()
        self.probA, self.probB = (
            list(map(float, model.probability_parameters.get(name, [])))
            for name in ("probA", "probB")
        )

    def get_svm_type(self) -> int:
        """Return the value of ``-s``."""
        return int(self.param.svm_type)

    def get_nr_class(self) -> int:
        """Return the number of classes, which is 2 for a regressor or a one-class model."""
        return self.nr_class

    def get_labels(self) -> list[int]:
        """Return the labels, in the order of the decision values and the probabilities."""
        return self._model.labels.tolist() or [0, 0]

    def get_nr_sv(self) -> int:
        """Return the number of support vectors."""
        return self.l

    def get_sv_indices(self) -> list[int]:
        """Return each support vector's training row, counted from 1, or 0 where it is unknown."""
        support = self._model.support
        return [0] * self.l if support is None else list(map(int, support + 1))

    def get_sv_coef(self) -> list[tuple[float, ...]]:
        """Return each support vector's coefficient against each other class."""
        return list(map(tuple, self._model.coefficients.T.tolist()))

    def get_SV(self) -> list[dict[int, float]]:
        """Return the support vectors. With a precomputed kernel, each is its serial number."""
        vectors = self._model.vectors.copy()
        vectors.eliminate_zeros()
        return as_dicts(vectors)

    def is_probability_model(self) -> bool:
        """Tell whether it was trained with ``-b 1``."""
        return bool(self._model.probability_parameters)

    def get_svr_probability(self) -> float:
        """Return the scale of a regressor's Laplace errors, or 0 if it has none."""
        return self.probA[0] if self._model.svm_type in REGRESSORS and self.probA else 0.0


def svm_save_model(model_file_name: PathLike, model: svm_model) -> None:
    """Write a model in libsvm's format.

    Parameters
    ----------
    model_file_name : path
    model : svm_model
    """
    write_text(model_file_name, format_model(check_model(model)._model))


def svm_load_model(model_file_name: PathLike) -> svm_model:
    """Read a model in libsvm's format.

    Parameters
    ----------
    model_file_name : path

    Returns
    -------
    svm_model
    """
    with open_bytes(model_file_name) as file:
        model = parse_model(file, model_file_name)
    options = TrainOptions(
        svm_type=model.svm_type,
        kernel_type=model.kernel_type,
        probability=bool(model.probability_parameters),
        **model.parameters,
    )
    return svm_model(model, parameter_of(options))


def check_model(model: object) -> svm_model:
    """Return the argument that should be a model."""
    if not isinstance(model, svm_model):
        raise TypeError(
            "The model must come from gramian.svmutil's svm_train, without -v, or its "
            f"svm_load_model; got a {type(model).__module__}.{type(model).__name__}."
        )
    return model
