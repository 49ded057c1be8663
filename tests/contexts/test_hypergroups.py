import numpy as np
import pytest

from tagweave.contexts.family import Discriminants
from tagweave.contexts.hypergroups import GroupTraits, HypergroupOptions, cluster, overlaps, tag_profile
from tagweave.contexts.signatures import ShortlistOptions, Signatures


def themed(themes, each, seed=0):
    """Group `n` is of theme `n % themes`."""
    random, theme = np.random.default_rng(seed), np.arange(themes * each) % themes
    means = random.normal(size=(themes, 32))[theme] + 0.2 * random.normal(size=(len(theme), 32))
    return means.astype(np.float32), np.stack([tag_profile({f"{t} {n}": 5 for n in range(6)}) for t in theme])


def nearest_first(means):
    return Discriminants(means, -0.5 * (means**2).sum(axis=1))


def test_an_overlap_is_a_share_of_the_smaller_group_and_a_photo_posted_everywhere_is_none():
    assert overlaps(["abcd", "cdefghij", "j", "k"]) == {(0, 1): 0.5, (1, 2): 1}
    assert overlaps(["a"] * 33) == {}


def test_shared_photos_relate_groups_that_nothing_else_does():
    means, tags = themed(4, 1)
    assert cluster(GroupTraits(means, tags, {(1, 3): 0.02}), HypergroupOptions()).tolist() == [-1] * 4
    assert cluster(GroupTraits(means, tags, {(1, 3): 0.3}), HypergroupOptions()).tolist() == [-1, 0, -1, 0]


def test_many_groups_are_clustered_by_theme():
    numbers = cluster(GroupTraits(*themed(300, 5), {}), HypergroupOptions()).reshape(5, 300)
    assert (numbers == numbers[0]).all(axis=0).mean() > 0.85  # a theme may be cut where the groups are first split
    assert len(set(numbers[0]) - {-1}) == (numbers[0] >= 0).sum()


def test_equal_groups_make_hypergroups_of_bounded_size():
    traits = GroupTraits(np.ones((1100, 4), np.float32), np.tile(tag_profile({"cat": 1}), (1100, 1)), {})
    numbers = cluster(traits, HypergroupOptions(min_relatedness=0.4, max_groups=5))
    assert np.bincount(numbers[numbers >= 0]).max() == 5


@pytest.mark.parametrize("seed", range(3))
def test_a_shortlist_through_hypergroups_is_that_of_a_whole_scan(seed):
    means, _ = themed(40, 4, seed)
    numbers = np.where(np.arange(160) % 40 < 30, np.arange(160) % 40, -1).astype(np.int32)
    signatures = Signatures.from_bytes(Signatures.of(means, numbers, nearest_first).to_bytes())
    for row in range(0, 160, 7):
        nearest = np.argsort(np.linalg.norm(means - means[row], axis=1)).tolist()
        for options in (ShortlistOptions(), ShortlistOptions(scanned_whole=0, probes=2)):
            assert signatures.shortlist(means[[row]], 4, (), options).rows == nearest[:4]
            assert signatures.shortlist(means[[row]], 3, {row}, options).rows == nearest[1:4]
