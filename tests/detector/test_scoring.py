"""The rules that decide, with made-up weights, so that they hold whatever is fitted."""

import math

import numpy as np
import pytest

from tagweave.detector.regression import BIAS, Regression
from tagweave.detector.scoring import LIKELY, PARTS, SameMeasures, Scorer, TaughtMeasures


def logit(chance):
    return math.log(chance / (1 - chance))


def always(chance):
    return Scorer({part: [[{BIAS: logit(chance)}]] for part in PARTS.values()}, "any")


def measures(kind, **values):
    return kind(**dict.fromkeys(kind._fields, 0) | values)


def test_a_route_needs_all_of_its_factors_and_a_regression_any_of_its_routes():
    regression = Regression.of(["a", "b"], [[{"a": 1}, {"b": 2}], [{BIAS: logit(0.25)}]])
    measured = np.array([[logit(0.8), logit(0.5) / 2], [-1e4, 1e4], [1e4, 1e4]])
    assert regression.chances(measured) == pytest.approx([1 - (1 - 0.8 * 0.5) * 0.75, 0.25, 1])


@pytest.mark.parametrize(
    ("copy", "same", "seen", "certain"),
    [
        (0.99, 0.99, {}, True),
        (0.99, 0.2, {}, False),
        (0.4, 0.99, {}, False),
        (0.99, 0.99, {"visible": 0.6}, False),
        (0.99, 0.99, {"evidence": 0.5}, False),
        (0.99, 0.99, {"extent": 0}, False),
        (0.99, 0.99, {"extent": 0, "scene": 6}, True),
        (0.99, 0.99, {"colour": math.nan}, False),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_copy_is_certain_only_if_it_is_likely_the_same_whole_and_well_placed(copy, same, seen, certain):
    clear = {"visible": 1, "evidence": 4, "extent": 1}
    assert always(same).weigh_copy(copy, measures(SameMeasures, **clear | seen))[1] == certain


def test_another_variant_stays_likely_and_ranks_below_the_same_design():
    other, same = (always(each).weigh_copy(0.9, measures(SameMeasures))[0] for each in (0.01, 0.99))
    assert LIKELY <= other < same <= 0.9


@pytest.mark.parametrize(
    ("chance", "seen", "certain"),
    [(0.99, {}, True), (0.5, {}, False), (0.99, {"colour": 0.9}, False), (0.99, {"conflict": 0.9}, False)],
)
def test_reviews_make_certain_only_a_likely_match_that_is_no_new_variant(chance, seen, certain):
    assert always(chance).weigh_taught(measures(TaughtMeasures, **seen)) == (pytest.approx(chance), certain)
