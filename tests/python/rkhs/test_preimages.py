import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from gramian import KernelPCA
from gramian.kernels import RBF, Linear, Matern, Polynomial, RationalQuadratic
from gramian.rkhs import Function, _preimage

RANDOM = np.random.default_rng(0)
ANGLES = RANDOM.uniform(0, 2 * np.pi, 150)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
NOISY = CIRCLE[:30] + 0.15 * RANDOM.normal(size=(30, 2))
KERNELS = [
    RBF(0.7),
    3 * RBF([0.5, 1.0]),
    Matern(nu=1.5),
    Matern([1.0, 2.0], nu=2.5),
    RationalQuadratic(alpha=2),
    Polynomial(3),
    2 * Linear(),
]


@pytest.mark.parametrize("offset", [0, 1e4, 1e9])
@pytest.mark.parametrize("learned", [False, True])
def test_the_linear_kernel_reconstructs_as_pca_far_from_the_origin(offset, learned):
    rows = np.random.default_rng(1).normal(size=(100, 4)) * [4, 3, 2, 1] + offset
    pca = PCA(2, svd_solver="full").fit(rows - offset)
    expected = pca.inverse_transform(pca.transform(rows - offset)) + offset
    model = KernelPCA(2, fit_inverse_transform=learned)
    for result in (model.inverse_transform(model.fit_transform(rows)), model.denoise(rows)):
        np.testing.assert_allclose(result, expected, rtol=2e-15, atol=1e-12)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_a_preimage_minimises_the_distance_in_feature_space(kernel):
    model = KernelPCA(5, kernel=kernel).fit(CIRCLE)
    Z, kept = model.transform(NOISY[:3]), model.eigenvalues_ > 0
    axes = model.eigenvectors_[:, kept] / np.sqrt(model.eigenvalues_[kept])
    points = np.vstack([model.denoise(NOISY[:3]), model.inverse_transform(Z)])
    for z, point in zip(np.vstack([Z, Z]), points, strict=True):
        target = Function(kernel, CIRCLE, 1 / 150 + axes @ z[kept])
        best = optimize.minimize(lambda x, f=target: kernel.diag([x])[0] - 2 * f([x])[0], point)
        np.testing.assert_allclose(point, best.x, atol=1e-4)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_with_all_components_a_training_row_is_its_own_preimage(kernel):
    model = KernelPCA(kernel=kernel)
    np.testing.assert_allclose(
        model.inverse_transform(model.fit_transform(NOISY)), NOISY, atol=1e-5
    )


def test_denoising_returns_points_to_a_circle_wherever_it_lies():
    cleaned = KernelPCA(10, kernel=RBF(0.5)).fit(CIRCLE).denoise(NOISY)
    assert np.abs(np.linalg.norm(cleaned, axis=1) - 1).max() < 0.05
    far = KernelPCA(10, kernel=RBF(0.5)).fit(CIRCLE + 1e9).denoise(NOISY + 1e9)
    np.testing.assert_allclose(far - 1e9, cleaned, atol=1e-5)
    model = KernelPCA(10, kernel=RBF(0.5)).fit(sparse.csr_array(CIRCLE))
    np.testing.assert_allclose(model.denoise(sparse.csr_array(NOISY)), cleaned, atol=1e-5)


def test_a_point_beyond_the_kernels_reach_restarts_from_the_data():
    cleaned = KernelPCA(10, kernel=RBF(0.5)).fit(CIRCLE).denoise([[1e4, 0]])
    assert np.linalg.norm(cleaned) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_without_components_the_preimage_is_the_one_point(kernel):
    model = KernelPCA(kernel=kernel).fit(np.full((5, 2), 3.0))
    np.testing.assert_allclose(model.denoise([[2.0, 4.0]]), [[3, 3]])


def test_other_kernels_need_the_learned_map():
    model = KernelPCA(6, kernel="laplacian").fit(CIRCLE)
    with pytest.raises(NotFittedError, match="fit_inverse_transform=True"):
        model.denoise(NOISY)
    model.set_params(fit_inverse_transform=True).fit(CIRCLE)
    expected = model.inverse_transform(model.transform(NOISY))
    np.testing.assert_array_equal(model.denoise(NOISY), expected)
    with pytest.raises(ValueError, match="each of the 6 components"):
        model.inverse_transform(NOISY)


def test_an_unfinished_search_warns(monkeypatch):
    monkeypatch.setattr(_preimage, "_MAX_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="30 of 30 pre-images"):
        KernelPCA(10, kernel=RBF(0.5)).fit(CIRCLE).denoise(NOISY)
