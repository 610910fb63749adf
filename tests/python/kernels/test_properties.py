"""Laws that hold for any kernel expression on any points."""

import operator
import pickle

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from gramian import kernels
from tests.python.kernels.formulas import POSITIVE_DEFINITE, TOLERANCE, assert_close, formula

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)

expressions = st.recursive(
    st.sampled_from(POSITIVE_DEFINITE),
    lambda parts: st.one_of(
        st.builds(operator.add, parts, parts),
        st.builds(operator.mul, parts, parts),
        st.builds(operator.mul, st.floats(0.1, 10), parts),
    ),
    max_leaves=4,
)
# Hypothesis fills most of an array with one value, so zeros and duplicate rows are common.
point_sets = arrays(
    np.float64,
    st.tuples(st.integers(1, 40), st.integers(1, 12)),
    elements=st.floats(-8, 8, width=32),
)
containers = st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array])


@quick
@given(expressions, point_sets, containers, containers)
def test_an_expression_equals_its_formula(kernel, X, store_X, store_Y):
    assert_close(kernel(store_X(X), store_Y(X[::-1])), formula(kernel, X, X[::-1]))


@quick
@given(expressions, point_sets, containers)
def test_a_gram_matrix_is_symmetric_and_positive_semi_definite(kernel, X, store):
    gram = kernel(store(X))
    assert_close(gram, gram.T)
    assert np.linalg.eigvalsh(gram).min() >= -TOLERANCE * np.trace(gram)


@quick
@given(expressions, point_sets, containers)
def test_matvec_with_the_identity_is_the_matrix(kernel, X, store):
    assert_close(kernel.matvec(store(X), None, np.eye(len(X))), kernel(X))


@quick
@given(expressions)
def test_repr_and_pickle_rebuild_an_equal_kernel(kernel):
    for rebuilt in (eval(repr(kernel), dict(vars(kernels))), pickle.loads(pickle.dumps(kernel))):
        assert rebuilt == kernel
        assert hash(rebuilt) == hash(kernel)
