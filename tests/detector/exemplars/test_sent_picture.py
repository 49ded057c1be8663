from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from tagweave.detector.exemplars.search import ExemplarSearch
from tagweave.detector.exemplars.sent_picture import SENT_KEY, SentPicture, including
from tagweave.detector.resources import Resources
from tagweave.domain.photos.images import StoredImage
from tests.support.planted_features import HEIGHT, WIDTH, thing


def stored_among(keys):
    def listed(without):
        assert SENT_KEY not in {*keys, *without}
        return dict.fromkeys(set(keys) - without)

    return SimpleNamespace(
        by_meaning=lambda query, without: listed(without),
        by_appearance=lambda direction, limit, without: lambda: listed(without),
        by_features=lambda descriptors, limit, without: lambda: [SimpleNamespace(key=key) for key in listed(without)],
    )


@pytest.mark.parametrize("keys", [{SENT_KEY}, {7}, {SENT_KEY, 7}])
def test_a_scope_may_hold_the_sent_picture_and_stored_ones(keys):
    """A rival is sought in the sent picture and in the example's at once, to see if it is the same thing."""
    features = thing(np.random.default_rng(0), 30)
    search = ExemplarSearch("one", SimpleNamespace(among=stored_among), None, Resources(*[None] * 8, nullcontext), None)
    scope = including(search, SentPicture(StoredImage("", WIDTH, HEIGHT), features, None, None)).shortlists.among(keys)
    for without in (set(), keys & {SENT_KEY}, {7}):
        assert {each.key for each in scope.by_features(features.descriptors, 9, without)()} == keys - without
        assert set(scope.by_appearance(None, 9, without)()) == set(scope.by_meaning(None, without)) == keys - without
