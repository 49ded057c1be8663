"""The kinds of group model, by the name that a manifest records."""

from tagweave.contexts.embedding.family import EmbeddingFamily
from tagweave.contexts.family import Family
from tagweave.contexts.plsa import PlsaFamily
from tagweave.contexts.texton import TextonFamily
from tagweave.domain.errors import InvalidArgument

_FAMILIES: dict[str, Family] = {"embedding": EmbeddingFamily(), "texton": TextonFamily(), "plsa": PlsaFamily()}


def family_named(name: str) -> Family:
    if name not in _FAMILIES:
        raise InvalidArgument("model", f"{name!r} is not one of: {', '.join(_FAMILIES)}")
    return _FAMILIES[name]
