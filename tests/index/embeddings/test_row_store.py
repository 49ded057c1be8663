import numpy as np
import pytest

from tagweave.index.embeddings import row_store
from tagweave.index.embeddings.row_store import RowStore
from tagweave.index.storage.key_bitmap import KeyBitmap


@pytest.mark.parametrize("most", [0, 2000, 10**9], ids=["file", "both", "memory"])
def test_it_holds_what_a_dictionary_would(tmp_path, monkeypatch, most):
    monkeypatch.setattr(row_store, "_MOST_IN_MEMORY", most)
    random, store, held, revised = np.random.default_rng(0), RowStore(tmp_path), {}, []
    for _ in range(30):
        keys, gone, asked = (random.choice(300, count, replace=False) for count in (20, 30, 150))
        rows = random.random((20, 3), np.float32), random.integers(9, size=(20, 2, 5), dtype=np.uint8)
        store.add(keys, -keys, rows)
        store.remove(KeyBitmap.of(gone))
        revised += [key for key in keys.tolist() if key in held]
        held |= dict(zip(keys.tolist(), zip(*rows, strict=True), strict=True))
        held = {key: row for key, row in held.items() if key not in gone}
        found, arrays = store.take(asked)
        assert found.tolist() == [key for key in asked.tolist() if key in held]
        for column, array in enumerate(arrays):
            assert np.array_equal(array, [held[key][column] for key in found.tolist()])
        count, total = store.sum_over(KeyBitmap.of(asked))
        assert (count, total) == (len(found), pytest.approx(arrays[0].sum(axis=0, dtype=float)))
    assert (store.keys.array().tolist(), store.keys.highest, store.revised) == (sorted(held), max(held), revised)
    assert [store.mark(key) for key in held] == [-key for key in held]
    assert not list(tmp_path.iterdir())


def test_a_search_sees_a_key_while_its_row_is_replaced(tmp_path, monkeypatch):
    store, keys, seen = RowStore(tmp_path), np.array([3, 5]), []
    store.add(keys, keys, (np.zeros((2, 1), np.float32),))
    write = store._write
    monkeypatch.setattr(store, "_write", lambda *rows: seen.append(store.keys.array().tolist()) or write(*rows))
    store.add(keys, keys, (np.ones((2, 1), np.float32),))
    assert seen == [[3, 5]]
    assert store.take(keys)[1][0].all()
