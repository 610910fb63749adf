"""scikit-learn's support vector machines, given where only ours will do."""

CONVERT_FIRST = (
    "Convert the model with gramian.from_sklearn(model), which needs no new fit. Under "
    "patch_sklearn too, the classes are scikit-learn's."
)


def is_sklearn_machine(model: object) -> bool:
    """Tell whether `from_sklearn` converts this class, without importing scikit-learn's."""
    kind = type(model)
    names = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")
    return kind.__module__.startswith("sklearn.") and kind.__name__ in names
