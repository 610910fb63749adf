"""Extract features from scikit-learn's bundled digits, and remove noise from them."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from gramian import SVC, KernelPCA

NOISE = 0.25  # of the range of a pixel


def main() -> None:
    """Compare kernel PCA with linear PCA at both tasks."""
    X, y = load_digits(return_X_y=True)
    train, test, y_train, y_test = train_test_split(X / 16, y, train_size=1000, random_state=0)
    kernel_pca = KernelPCA(300, kernel="rbf", gamma=0.15)

    for name, features in (("Linear", PCA()), ("Kernel", kernel_pca)):
        classifier = make_pipeline(features, SVC(kernel="linear", C=10)).fit(train, y_train)
        print(f"{name} PCA, then a linear SVM: accuracy {classifier.score(test, y_test):.3f}")

    noisy = test + NOISE * np.random.default_rng(0).normal(size=test.shape)
    linear = [PCA(n).fit(train) for n in range(4, 65, 4)]
    candidates = {
        "Noisy digits": [noisy],
        "The best linear PCA": [pca.inverse_transform(pca.transform(noisy)) for pca in linear],
        "Kernel PCA": [kernel_pca.denoise(noisy)],
    }
    for name, images in candidates.items():
        error = min(np.mean(np.sum((image - test) ** 2, axis=1)) for image in images)
        print(f"{name}: squared error {error:.2f}")


if __name__ == "__main__":
    main()
