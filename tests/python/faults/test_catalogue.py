import gramian
from tests.python.faults.catalogue import NAMES, make


def test_every_public_estimator_is_in_the_catalogue():
    public = [getattr(module, name) for module in (gramian, gramian.rl) for name in module.__all__]
    classes = [each for each in public if isinstance(each, type)]
    estimators = {each for each in classes if not issubclass(each, Exception)}
    # The encoder has no kernel, threads or long fit, and takes NaN. Its faults are in ../tables.
    assert {type(make(name)) for name in NAMES} == estimators - {gramian.TableEncoder}
