"""Which tags name one idea, and which a refusal of one rules out."""

from functools import cache

from tagweave.domain.tags.vocabulary import concept_of, concepts


def idea_of(identity: str) -> str:
    """The same for "flower" and "flowers". A tag that is not built in is an idea of its own."""
    return concept.word if (concept := concept_of(identity)) else identity


def forms_of(identity: str) -> frozenset[str]:
    return _forms(concept.word) if (concept := concept_of(identity)) else frozenset([identity])


def ruled_out_by(identity: str) -> frozenset[str]:
    """Its own forms, and those of all that it is a kind of: where there is no dog, there is no puppy."""
    concept = concept_of(identity)
    return forms_of(identity).union(*map(_forms, concept.parents if concept else ()))


@cache
def _forms(word: str) -> frozenset[str]:
    return concepts()[word].forms
