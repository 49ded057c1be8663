import numpy as np
import pytest

from tagweave.contexts import records
from tagweave.contexts.records import Record
from tagweave.domain.errors import FailedPrecondition


def test_equal_records_have_equal_bytes_and_read_back():
    arrays = {"scalar": np.array(0.5), "transposed": np.arange(6).reshape(2, 3).T, "empty": np.zeros((3, 0))}
    texts = {"tags": ["Köln", "東京"], "none": []}
    data = Record(arrays, texts).to_bytes()

    assert data == Record(dict(reversed(arrays.items())), dict(reversed(texts.items()))).to_bytes()
    assert Record.from_bytes(data).texts == texts
    np.testing.assert_equal(Record.from_bytes(data).arrays, arrays)


def test_another_format_is_refused(monkeypatch):
    data = Record().to_bytes()
    monkeypatch.setattr(records, "FORMAT", records.FORMAT + 1)
    with pytest.raises(FailedPrecondition, match="train` again"):
        Record.from_bytes(data)
