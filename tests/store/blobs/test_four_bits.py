import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tagweave.store.blobs.arrays import packed, unpacked

SHAPES = st.tuples(st.integers(0, 9), st.sampled_from([2, 6, 32]))


def through_four_bits(array):
    return unpacked(packed({"rounded": array}, ["rounded"]))["rounded"]


@given(arrays(st.sampled_from([np.uint8, np.int8]), SHAPES))
def test_an_array_keeps_its_form_and_its_order_and_loses_no_more_the_second_time(array):
    once = through_four_bits(array)
    assert (once.shape, once.dtype) == (array.shape, array.dtype)
    assert (np.diff(once.ravel()[array.argsort(axis=None)].astype(int)) >= 0).all()
    np.testing.assert_array_equal(through_four_bits(once), once)


@pytest.mark.parametrize("seed", range(3))
def test_gaussian_values_lose_about_a_hundredth_of_their_energy(seed):
    array = np.rint(np.random.default_rng(seed).normal(0, 13, (20, 20, 384))).astype(np.int8)
    assert np.mean((through_four_bits(array) - array.astype(float)) ** 2) < 0.012 * array.var()
