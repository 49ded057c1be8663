"""Puts what a model predicts into the library's present words: renamed tags follow, and blocked ones are left out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tagweave.domain.tags.identity import distinct_tags, tag_identity
from tagweave.gateway.backends.album_tagger import MAX_VOCABULARY_WORDS, ScoredTag
from tagweave.store.catalog import aliases, renamings, tags
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.shares import ServingModel


@dataclass(frozen=True)
class Rules:
    renamed: Mapping[str, str]  # the model's identity to the library's
    blocked: frozenset[str]


def rules_for(tx: Transaction, model: ServingModel | None) -> Rules:
    train_time = model.facts.train_time if model and not model.shared_by else None
    return Rules(renamings.for_model(tx, train_time), tags.blocklist(tx))


class TagMapping:
    """Ask the model for `vocabulary` and `top`, and pass its answer through `of`."""

    def __init__(self, tx: Transaction, model: ServingModel | None, vocabulary: Sequence[str], top: int | None) -> None:
        self.rules = rules = rules_for(tx, model)
        self._top = top
        typed = {tag_identity(word): word for word in distinct_tags(vocabulary, "vocabulary")}
        leads_to = aliases.targets(tx)
        self.candidates = frozenset(leads_to.get(name, name) for name in typed)  # empty if any tag may be predicted
        self._spellings = (tags.spellings(tx) if not typed or self.candidates - typed.keys() else {}) | typed
        formers = [name for name, now in rules.renamed.items() if now in self.candidates]
        others = [name for name in dict.fromkeys([*sorted(self.candidates), *formers]) if name not in typed]
        self.vocabulary = [*vocabulary, *others[: max(MAX_VOCABULARY_WORDS - len(vocabulary), 0)]]
        self.top = top and top + len(rules.blocked) + len(rules.renamed)  # each may cost a place
        self._taken_over = {now for name, now in rules.renamed.items() if name != now}

    def of(self, photos: Iterable[Sequence[ScoredTag]]) -> Iterator[list[ScoredTag]]:
        for predicted in photos:
            best: dict[str, ScoredTag] = {}
            for each in predicted:  # best first, so merged tags keep the higher score
                for identity, shown in self._names(each.tag):
                    best.setdefault(identity, replace(each, tag=shown))
            yield list(best.values())[: self._top]

    def _names(self, tag: str) -> list[tuple[str, str]]:
        own = tag_identity(tag)
        now = self.rules.renamed.get(own, own)
        names = [now]
        if self.candidates:  # a former name that is no alias is answered too, unless it now names another tag
            names = [name for name in (now, *([] if own in self._taken_over else [own])) if name in self.candidates]
        return [
            (name, self._spellings.get(name, tag if name == own else name))
            for name in names
            if self.rules.blocked.isdisjoint((own, now))
        ]
