from types import SimpleNamespace

import numpy as np
import pytest

from tagweave.detector.recent_arrays import RecentArrays
from tagweave.store.blobs.arrays import packed
from tagweave.store.blobs.storage import Blobs, MissingBlob
from tagweave.store.cache import memory


def test_a_deleted_picture_s_arrays_expire_though_searches_keep_asking_for_them(tmp_path, monkeypatch):
    blobs = Blobs(tmp_path)
    blobs.write("photo/tokens", packed({"tokens": np.ones(4)}))
    arrays = RecentArrays(blobs, 1000)
    first, now = arrays.read_arrays("photo/tokens"), memory.time.monotonic()
    blobs.delete_folder("photo")

    def read_after(seconds):
        monkeypatch.setattr(memory, "time", SimpleNamespace(monotonic=lambda: now + seconds))
        arrays.forget_idle(20)
        return arrays.read_arrays("photo/tokens")

    assert read_after(15) is first
    with pytest.raises(MissingBlob):
        read_after(30)
