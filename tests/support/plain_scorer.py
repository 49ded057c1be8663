"""A scorer with round weights, for made-up features that the fitted one has never seen the like of."""

from tagweave.detector.scoring import Scorer


def plain_scorer():
    parts = {
        "copy": {"evidence": 0.5, "aligned": 5, "centre": 7, "unordered": -8, "detail": 4, "size": -0.8, "bias": -2.5},
        "same": {"evidence": 5, "bias": -8},
        "look_alike": {"similarity_map": 9, "floor": -4, "peak": 6, "steadiness": 3, "rigidity": -2, "bias": -12},
        "taught": {"found": 0.8},
    }
    return Scorer({part: [[weights]] for part, weights in parts.items()}, "siglip")
