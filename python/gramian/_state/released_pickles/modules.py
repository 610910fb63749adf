"""An import hook that stands in for the release's private modules, once they are gone.

A module that still exists is imported as usual, so it must keep the classes that are listed here.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Self

# The classes of each old module. A bare name is one that only `documents` needs. Any other goes on
# as the class of that path.
_CLASSES = {
    "gp._classification": "",
    "gp._classification.estimator": "gramian.GaussianProcessClassifier",
    "gp._classification.laplace": "Laplace",
    "gp._classification.latent": "GaussianLatent SampledLatent",
    "gp._classification.links": "Logistic Probit Threshold",
    "gp._classification.matching": "ExpectationPropagation Variational",
    "gp._classification.model": "Model",
    "gp._classification.posterior": "Sites",
    "gp._exact_regression": "ExactPosterior _Solution",
    "gp._inducing": "",
    "gp._inducing.classification_model": "InducingModel",
    "gp._inducing.regression": "InducingPosterior",
    "gp._inducing.regression_bound": "Sums",
    "gp._observations": "Observations",
    "gp._regression_model": "Hyperparameters",
    "gp._regressor": "gramian.GaussianProcessRegressor",
    "gp._sklearn_kernels": "WhiteNoise",
    "gp._trend": "Trend",
    "gp._vecchia": "",
    "gp._vecchia.regression": "Sizes VecchiaPosterior",
    "io._libsvm_estimators": "gramian.io.LibsvmSVC gramian.io.LibsvmNuSVC gramian.io.LibsvmSVR "
    "gramian.io.LibsvmNuSVR gramian.io.LibsvmOneClassSVM",
    "kernels._composite": "gramian.kernels.Constant gramian.kernels.Product gramian.kernels.Sum",
    "kernels._dot_product": "gramian.kernels.Linear gramian.kernels.Polynomial "
    "gramian.kernels.Sigmoid",
    "kernels._parameters": "Bounds",
    "kernels._periodic": "gramian.kernels.Periodic",
    "kernels._stationary": "gramian.kernels.Laplacian gramian.kernels.Matern gramian.kernels.RBF "
    "gramian.kernels.RationalQuadratic",
    "rkhs._function": "gramian.rkhs.Function gramian.rkhs.Functions",
    "rkhs._mercer": "gramian.rkhs.MercerCheck gramian.rkhs.MercerExpansion",
    "rkhs._pairwise": "_ChiSquared _Cosine _Power _UserKernel",
    "rkhs._pca": "gramian.KernelPCA",
    "rkhs._ridge": "gramian.KernelRidge",
    "rl._q_iteration": "gramian.rl.KernelQIteration",
    "svm._nu_svc": "gramian.NuSVC",
    "svm._nu_svr": "gramian.NuSVR",
    "svm._one_class": "gramian.OneClassSVM",
    "svm._svc": "gramian.SVC",
    "svm._svccv": "gramian.SVCCV",
    "svm._svdd": "gramian.SVDD",
    "svm._svr": "gramian.SVR",
}


class _Inert(tuple[object, ...]):
    """What pickle gives it: the items of a named tuple, or the attributes of another object."""

    def __new__(cls, *items: object) -> Self:
        return super().__new__(cls, items)


class _Importer:
    """The last of ``sys.meta_path``, which is asked only for what no other has found."""

    def find_spec(self, name: str, *_where: object) -> ModuleSpec | None:
        if name.startswith("gramian.") and name.removeprefix("gramian.") in _CLASSES:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]  # importlib.abc is slow to load
        return None

    def create_module(self, _spec: ModuleSpec) -> None:
        """Ask for a plain module."""

    def exec_module(self, module: ModuleType) -> None:
        for path in _CLASSES[module.__name__.removeprefix("gramian.")].split():
            home, _, name = path.rpartition(".")
            kind = (
                getattr(importlib.import_module(home), name) if home else type(name, (_Inert,), {})
            )
            setattr(module, name, kind)


def install() -> None:
    """Let pickle import the old modules."""
    sys.meta_path.append(_Importer())
