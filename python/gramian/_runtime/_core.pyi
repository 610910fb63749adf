"""The interface of the C++ core.

Every call checks shapes and indices (``ValueError``) and leaves its arguments unchanged. A call
that takes ``threads`` releases the GIL, answers Ctrl-C, and gives the same result for any count.
Arrays that are annotated ``ArrayLike`` are converted as needed.
"""

import enum
from collections.abc import Callable
from typing import Literal, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.intp]
# Called about ten times a second, with the share of the work that is done and the current gap.
_Progress: TypeAlias = Callable[[float, float], object] | None

instruction_set: str
compiler: str
eigen_version: str
# The hard margin is given up below this share of the points' spread in feature space.
min_relative_margin: float

@final
class Points:
    """A view of finite points, one per row, which keeps its arrays alive."""

    @staticmethod
    def dense(values: NDArray[np.float32] | _Floats) -> Points:
        """View a float32 or float64 matrix of any strides. Other types are copied."""
    @staticmethod
    def csr(
        data: ArrayLike, indices: NDArray[np.integer], indptr: ArrayLike, n_features: int
    ) -> Points:
        """View a CSR matrix whose indices strictly increase along each row."""

class Gram:
    """A matrix of kernel values, computed on demand. Safe to share between threads."""

    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def cost_per_entry(self) -> float:
        """In multiply-adds."""

@final
class KernelGram(Gram):
    """``amplitude * k(x * scale, y * scale)`` between `points` and themselves.

    With s the dot product, r the Euclidean and l the L1 distance, the families are: linear s;
    polynomial (gamma s + coef0)^degree; sigmoid tanh(gamma s + coef0); rbf exp(-r²/2); laplacian
    exp(-l); matern12, matern32 and matern52 of r; rational_quadratic (1 + r²/(2 alpha))^-alpha;
    tanimoto s / (‖x‖² + ‖y‖² - s), which is 1 between two zero points.
    `scale` holds one non-negative number, or one per feature.
    """

    def __init__(
        self,
        points: Points,
        family: str,
        *,
        scale: ArrayLike,
        amplitude: float = 1.0,
        gamma: float = 1.0,
        coef0: float = 0.0,
        degree: int = 1,
        alpha: float = 1.0,
        threads: int,
    ) -> None: ...
    def against(self, others: Points) -> Gram:
        """Keep the rows, whose packing is reused, and take `others` (of any layout) as columns."""
    def differentiate(self, others: Points, weights: Gram, *, threads: int) -> Derivatives:
        """Differentiate F = Σᵢⱼ weights[i, j] K[i, j], where K is ``self.against(others)``.

        Where a distance has a kink (at 0), its derivative is taken as 0. So is tanimoto's between
        two zero points.
        """

@final
class Derivatives:
    @property
    def total(self) -> float:
        """F, which is also its derivative by log(amplitude)."""
    @property
    def by_columns(self) -> _Floats:
        """By each feature of each of `others`, as they were passed (before `scale`)."""
    @property
    def by_gamma(self) -> float: ...
    @property
    def by_coef0(self) -> float: ...
    @property
    def by_alpha(self) -> float: ...

def constant_gram(value: float, rows: int, columns: int) -> Gram: ...
def sum_gram(left: Gram, right: Gram) -> Gram: ...
def product_gram(left: Gram, right: Gram) -> Gram: ...
def stored_gram(matrix: NDArray[np.float32] | _Floats) -> Gram:
    """View a precomputed float32 or float64 matrix of any strides. Other types are copied."""

def callback_gram(
    block: Callable[[_Indices, _Indices], ArrayLike], rows: int, columns: int
) -> Gram:
    """Ask ``block(row_indices, column_indices)`` for large blocks, on the calling thread alone."""

# These raise ValueError when a result is not finite, naming overflow as the cause.
def matrix(gram: Gram, *, threads: int) -> _Floats: ...
def diagonal(gram: Gram, *, threads: int) -> _Floats: ...
def combine(gram: Gram, weights: ArrayLike, *, threads: int) -> _Floats:
    """Return ``(weights @ gram).T``, of shape (columns, m), for weights of shape (m, rows)."""

def cross_product(left: Gram, right: Gram | None = None, *, threads: int) -> _Floats:
    """Return ``left.T @ right`` at the speed of a matrix product, streaming over their rows.

    Without `right` it is ``left.T @ left``, exactly symmetric, at half the cost.
    """

def matvec(
    matrix: ArrayLike, vector: ArrayLike, *, transposed: bool = False, threads: int
) -> _Floats:
    """Return ``matrix @ vector`` or ``matrix.T @ vector``. Only C-ordered float64 is not copied."""

def pair_decisions(
    gram: Gram, dual_coef: ArrayLike, n_support: ArrayLike, intercept: ArrayLike, *, threads: int
) -> _Floats:
    """Return decision values of shape (columns, pairs), in libsvm's layout and signs.

    The rows of `gram` are the support vectors, sorted by class.
    """

def pair_votes(
    gram: Gram,
    dual_coef: ArrayLike,
    n_support: ArrayLike,
    intercept: ArrayLike,
    *,
    first_wins_draws: bool = False,
    threads: int,
) -> tuple[_Floats, _Floats]:
    """Return each class's votes and summed decision values, each of shape (columns, classes).

    A positive value is a vote for the pair's first class, and a negative one for its second.
    """

class Stop(enum.IntEnum):
    """Why a solve ended."""

    CONVERGED = 0
    MAX_ITER = 1
    MAX_TIME = 2
    STALLED = 3  # max_work ran out, or the gap stopped falling without max_iter or max_time
    PRECISION = 4  # float64 can't resolve a gap as small as tol
    UNBOUNDED = 5  # the hard margin fell below min_relative_margin

@final
class Settings:
    """The solver's settings. Those after `shrinking` force each path, mostly for the tests."""

    def __init__(
        self,
        *,
        tol: float = 1e-3,
        max_iter: int = -1,
        max_time: float = ...,
        max_work: float = ...,
        cache_bytes: int = ...,
        shrinking: bool = True,
        cache: Literal["auto", "on", "off"] = "auto",
        skipping: Literal["auto", "on", "off"] = "auto",
        pivoting: Literal["auto", "on", "off"] = "auto",
        float32_descent: bool = True,
        full_certificate: bool = False,
        newton: Literal["auto", "on", "off"] = "auto",
        coordinate_descent: Literal["auto", "on", "off"] = "auto",
    ) -> None: ...

@final
class Precedent:
    """What a solution of `solve_pairs` tells later solves on the same Gram and labels.

    A solve that is given one computes kernel rows only where its start differs from a multiple of
    that solution, and returns its own. With `coefficients` it is built from those, in parts, so
    that each fold and class may take another multiple. Without, it knows nothing yet. It covers the
    rows whose entry of `folds` is not negative, which must include all that take part in a solve.
    """

    def __init__(
        self,
        gram: Gram,
        *,
        labels: ArrayLike,
        n_classes: int,
        folds: ArrayLike,
        coefficients: ArrayLike | None = None,
        settings: Settings,
        threads: int,
        progress: _Progress = None,
    ) -> None: ...
    @property
    def kernel_sums(self) -> _Floats:
        """Σ βᵢ k(xᵢ, x) in each row's own pairs, laid out as coefficients.

        They are for the covered rows that took no part. At others, they may be rough.
        """

@final
class Solutions:
    """The results of some solves. Its arrays, but for `coefficients`, hold one per solve."""

    @property
    def coefficients(self) -> _Floats: ...
    @property
    def precedent(self) -> Precedent | None:
        """That of these solutions, if they were given one."""
    @property
    def multipliers(self) -> _Floats:
        """Of shape (solves, 2): the level of the gradient Kβ + p on each group's free variables."""
    @property
    def gap(self) -> _Floats: ...
    @property
    def gap_error(self) -> _Floats:
        """How far rounding and skipped tiles may have put `gap` from the true one."""
    @property
    def objective(self) -> _Floats:
        """The minimised ½βᵀKβ + pᵀβ."""
    @property
    def squared_norm(self) -> _Floats:
        """βᵀKβ."""
    @property
    def iterations(self) -> NDArray[np.int64]: ...
    @property
    def stop(self) -> NDArray[np.int64]:
        """Values of `Stop`. Compare them with a member's ``value``, or NumPy may lose a Ctrl-C."""
    @property
    def serial_share(self) -> float:
        """The share of the call's time that lay outside jobs which threads can share."""
    @property
    def counters(self) -> dict[str, int]:
        """Totals that show which paths ran, such as ``cached_entries`` and ``skipped_entries``."""

def solve(
    gram: Gram,
    *,
    linear: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    sums: ArrayLike,
    start: ArrayLike | None = None,
    point: ArrayLike | None = None,
    group: ArrayLike | None = None,
    settings: Settings,
    threads: int,
    progress: _Progress = None,
) -> Solutions:
    """Minimise ½βᵀKβ + linearᵀβ, with low ≤ β ≤ high and group g's variables summing to sums[g].

    `point` maps variables to rows of `gram` (by default, in order), and `group` to 0 (the default)
    or 1. `start` (by default 0) is made feasible first. ``coefficients`` is β. With no free
    variable, a multiplier is the midpoint of its feasible interval, or the finite end of it.
    """

def solve_pairs(
    gram: Gram,
    *,
    labels: ArrayLike,
    n_classes: int,
    upper: ArrayLike,
    nu: float | None = None,
    start: ArrayLike | None = None,
    precedent: Precedent | None = None,
    settings: Settings,
    threads: int,
    progress: _Progress = None,
) -> Solutions:
    """Solve C-SVC for each pair of classes (0, 1), (0, 2), ..., with 0 ≤ α ≤ upper.

    ``coefficients`` and `start` are libsvm's dual_coef, of shape (n_classes - 1, rows), with the
    pair's first class positive. A pair's intercept is ``-multipliers[:, 0]``. Rows whose `upper` is
    0 take no part, and a class without rows loses to any that has some. `max_iter` applies to each
    pair, and `max_time` to all together.

    With `nu` it is ν-SVC, unscaled: each class's α sum to ν/2 times the pair's total of `upper`.
    With multipliers m, dividing by r = (m₀ - m₁)/2 gives libsvm's coefficients, and the intercept
    is -(m₀ + m₁)/2r. An infeasible ν raises ValueError.
    """

class NotPositiveDefiniteError(ValueError):
    """``args[1]`` is the first row whose pivot is not positive."""

@final
class Cholesky:
    """The lower factor L of A = gram + diag(diagonal), in about 4n² bytes. It is immutable.

    Only the entries gram[i, j] with i ≤ j count. If `leading` is the factor of a leading square of
    A, its memory is shared, and each further row costs O(n²).

    Right-hand sides B are the columns of a Gram (an array's, through `stored_gram`), and a result
    has one row for each of them: it is the transpose of the product that is named.
    """

    def __init__(
        self,
        gram: Gram,
        diagonal: ArrayLike,
        *,
        leading: Cholesky | None = None,
        threads: int,
        progress: _Progress = None,
    ) -> None: ...
    @property
    def size(self) -> int: ...
    @property
    def diagonal(self) -> _Floats:
        """Of L."""
    @property
    def log_determinant(self) -> float:
        """Of A."""
    def lower(self, *, threads: int) -> _Floats:
        """Return L as a full matrix."""
    def solve(self, columns: Gram, *, threads: int) -> _Floats:
        """A⁻¹B."""
    def solve_lower(self, columns: Gram, *, threads: int) -> _Floats:
        """L⁻¹B."""
    def multiply_lower(self, columns: Gram, *, threads: int) -> _Floats:
        """LB."""
    def inverse_diagonal(self, *, threads: int) -> _Floats:
        """Of A⁻¹, at the cost of one factorisation and in little memory."""
    def inverse(self, *, threads: int) -> Gram:
        """A⁻¹, at the cost of two factorisations and in another 4n² bytes."""

@final
class NeighbourIndex:
    """Exact nearest neighbours, by Euclidean distance, among the leading rows of `points`.

    A result has one row for each query, which holds -1 where the neighbours run out.
    """

    def __init__(self, points: ArrayLike, *, threads: int) -> None: ...
    @property
    def order(self) -> _Indices:
        """All rows, in an order in which consecutive ones are close together."""
    def predecessors(
        self, queries: ArrayLike, limits: ArrayLike, count: int, *, threads: int
    ) -> _Indices:
        """Find the nearest to each query among the rows before its limit, nearest first."""
    def around(
        self,
        queries: ArrayLike,
        quotas: list[tuple[int, int]],
        excluded: ArrayLike,
        *,
        threads: int,
    ) -> _Indices:
        """Fill each quota (limit, count) in turn with the nearest rows that are not yet taken.

        `excluded` holds, for each query, a row that it must not get, or -1.
        """

@final
class KernelFormula:
    """A kernel on the rows of a table, as a sum of terms that are products of factors.

    A slot is the position in θ of a free parameter's logarithm.
    """

    def __init__(self, n_columns: int, n_slots: int) -> None: ...
    def add_factor(
        self,
        family: str,
        *,
        columns: list[int],
        scale: list[float],
        tangents: list[tuple[int, int, float, int]],
        gamma: float = 1.0,
        coef0: float = 0.0,
        degree: int = 1,
        alpha: float = 1.0,
        gamma_slot: int | None = None,
        coef0_slot: int | None = None,
        alpha_slot: int | None = None,
    ) -> None:
        """Add a family of `KernelGram`, whose features are these columns.

        A tangent (feature, column, rate, slot) says that the derivative of that feature of a
        distance, by θ[slot], is `rate` times that column.
        """
    def add_term(self, amplitude: float, factors: list[int], slots: list[int]) -> None:
        """Add a product of factors. The amplitude is proportional to exp(θ[slot]) for each slot."""

@final
class Neighbourhoods:
    """Targets, each conditioned on the rows of `points` in its row of `neighbours` that aren't -1.

    The methods raise `NotPositiveDefiniteError`, which names the target.
    """

    def __init__(
        self,
        formula: KernelFormula,
        points: ArrayLike,
        noise: ArrayLike,
        targets: ArrayLike,
        target_noise: ArrayLike,
        neighbours: ArrayLike,
    ) -> None: ...
    def vecchia_sums(
        self,
        values: ArrayLike,
        target_values: ArrayLike,
        *,
        n_basis: int,
        weights: ArrayLike,
        differentiate: bool,
        threads: int,
    ) -> tuple[_Floats, _Floats, _Floats]:
        """Return weighted sums over the targets: log variances, moments and Fisher information.

        With z a target's values, whitened by its neighbours', the moments are the first `n_basis`
        rows of zzᵀ, and then its diagonal. Along their first axis, the first two results hold the
        sum and then, if asked, its derivatives by each slot and by a variance added to all points.
        """
    def krige(self, values: ArrayLike, *, threads: int) -> tuple[_Floats, _Floats, _Floats]:
        """Return the neighbours' weights C⁻¹k, the variances that they leave, and C⁻¹ `values`.

        The last has the shape (targets, columns of `values`, neighbours).
        """

largest_feature_index: int

def parse_rows(
    text: str, n_leading: int
) -> tuple[_Floats, _Floats, NDArray[np.int32], _Indices, _Indices, tuple[int, str, bool] | None]:
    """Parse lines of `n_leading` numbers and then ``index:value`` features, without the GIL.

    Return the leading numbers (flat), the features as canonical CSR's data, indices and indptr, and
    each row's line, counted from 0. Last comes None or, instead of all that, the first fault: its
    line, its word (empty if a number is lacking or an index repeated), and whether it is leading.
    """
