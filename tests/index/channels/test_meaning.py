"""The channels of whole-photo embeddings on real servers, against plain NumPy."""

import numpy as np
import pytest

from tagweave.domain.vision.appearance import unit
from tagweave.domain.vision.meaning import (
    BACKGROUND_CHANNEL,
    MEANING_CHANNEL,
    Background,
    BackgroundQuery,
    MeaningQuery,
    NearPictures,
)
from tests.support.index_cluster import eventually, running
from tests.support.index_library import fill, word_vector

pytestmark = pytest.mark.usefixtures("rough_codes")


def test_three_shards_give_the_mean_of_all_pictures_and_the_nearest_in_scope(served):
    keys = fill(served, 42, seed=0)
    vectors = unit(np.array([word_vector("any") + key / 40 * word_vector(str(key)) for key in keys]))
    for key, vector in zip(keys, vectors, strict=True):
        served.embed(key, vector)
    with running(served, "a", "b", "c") as three:
        scope = three.request(None, allowed_keys=frozenset(keys[::2]))
        known = eventually(
            lambda: three.index.search_channel(BACKGROUND_CHANNEL, scope, BackgroundQuery(5), Background)
        )
        query = MeaningQuery(known.encoder, known.mean, unit(vectors[5] - known.mean), 6)
        nearest = three.index.search_channel(MEANING_CHANNEL, scope, query, NearPictures).by_key()
    assert (known.encoder, known.count) == (served.encoder, 42)
    assert known.mean == pytest.approx(vectors.mean(axis=0), abs=1e-6)
    assert len({row.tobytes() for row in known.sample} & {row.tobytes() for row in vectors[::2]}) == 5
    order = np.argsort(-unit(vectors[::2] - known.mean) @ query.direction)[:6]
    assert list(nearest.items()) == [(keys[2 * row], served.image(keys[2 * row])) for row in order]
