import numpy as np
import pytest

from tagweave.index.storage.key_bitmap import KeyBitmap


@pytest.mark.parametrize("count", [0, 1, 10, 100, 5000])
def test_a_few_keys_or_many_come_back_once_each_and_in_order(count):
    keys = np.random.default_rng(count).integers(2000, size=count)
    bitmap = KeyBitmap.of(keys)
    assert np.array_equal(bitmap.array(), np.unique(keys))
    assert np.array_equal(bitmap.holds(np.arange(3000)), np.isin(np.arange(3000), keys))
    assert (len(bitmap), bitmap.highest) == (len(set(keys)), keys.max(initial=-1))
