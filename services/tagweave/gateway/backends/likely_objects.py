"""Divides a described photo into its likely objects, each of which can be tagged like a photo."""

import math
from dataclasses import dataclass

import numpy as np

from tagweave.domain.photos.images import Image
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.proposals import Proposals
from tagweave.gateway.backends.album_tagger import Basis, Description
from tagweave.gateway.backends.describer import Describer
from tagweave.runtime.rpc.record_wire import record_from, record_message
from tagweave.runtime.rpc.wire import array_from


@dataclass(frozen=True)
class LikelyObject:
    box: Box
    score: float
    description: Description  # the whole photo's embedding, and this one proposal


def likely_objects(describer: Describer, image: Image, limit: int) -> list[LikelyObject]:
    """The clearest first. No model is run on a stored photo."""
    basis = Basis(describer.current().version)
    seen = describer.embed(basis.encoder_version, image, proposals=True)
    embedding, proposals = array_from(seen.embedding), record_from(Proposals, seen.proposals)

    def likely(row: int) -> LikelyObject:
        alone = proposals.only(np.array([row]))
        score = 1 / (1 + math.exp(-proposals.objectness[row]))
        return LikelyObject(proposals.box(row), score, Description(embedding, basis, record_message(alone)))

    return [likely(row) for row in proposals.distinct()[:limit]]
