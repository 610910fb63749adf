"""Learn one day's honest card payments, flag the next day's frauds, and explain the alarms."""

import numpy as np
from detection import Example, fit_detector
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

DAY = 86_400  # seconds
FEATURES = np.array([*(f"V{number}" for number in range(1, 29)), "Amount"])


def stand_in() -> tuple[NDArray, NDArray]:
    """Return two days of payments, as the time and `FEATURES`, and 1 for a fraud."""
    random = np.random.default_rng(0)
    is_fraud = random.random(12_000) < 0.01
    components = random.standard_t(10, size=(12_000, 28))
    components[:, [2, 9, 13]] -= is_fraud[:, np.newaxis] * random.gamma(3, size=(12_000, 3))
    time, amount = np.linspace(0, 2 * DAY, 12_000), random.lognormal(3, 1.5, size=12_000)
    return np.column_stack([time, components, amount]), is_fraud.astype(int)


def main() -> None:
    """Train and calibrate on the first day, and test on the second."""
    example = Example(__doc__, "anomaly_creditcard", stand_in)
    is_first_day, is_fraud = example.X[:, 0] < DAY, example.y == 1
    X = np.column_stack([example.X[:, 1:-1], np.log1p(example.X[:, -1])])
    honest = X[is_first_day & ~is_fraud]
    train, held_out = train_test_split(honest, test_size=0.2, random_state=0)
    scale = StandardScaler().fit(train).transform
    train, held_out, test = scale(train), scale(held_out), scale(X[~is_first_day])
    is_fraud = is_fraud[~is_first_day]

    detector = fit_detector(train, held_out)
    example.compare(detector, train, test, is_fraud)

    alarms = detector.predict(test) == -1
    shares, is_right = detector.explain(test[alarms]), is_fraud[alarms]
    of_frauds, of_others = shares[is_right].mean(axis=0), shares[~is_right].mean(axis=0)
    top, places = np.argsort(-of_frauds)[:8], np.arange(8)
    example.axes.bar(places - 0.2, of_frauds[top], 0.4, color="tab:red", label="Frauds caught")
    example.axes.bar(places + 0.2, of_others[top], 0.4, color="tab:gray", label="False alarms")
    example.axes.set(xticks=places, xticklabels=FEATURES[top], ylabel="Mean share, from explain")
    example.axes.legend(fontsize="small")
    example.save("Card fraud")


if __name__ == "__main__":
    main()
