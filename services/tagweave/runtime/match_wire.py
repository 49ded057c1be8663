"""Candidates to and from their internal messages."""

from tagweave.domain.matches import Candidate, Matches
from tagweave.internal.v1 import index_pb2
from tagweave.runtime.wire import array_from, array_message, stored_image_from, stored_image_message


def candidate_message(candidate: Candidate) -> index_pb2.Candidate:
    return index_pb2.Candidate(
        key=candidate.key,
        image=stored_image_message(candidate.image),
        features=array_message(candidate.matches.features),
        keypoints=array_message(candidate.matches.keypoints),
        weights=array_message(candidate.matches.weights),
    )


def candidate_from(message: index_pb2.Candidate) -> Candidate:
    matches = Matches(array_from(message.features), array_from(message.keypoints), array_from(message.weights))
    return Candidate(message.key, stored_image_from(message.image), matches)
