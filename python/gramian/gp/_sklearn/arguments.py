"""What to tell someone who passes an argument that only scikit-learn's estimator has."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

_Class = TypeVar("_Class", bound=type[Any])

_OF_BOTH = {
    "optimizer": "For optimizer=None, pass optimize=False. Otherwise leave it out.",
    "copy_X_train": "The rows are always copied, so leave it out.",
    "n_jobs": "Use n_threads, which by default is every available CPU.",
}
OF_REGRESSOR = _OF_BOTH | {
    "alpha": "Leave it out, and the noise is learned. Or give its variance as noise=..., or one "
    "for each row as fit(X, y, noise=...).",
    "normalize_y": "Leave it out: the default, mean='constant', needs no scaling of y. For a prior "
    "mean of 0, pass mean='zero'.",
    "n_targets": "The shape of y decides, so leave it out.",
}
OF_CLASSIFIER = _OF_BOTH | {
    "max_iter_predict": "The posterior is iterated until it settles, so leave it out.",
    "multi_class": "It is always one against the rest. For pairs, use OneVsOneClassifier.",
}


def explaining(advice: Mapping[str, str]) -> Callable[[_Class], _Class]:
    """Make a constructor's TypeError for each of these keywords say what to do instead."""

    def decorate(kind: _Class) -> _Class:
        constructor = kind.__init__

        @functools.wraps(constructor)
        def checked(self: object, *args: Any, **kwargs: Any) -> None:
            if lines := [f"{name}: {advice[name]}" for name in kwargs if name in advice]:
                heading = f"gramian's {type(self).__name__} differs from scikit-learn's."
                raise TypeError("\n".join([heading, *lines]))
            constructor(self, *args, **kwargs)

        kind.__init__ = checked
        return kind

    return decorate
