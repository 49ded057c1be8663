import numpy as np
import pytest
import safetensors.numpy

from tagweave.domain.encoders import PROPOSER
from tagweave.domain.photos.images import StoredImage
from tagweave.features.encoders import towers
from tagweave.features.encoders.encoder import text_tower
from tagweave.features.encoders.files import EncoderFiles
from tagweave.features.encoders.owlvit import TEXT_FORMAT
from tagweave.runtime.settings import Settings
from tests.features.encoders.make_encoder_references import DETECTOR_WORDS, FILE, GRIDS, photo

REFERENCES = safetensors.numpy.load_file(FILE)


@pytest.mark.parametrize("name", GRIDS)
def test_boxes_and_logits_agree_with_transformers(proposer, name):
    boxes, vectors, biases = proposer.boxes(photo(name), *GRIDS[name])
    logits = vectors @ REFERENCES["owlvit.words"].T + biases[:, None]
    true_boxes, true_logits = REFERENCES[f"owlvit.{name}.boxes"], REFERENCES[f"owlvit.{name}.logits"]
    assert (boxes.shape, logits.shape) == (true_boxes.shape, true_logits.shape)

    # Eight-bit weights can move a box to a neighbouring patch, so single patches differ where the answers do not.
    assert np.median(abs(boxes - true_boxes).max(axis=1)) < 0.02
    assert np.median(abs(logits - true_logits)) < 0.25
    assert logits.max(axis=0) == pytest.approx(true_logits.max(axis=0), abs=0.6)
    seen = true_logits.max(axis=0) > -2
    assert seen.sum() >= 2
    assert boxes[logits.argmax(axis=0)[seen]] == pytest.approx(true_boxes[true_logits.argmax(axis=0)[seen]], abs=0.02)


def test_words_agree_with_transformers(proposer):
    vectors = proposer.words.embed(DETECTOR_WORDS)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert (vectors * REFERENCES["owlvit.words"]).sum(axis=1).min() >= 0.98


@pytest.mark.usefixtures("proposer")
def test_the_assembled_tokenizer_gives_the_ids_of_transformers(monkeypatch):
    monkeypatch.setattr(towers.Tower, "__init__", lambda self, graph: None)
    monkeypatch.setattr(towers.Tower, "embed", lambda self, ids: ids.tolist())
    tower = text_tower(EncoderFiles(PROPOSER, Settings().models))
    for word, padded in zip(DETECTOR_WORDS, REFERENCES["owlvit.tokens"].tolist(), strict=True):
        assert tower.embed_word(word) == padded[: padded.index(TEXT_FORMAT.end_token) + 1]


def test_stored_proposals_get_a_new_name_when_the_detector_does():
    keys_by_version = {"owlvit-cbc355fb-1": "photo/proposals-1.safetensors"}  # add a line, never change one
    assert keys_by_version[PROPOSER.version] == StoredImage("photo", 1, 1).proposals_key
