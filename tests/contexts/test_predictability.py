from collections import Counter

import numpy as np
import pytest

from tagweave.contexts.predictability.held_out import OwnedPhoto, measure_tags

COUNT, WIDTH = 600, 64


@pytest.fixture
def vectors():
    return np.random.default_rng(0).normal(size=(COUNT, WIDTH)).astype(np.float32)


def measured(vectors, tags, owner=str, reads=None):
    def read(key):
        if reads is not None:
            reads[key] += 1
        return vectors[int(key)]

    photos = [OwnedPhoto(str(n), owner(n), [tag for tag, on in tags.items() if n in on]) for n in range(len(vectors))]
    return measure_tags(photos, read)


def test_a_planted_tag_is_predictable_and_few_random_ones_are(vectors):
    vectors[:40, 0] += 4
    random = np.random.default_rng(1)
    tags = {str(n): set(random.choice(COUNT, random.integers(3, 300), replace=False)) for n in range(200)}
    reads = Counter()
    found = measured(vectors, {**tags, "planted": range(40)}, reads=reads)
    assert found["planted"].predictable
    assert 2 < found["planted"].separation < 4
    assert sum(found[tag].predictable for tag in tags) <= 5
    assert np.mean([found[tag].separation for tag in tags]) == pytest.approx(0, abs=0.05)
    assert set(reads.values()) == {3}


def test_a_tag_is_not_predicted_from_its_owners_own_photos(vectors):
    for owner in range(4):  # each has a look of their own
        vectors[10 * owner : 10 * owner + 10, owner] += 8
    assert measured(vectors, {"mine": range(40)})["mine"].predictable
    assert not measured(vectors, {"mine": range(40)}, lambda n: str(n // 10))["mine"].predictable


def test_a_tag_with_nothing_to_compare_is_not_measured(vectors):
    assert measured(vectors, {"everywhere": range(COUNT - 3), "once": [1]}) == {}
    assert measured(vectors[:1], {"alone": [0]}) == {}
    assert not measured(np.ones_like(vectors), {"blank": range(20)})["blank"].predictable
