"""The base of every estimator whose ``kernel`` parameter may be a kernel object."""

from typing import Any, Self

from sklearn.base import BaseEstimator

from gramian.kernels import Kernel


class KernelEstimator(BaseEstimator):  # type: ignore[misc]  # scikit-learn is untyped
    """An estimator that lets a grid search reach the parameters of its immutable kernel."""

    kernel: Any
    # With metadata routing, take weights without being asked, as scikit-learn's own estimators do
    # since 1.10. Its AutoRequestMixin is this line alone, but earlier releases can't import it.
    _auto_request_sample_weight = True

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including those of a kernel object, as in ``kernel__length_scale=2``.

        Parameters
        ----------
        **params : dict
            The new values. A kernel object is immutable, so it is replaced by a changed copy.

        Returns
        -------
        self
        """
        kernel = params.get("kernel", self.kernel)
        nested = [name for name in params if name.startswith("kernel__")]
        if nested and isinstance(kernel, Kernel):
            changes = {name.removeprefix("kernel__"): params.pop(name) for name in nested}
            params["kernel"] = kernel._replace(**changes)
        elif nested and not hasattr(kernel, "set_params"):
            raise ValueError(
                f"{nested[0]} needs a kernel object, but kernel={kernel!r} has no parameters. Set "
                "one first, such as kernel=gramian.kernels.RBF()."
            )
        super().set_params(**params)
        return self
