"""The context paper's equations 2 to 5, on three photos with two visual words."""

import numpy as np
import pytest

from tagweave.contexts.styles import style_of, style_signatures
from tagweave.contexts.texton import TextonCounts, tag_posteriors


@pytest.fixture
def counts():
    counts = TextonCounts(["sky", "tree"], 2)
    counts.add(np.array([[3, 1], [1, 1]], np.float32), [["sky"], ["sky", "tree"]])
    counts.add(np.array([[0, 4]], np.float32), [["tree"]])
    return counts


def test_equation_3_weighs_photos_by_their_patches(counts):
    tables = counts.tables(smoothing=0)
    assert tables["priors"] == pytest.approx([6 / 10, 6 / 10])
    assert tables["words_by_tag"] == pytest.approx(np.array([[4 / 6, 2 / 6], [1 / 6, 5 / 6]]))


def test_an_untagged_photo_counts_for_the_style_alone(counts):
    counts.add(np.array([[5, 0]], np.float32), [[]])
    assert counts.tables(smoothing=0)["priors"] == pytest.approx([6 / 10, 6 / 10])
    assert counts.words.tolist() == [9, 6]


def test_equation_2_is_bayes_rule():
    words_by_tag = np.array([[4 / 6, 2 / 6], [1 / 6, 5 / 6]])
    # 0.2 * 4 * 4 * 2 = 6.4 against 0.8 * 1 * 1 * 5 = 4
    [posterior] = tag_posteriors(np.array([0.2, 0.8]), words_by_tag, np.array([[2, 1]]))
    assert posterior == pytest.approx([6.4 / 10.4, 4 / 10.4])


def test_equation_5_with_one_even_patch_in_place_of_zeros(counts):
    assert style_of(counts.words) == pytest.approx([4.5 / 11, 6.5 / 11])


def test_equation_4_is_a_product_over_the_albums_patches():
    signatures = style_signatures(np.array([[0.5, 0.5], [0.25, 0.75]], np.float32))
    album = np.array([[1, 0], [0, 2]], np.float32)
    assert np.exp(signatures.of(album).sum(axis=0)) == pytest.approx([1 / 8, 9 / 64], rel=0.01)
