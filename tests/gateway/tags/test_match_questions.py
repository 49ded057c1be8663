from types import SimpleNamespace

import pytest

from tagweave.gateway.tags.match_questions import Shots, choose, ranks_to_ask

SCORES = [0.9, 0.8, 0.7, 0.6, 0.4, 0.33, 0.31]


@pytest.mark.parametrize(("count", "ranks"), [(1, [2]), (2, [0, 4]), (3, [0, 2, 4]), (6, [0, 1, 2, 3, 4, 5])])
def test_questions_are_spread_over_the_scores_worth_asking_about(count, ranks):
    assert ranks_to_ask(SCORES, count) == ranks


def test_tags_take_turns_and_a_repeat_gives_way_to_its_neighbour():
    rows = [SimpleNamespace(identity="cup", score=score) for score in SCORES]
    rows.append(SimpleNamespace(identity="hat", score=0.3))
    assert [row.score for row in choose(rows, 3, lambda row: row.score != 0.9)] == [0.8, 0.3, 0.4]
    assert [row.score for row in choose(rows, 2, lambda row: row.identity == "cup")] == [0.7, 0.8]
    assert choose([], 3, bool) == choose(rows, 3, lambda row: False) == []


def test_a_burst_and_near_duplicates_are_one_shot():
    def photo(name, seconds=None, pixels=None):
        time = seconds and seconds * 10**6
        return SimpleNamespace(
            photo_id=name, folder=name, width=9, height=9, pixel_digest=pixels or name, capture_time=time
        )

    comparer = SimpleNamespace(
        candidates=lambda _, new, asked: [(new[0], a, new[0].photo_id == "small") for a in asked]
    )
    shots = Shots(comparer, "one")
    offered = [photo("a", 10), photo("b", 11), photo("c", pixels="a"), photo("small"), photo("d", 20), photo("e")]
    assert [each.photo_id for each in offered if shots.add(each)] == ["a", "d", "e"]
