import numpy as np
import pytest

from tagweave.detector.recent_arrays import RecentArrays
from tagweave.store.blobs.arrays import packed
from tagweave.store.blobs.storage import Blobs, MissingBlob


@pytest.fixture
def blobs(tmp_path):
    blobs = Blobs(tmp_path)
    for photo in ("kept", "deleted"):
        blobs.write(f"library/{photo}/tokens", packed({"tokens": np.ones(4)}))
    return blobs


def test_a_deleted_picture_s_arrays_go_though_searches_keep_asking_for_them(blobs):
    arrays = RecentArrays(blobs, 1000)
    kept, deleted = (arrays.read_arrays(f"library/{photo}/tokens") for photo in ("kept", "deleted"))
    blobs.delete_folder("library/deleted")
    assert arrays.read_arrays("library/deleted/tokens") is deleted
    arrays.sweep(1000)
    assert arrays.read_arrays("library/kept/tokens") is kept
    with pytest.raises(MissingBlob):
        arrays.read_arrays("library/deleted/tokens")


@pytest.mark.parametrize(("is_local", "idle_seconds"), [(True, 0), (False, 1000)])
def test_arrays_are_read_again_once_idle_or_if_their_store_is_remote(blobs, is_local, idle_seconds):
    arrays, blobs.is_local = RecentArrays(blobs, 1000), is_local
    first = arrays.read_arrays("library/kept/tokens")
    arrays.sweep(idle_seconds)
    assert arrays.read_arrays("library/kept/tokens") is not first
