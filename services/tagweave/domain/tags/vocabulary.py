"""The everyday tags that a library can give before it has learned any, and their hierarchy."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from tagweave.domain.encoders import text_encoders
from tagweave.domain.errors import FailedPrecondition

UNLEARNED_VOCABULARY = (
    f"none of the vocabulary has been learned, and only the embedding model with TAGWEAVE_ENCODER={text_encoders()} "
    "can tag from words alone; add groups with these tags and run `tagweave train`"
)


@dataclass(frozen=True)
class Concept:
    """One built-in idea. All of its text is in the form of a tag's identity."""

    word: str
    synonyms: tuple[str, ...]
    parents: tuple[str, ...]  # the most general first: ("animal", "dog") for a puppy
    is_thing: bool  # a box can outline it, as it cannot a sunset

    @property
    def forms(self) -> frozenset[str]:
        """All that people type for it."""
        return frozenset(form for form, concept in _by_form().items() if concept is self)


@cache
def concepts() -> Mapping[str, Concept]:
    """By word."""
    entries = list(_entries())
    parent_of = {names[0]: parent for names, parent, _ in entries}

    def parents(word: str) -> tuple[str, ...]:
        return (*parents(parent), parent) if (parent := parent_of[word]) else ()

    return {word: Concept(word, tuple(others), parents(word), is_thing) for (word, *others), _, is_thing in entries}


@cache
def built_in_vocabulary() -> tuple[str, ...]:
    return tuple(concepts())


def concept_of(identity: str) -> Concept | None:
    """The idea that a tag names, by its word, a synonym, or the singular or plural of either."""
    return _by_form().get(identity)


def parents_of(identity: str) -> tuple[str, ...]:
    return concept.parents if (concept := concept_of(identity)) else ()


def kinds_of(concept: Concept) -> list[Concept]:
    """All that are below it, at any depth."""
    return [each for each in concepts().values() if concept.word in each.parents]


def no_words_to_go_by(cause: str) -> FailedPrecondition:
    return FailedPrecondition(
        f"{cause}, and this encoder cannot tag from words alone; "
        f"add tagged groups and run `tagweave train`, or set TAGWEAVE_ENCODER={text_encoders()}"
    )


def _entries() -> Iterator[tuple[list[str], str, bool]]:
    """Each concept's names, its parent, and whether it is a thing."""
    section = ""
    for line in files("tagweave.domain.tags").joinpath("vocabulary.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            section = line
        elif line and not line.startswith("#"):
            parent, _, listed = line.rpartition(": ")
            yield from ((entry.split(" = "), parent, section == "[things]") for entry in listed.split(", "))


@cache
def _by_form() -> Mapping[str, Concept]:
    """A listed name outranks an inflection, so `woods` is a forest and not the plural of `wood`."""
    listed = {name: concept for concept in concepts().values() for name in (concept.word, *concept.synonyms)}
    return {form: concept for name, concept in listed.items() for form in _inflections(name)} | listed


# Their singulars are other words.
_ALWAYS_PLURAL = frozenset({"glasses", "shorts", "jeans", "athletics", "gymnastics", "ruins", "woods", "leaves"})


def _inflections(name: str) -> list[str]:
    """The plural of a singular, or what may be the singular of a plural."""
    if name in _ALWAYS_PLURAL:
        return []
    if name.endswith(("ss", "us", "x", "ch", "sh")):
        return [f"{name}es"]
    if name.endswith("s"):
        return [name[:-1], f"{name[:-3]}y"] if name.endswith("ies") else [name[:-1]]
    if name.endswith("y") and name[-2] not in "aeou":
        return [f"{name[:-1]}ies"]
    return [f"{name}s", f"{name}es"] if name.endswith("o") else [f"{name}s"]
