"""One Ctrl-C is enough, wherever it lands, and it is soon heard on many rows."""

import inspect
import signal
import sys
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

from gramian._runtime import _core
from tests.python.faults.catalogue import each_estimator, make, points, questions, training

pytestmark = pytest.mark.usefixtures("no_foreign_finalisers")


def press_at_a_new_call(call, tried):
    """Interrupt the first Python function that gramian enters from a new place, and tell if any."""
    places = []

    def press(frame, event, _argument):
        # A generator is also entered to be closed, and Python looks for no signal then.
        if event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR:
            caller = frame.f_back
            place = caller.f_code, caller.f_lineno, frame.f_code
            if caller.f_globals.get("__name__", "").startswith("gramian") and place not in tried:
                tried.add(place)
                places.append(place)
                raise KeyboardInterrupt

    sys.setprofile(press)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    assert not places, "The press was lost."
    return False


@pytest.fixture(scope="module")
def tried():
    """The estimators share most of their code, which needs trying only once."""
    return set()


@each_estimator
def test_no_press_is_lost(name, tried):
    model, data = make(name, quick=True, n_threads=1), training(name)
    calls = [partial(ask, points(name, 7)) for ask in questions(model.fit(*data)).values()]
    for call in [*calls, partial(model.fit, *data)]:
        call()  # so that its imports are done
        while press_at_a_new_call(call, tried):
            pass


@pytest.mark.parametrize(
    ("error", "expected"),
    [(KeyboardInterrupt, KeyboardInterrupt), (MemoryError, MemoryError), (ValueError, TypeError)],
)
def test_an_error_while_the_core_converts_an_argument(error, expected):
    class Weights:
        def __array__(self, *_arguments, **_options):
            raise error

    with pytest.raises(expected):
        _core.combine(_core.constant_gram(1.0, 2, 2), Weights(), threads=1)


@contextmanager
def heard_within_a_few_sorts(column):
    """Check that signals are handled throughout, by a measure that holds on any machine."""
    start = time.thread_time()
    column.argsort(kind="stable")
    heard = [time.thread_time()]
    handler = signal.signal(signal.SIGPROF, lambda *_: heard.append(time.thread_time()))
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
    assert np.diff([*heard, time.thread_time()]).max() < 3 * (heard[0] - start)


needs_timer = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no interval timers")


@needs_timer
def test_a_press_is_heard_while_a_regression_looks_for_copies():
    X, y = training("GPR-exact", 2_000_000, n_features=6)
    with heard_within_a_few_sorts(y), pytest.raises(MemoryError, match="An exact Gaussian"):
        make("GPR-exact").fit(X, y)


@needs_timer
def test_a_press_is_heard_while_states_are_merged():
    states, actions, rewards, next_states = training("KernelQIteration", 2_000_000)
    with heard_within_a_few_sorts(rewards):
        make("KernelQIteration").fit(states.round(), actions, rewards, next_states.round())
