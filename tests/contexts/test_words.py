"""Tagging from words and text search, on made-up vectors with the real calibration."""

import json
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest

from tagweave.contexts.words.calibration import calibration_for
from tagweave.contexts.words.lexicon import Lexicon
from tagweave.contexts.words.scoring import NO_BOX, WordModel, WordScorer
from tagweave.domain.encoders import ENCODERS, PROPOSER
from tagweave.domain.tags.terms import terms_in
from tagweave.domain.tags.vocabulary import built_in_vocabulary
from tagweave.domain.vision.proposals import PROPOSAL_WIDTH, Proposals
from tagweave.index.retrieval.text_similarity import Pictures, TextScorer
from tests.support.planted_groups import World, unit

NO_OTHERS = Lexicon.joined([])


class Scene:
    def __init__(self, seed):
        self._world, self._detector = World(seed), World(seed + 100, PROPOSAL_WIDTH)
        vectors = self._world.words("wombat", "beach dog")
        detector_vectors = np.array([self._detector.direction(word) for word in vectors])
        self.words = Lexicon(list(vectors), np.array(list(vectors.values())), detector_vectors)
        real = calibration_for("siglip")
        traits = replace(
            real.traits, bounds=np.tile(real.traits.bounds.mean(axis=0), (2, 1))
        )  # made-up words have none
        self.model = WordModel(self.words.only(built_in_vocabulary()), replace(real, traits=traits))

    def photo(self, scene, *things):
        """A box for the scene, and then one for each thing."""
        names = [scene, *things]
        vectors = np.array([6 * self._detector.direction(name) for name in names])
        ones, boxes = np.ones(len(names), np.float32), np.tile(np.float32([0, 0, 500, 500]), (len(names), 1))
        embedding = unit(self._world.direction(scene) + self._world.direction(things[0]))
        return embedding, Proposals.encoded(boxes, ones / 4, 2 * ones, -4 * ones, vectors)

    def scores(self, candidates, photo):
        return WordScorer(self.model, self.words.only(["wombat"]), candidates).score(*photo)


@pytest.fixture(scope="module", params=range(2))
def scene(request):
    return Scene(request.param)


def test_a_words_score_does_not_depend_on_the_other_candidates(scene):
    photo = scene.photo("beach", "dog")
    among = scene.scores(["dog", "beach", "piano", "a word with no vector"], photo).chances
    assert among[0] == pytest.approx(scene.scores(["dog"], photo).chances[0])
    assert (among > 0.5).tolist() == [True, True, False, False]
    assert among[3] == 0


def test_a_kind_gives_its_chance_and_box_to_its_parents_in_any_of_their_forms_and_a_scene_has_no_box(scene):
    scores = scene.scores(["puppy", "dog", "dogs", "animals", "beach", "cat"], scene.photo("beach", "puppy"))
    assert scores.chances[0] > 0.5 > scores.chances[5]
    assert scores.chances[:4].tolist() == [scores.chances[0]] * 4
    assert scores.boxes[:5].tolist() == [1, 1, 1, 1, NO_BOX]


def test_a_parent_that_is_seen_by_itself_keeps_its_own_box(scene):
    of_both, of_kind = (scene.photo("photographer", name)[0] for name in ("person", "photographer"))
    photo = unit(of_both + 0.1 * of_kind), scene.photo("beach", "photographer", "person")[1]
    scores = scene.scores(["photographer", "person"], photo)
    assert scores.chances[0] == scores.chances[1] > 0.5
    assert scores.boxes.tolist() == [1, 2]


def test_a_box_raises_the_chance_of_a_thing_that_the_embedding_misses(scene):
    embedding, with_it = scene.photo("beach", "dog", "umbrella")
    seen, unseen = (scene.scores(["umbrella"], (embedding, each)) for each in (with_it, with_it.only(np.arange(2))))
    assert seen.chances[0] > 3 * unseen.chances[0]
    assert (seen.boxes[0], unseen.boxes[0]) == (2, NO_BOX)


def test_a_translation_of_a_built_in_word_is_detected_as_that_word(scene):
    photo, dog = scene.photo("beach", "dog"), scene.words.only(["dog"])
    foreign = Lexicon(["собака"], dog.vectors, scene.words.only(["wombat"]).detector_vectors)
    scores = WordScorer(scene.model, foreign, ["собака", "dog"]).score(*photo)
    assert scores.chances[0] == pytest.approx(scores.chances[1], abs=0.1)
    assert scores.boxes.tolist() == [1, 1]


def test_search_gives_the_chances_of_tagging_and_several_words_ask_for_each(scene):
    photos = [scene.photo(*names) for names in (("beach", "dog"), ("beach", "wombat"), ("kitchen", "puppy"))]
    photos.append((photos[1][0], Proposals.none()))
    search = TextScorer(scene.model, unit(np.ones((1, scene.words.vectors.shape[1]))))
    pictures = Pictures(*map(np.concatenate, zip(*(search.picture(*photo) for photo in photos), strict=True)))

    def chances(text, whole):
        """Built-in words alone are read from what each picture has stored."""
        parts = search.parts(text)
        return (
            search.chances(parts, whole)(pictures) if whole.words else pictures.built_in_chances[:, parts].min(axis=1)
        )

    for word, whole in (("dogs", NO_OTHERS), ("wombat", scene.words.only(["wombat"]))):
        tagged = [scene.scores([word], photo).chances[0] for photo in photos]
        assert chances(word, whole) == pytest.approx(tagged, abs=1e-3)
    for text, whole in (("beach dog", scene.words.only(["beach dog"])), ("a dog on the beach", NO_OTHERS)):
        assert (chances(text, whole) > 0.4).tolist() == [True, False, False, False]


def test_a_phrase_is_divided_into_the_longest_names():
    assert terms_in(["A", "Hot", "dog", "on", "the", "beach", "Rex"]) == ["hot dog", "beach", "rex"]
    assert terms_in(["the"]) == ["the"]


@pytest.mark.parametrize("spec", [spec for spec in ENCODERS.values() if spec.reads_text], ids=lambda spec: spec.name)
def test_each_calibration_was_fitted_for_the_models_in_use(spec):
    stored = json.loads(files("tagweave.contexts.words").joinpath("calibrations", f"{spec.name}.json").read_bytes())
    assert stored["provenance"]["models"] == [spec.version, PROPOSER.version]
