import numpy as np
import pytest

from tagweave.contexts.words.affinity import WordScorer
from tests.support.planted_groups import World


def probabilities(words, candidates, photos):
    scorer = WordScorer(words, candidates)
    return scorer.probabilities(scorer.affinities(photos))


def test_a_words_score_does_not_depend_on_the_other_candidates():
    world = World()
    words, photos = world.words(), world.photos("beach", "dog", 3)
    alone = probabilities(words, ["dog"], photos)
    among = probabilities(words, ["dog", "beach", "piano", "a word with no vector"], photos)

    assert among[:, 0] == pytest.approx(alone[:, 0], abs=1e-4)
    assert np.all((among > 0.5) == [True, True, False, False])
    assert np.all(among[:, 3] == 0)
