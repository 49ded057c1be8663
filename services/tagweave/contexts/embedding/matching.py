"""Chooses an album's group by maximum likelihood (the context paper's equation 1), then asks whether it is close."""

from collections.abc import Callable

import numpy as np

from tagweave.contexts.embedding.options import MatchingOptions
from tagweave.contexts.embedding.ridge import Ridge
from tagweave.contexts.family import Features, Match
from tagweave.contexts.records import Record


def match_album(
    signatures: Record, album: Features, group_model: Callable[[int], Record], options: MatchingOptions
) -> list[Match]:
    row = int(np.argmax(signatures.arrays["directions"] @ album.mean(axis=0) + signatures.arrays["offsets"]))
    # Nearest photos, not means: one wedding is far tighter than the group of all weddings, and still belongs to it.
    model = group_model(row)
    closeness = Ridge.from_record(model).likeness(album).max(axis=1).mean() - model.arrays["tightness"] / 2
    score = min(float(closeness) / options.full_closeness, 1.0)
    return [Match(row, score)] if score >= options.min_score else []
