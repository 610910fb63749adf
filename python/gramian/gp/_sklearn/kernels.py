"""scikit-learn's kernel objects as ours, with the same values, bounds and fixed parameters."""

import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.gaussian_process import kernels as theirs

from gramian import kernels as ours
from gramian.kernels import Kernel


class WhiteNoise(NamedTuple):
    """The noise variance that a ``WhiteKernel`` stands for. Without bounds, it is fixed."""

    level: float
    bounds: tuple[float, float] | None


class _Parameter(NamedTuple):
    value: Any
    bounds: tuple[float, float] | None

    def mapped(self, monotonic: Callable[[Any], Any]) -> "_Parameter":
        """Return the same parameter in other terms."""
        if self.bounds is None:
            return _Parameter(monotonic(self.value), None)
        with np.errstate(divide="ignore"):
            low, high = sorted(float(monotonic(np.float64(end))) for end in self.bounds)
        return _Parameter(monotonic(self.value), (low, high))


def convert_kernel(kernel: Any, n_features: int) -> tuple[Kernel | None, WhiteNoise | None]:
    """Return an estimator's ``kernel`` as one of ours or None, and the noise that it held."""
    if kernel is None or isinstance(kernel, Kernel):
        return kernel, None
    if not isinstance(kernel, theirs.Kernel):
        raise ValueError(
            "kernel must be None, a kernel from gramian.kernels such as Matern(nu=2.5), or one "
            f"from sklearn.gaussian_process.kernels; got {kernel!r}."
        )
    terms = [(term, _as_noise(term)) for term in _parts(kernel, theirs.Sum)]
    signals = [_convert(term, n_features) for term, noise in terms if noise is None]
    noises = [noise for _, noise in terms if noise is not None]
    if not signals:
        raise _refusal(kernel, "it is all noise. Add a kernel for the signal, such as RBF()")
    return functools.reduce(operator.add, signals), _combine(noises, sum) if noises else None


def _refusal(kernel: Any, reason: str) -> ValueError:
    return ValueError(f"scikit-learn's kernel {kernel!r} can't be converted: {reason}.")


def _parts(kernel: Any, operation: Any) -> Iterator[Any]:
    if type(kernel) is operation:
        yield from _parts(kernel.k1, operation)
        yield from _parts(kernel.k2, operation)
    else:
        yield kernel


def _as_noise(term: Any) -> WhiteNoise | None:
    """Recognise a WhiteKernel, alone or times constants."""
    names = {theirs.WhiteKernel: "noise_level", theirs.ConstantKernel: "constant_value"}
    factors = list(_parts(term, theirs.Product))
    kinds = {type(factor) for factor in factors}
    if theirs.WhiteKernel not in kinds or not kinds <= names.keys():
        return None
    noise = _combine([WhiteNoise(*_read(k, names[type(k)])) for k in factors], math.prod)
    if not 0 <= noise.level < math.inf:
        raise _refusal(term, "its noise level must be finite and not negative")
    return noise


def _combine(parts: list[WhiteNoise], total: Callable[[list[float]], float]) -> WhiteNoise:
    level = total([part.level for part in parts])
    if all(part.bounds is None for part in parts):
        return WhiteNoise(level, None)
    ends = [part.bounds or (part.level, part.level) for part in parts]
    return WhiteNoise(level, (total([low for low, _ in ends]), total([high for _, high in ends])))


def _read(kernel: Any, name: str) -> _Parameter:
    values = np.asarray(getattr(kernel, name), dtype=np.float64).ravel()
    value = float(values[0]) if len(values) == 1 else values
    bounds = getattr(kernel, f"{name}_bounds")
    if isinstance(bounds, str) and bounds == "fixed":
        return _Parameter(value, None)
    intervals = np.unique(np.asarray(bounds, dtype=np.float64).reshape(-1, 2), axis=0)
    if len(intervals) > 1:
        raise _refusal(kernel, f"its {name}_bounds differ by feature. Give one pair for all")
    # scikit-learn lets a value lie outside its bounds, and we must keep the value.
    low, high = min(intervals[0, 0], values.min()), max(intervals[0, 1], values.max())
    return _Parameter(value, (float(low), float(high)) if low < high else None)


def _build(kind: Callable[..., Kernel], **params: Any) -> Kernel:
    learned = {name: p for name, p in params.items() if isinstance(p, _Parameter)}
    return kind(
        **params | {name: p.value for name, p in learned.items()},
        fixed=[name for name, p in learned.items() if p.bounds is None],
        bounds={name: p.bounds for name, p in learned.items() if p.bounds is not None},
    )


def _convert(kernel: Any, n_features: int, power: float = 1) -> Kernel:
    """Convert ``kernel ** power``. Types must match exactly: a subclass has its own formula."""
    kind = type(kernel)
    if kind is theirs.Exponentiation:
        if not 0 < kernel.exponent < math.inf:
            raise _refusal(kernel, "only a positive power of a kernel is a covariance")
        return _convert(kernel.kernel, n_features, power * kernel.exponent)
    if kind is theirs.Product:
        return _convert(kernel.k1, n_features, power) * _convert(kernel.k2, n_features, power)
    if kind is theirs.WhiteKernel:
        raise _refusal(kernel, "noise must be a term of the whole kernel, as in k + WhiteKernel()")
    if (closed := _convert_closed_under_powers(kernel, n_features, power)) is not None:
        return closed
    if power != 1:
        raise _refusal(kernel, f"its power {power} has no equivalent. Write it as a product")
    if kind is theirs.Sum:
        return _convert(kernel.k1, n_features) + _convert(kernel.k2, n_features)
    return _convert_others(kernel)


def _convert_closed_under_powers(kernel: Any, n_features: int, power: float) -> Kernel | None:
    def length() -> _Parameter:
        return _read(kernel, "length_scale").mapped(lambda scale: scale / math.sqrt(power))

    kind = type(kernel)
    if kind is theirs.ConstantKernel:
        value = _read(kernel, "constant_value").mapped(lambda constant: constant**power)
        return _build(ours.Constant, value=value)
    if kind is theirs.RBF or (kind is theirs.Matern and kernel.nu == math.inf):
        return _build(ours.RBF, length_scale=length())
    if kind is theirs.ExpSineSquared:
        if n_features > 1:
            raise _refusal(
                kernel,
                f"on {n_features} features it takes the sine of a Euclidean distance, which is not "
                "a valid covariance. Use gramian.kernels.Periodic, which sums over the features",
            )
        return _build(ours.Periodic, length_scale=length(), period=_read(kernel, "periodicity"))
    if kind is theirs.DotProduct and power == int(power):
        coef0 = _read(kernel, "sigma_0").mapped(lambda sigma: sigma * sigma)
        return _build(ours.Polynomial, degree=int(power), gamma=_Parameter(1.0, None), coef0=coef0)
    return None


def _convert_others(kernel: Any) -> Kernel:
    kind = type(kernel)
    if kind is theirs.Matern:
        if kernel.nu not in (0.5, 1.5, 2.5):
            raise _refusal(kernel, "nu must be 0.5, 1.5, 2.5 or infinite")
        return _build(ours.Matern, length_scale=_read(kernel, "length_scale"), nu=kernel.nu)
    if kind is theirs.RationalQuadratic:
        length, alpha = _read(kernel, "length_scale"), _read(kernel, "alpha")
        return _build(ours.RationalQuadratic, length_scale=length, alpha=alpha)
    if kind is theirs.PairwiseKernel:
        return _convert_pairwise(kernel)
    raise _refusal(kernel, f"{kind.__name__} has no equivalent. Use one of gramian.kernels")


def _convert_pairwise(kernel: Any) -> Kernel:
    gamma, options = _read(kernel, "gamma"), kernel.pairwise_kernels_kwargs or {}
    coef0, degree = _Parameter(options.get("coef0", 1.0), None), options.get("degree", 3)
    match kernel.metric:
        case "linear":
            return ours.Linear()
        case "rbf":
            return _build(ours.RBF, length_scale=gamma.mapped(lambda g: 1 / np.sqrt(2 * g)))
        case "laplacian":
            return _build(ours.Laplacian, length_scale=gamma.mapped(np.reciprocal))
        case "poly" | "polynomial" if degree == int(degree):
            return _build(ours.Polynomial, degree=int(degree), gamma=gamma, coef0=coef0)
        case "sigmoid":
            return _build(ours.Sigmoid, gamma=gamma, coef0=coef0)
    raise _refusal(kernel, "its metric has no equivalent. Use one of gramian.kernels")
