"""Divides a phrase into the ideas that it names."""

from collections.abc import Sequence

from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.tags.vocabulary import concept_of

_LONGEST_NAME = 3  # in words, of a built-in idea
_LINKS = frozenset({"a", "an", "the", "and", "with", "on", "in", "at", "of", "by", "near"})


def terms_in(words: Sequence[str]) -> list[str]:
    """As tag identities: the longest built-in names, such as `hot dog`, and all other words but the links."""
    left, terms = [tag_identity(word) for word in words], []
    while left:
        length = next((n for n in range(_LONGEST_NAME, 1, -1) if concept_of(" ".join(left[:n]))), 1)
        terms.append(" ".join(left[:length]))
        del left[:length]
    return [term for term in terms if term not in _LINKS] or terms
