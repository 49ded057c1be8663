"""Predicts tags for stored photos, outside a transaction, and stores those that still hold inside one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from tagweave.domain.errors import FailedPrecondition, InvalidArgument, NotFound, Unavailable
from tagweave.domain.tags.forms import ruled_out_by
from tagweave.domain.tags.history import Action, Event, Source
from tagweave.domain.tags.identity import tag_identity
from tagweave.gateway.albums.audience_tagger import AudienceTagger
from tagweave.gateway.albums.batches import Batch
from tagweave.gateway.albums.tag_mapping import TagMapping, rules_for
from tagweave.gateway.backends.album_tagger import ModelReplaced, ScoredTag
from tagweave.gateway.backends.alignment import Comparer
from tagweave.gateway.backends.concurrency import map_concurrently
from tagweave.gateway.backends.connections import ModelBackends
from tagweave.gateway.tags import near_duplicates, predictions
from tagweave.store.catalog import audiences, photos
from tagweave.store.catalog.audiences import Audience
from tagweave.store.catalog.database import Library, Transaction
from tagweave.store.catalog.parameters import SuggestionParameters
from tagweave.store.catalog.records import Authority, Photo
from tagweave.store.catalog.submodels import Selections


class Outdated(Exception):
    """A model, a photo's owner, a tag's name or the blocklist changed while tags were predicted."""


@dataclass
class _Share:
    """What is predicted for the photos of one audience."""

    tagger: AudienceTagger
    mapping: TagMapping
    version: str
    untaught: bool
    tags: dict[str, list[ScoredTag]] = field(default_factory=dict)  # of each photo that could be read


@dataclass(frozen=True)
class Predicted:
    terms: SuggestionParameters
    selections: Selections
    audience_of: Mapping[str, Audience]
    shares: Mapping[Audience, _Share]
    blocked: near_duplicates.Survey

    @property
    def has_tags(self) -> bool:
        return any(any(share.tags.values()) for share in self.shares.values())

    def store(self, tx: Transaction, some: Sequence[Photo], operation: Authority) -> Counter[str]:
        """Counts the tags' outcomes, and the photos as "tagged_photo", "untaught_photo" or "skipped_photo"."""
        present = [photo.photo_id for photo in some if _is_unchanged(tx, photo)]
        now = audiences.of_photos(tx, present, self.terms.labels)
        if any(audience != self.audience_of.get(photo_id) for photo_id, audience in now.items()):
            raise Outdated
        if not all(self._is_current(tx, audience) for audience in set(now.values())):
            raise Outdated
        pairs = [pair for pair in self.blocked.pairs if pair.copy.photo_id in now]
        near_duplicates.apply(tx, replace(self.blocked, pairs=pairs))
        counts = Counter[str]()
        for photo in some:
            share = self.shares[now[photo.photo_id]] if photo.photo_id in now else None
            if share is None or photo.photo_id not in share.tags:
                counts["skipped_photo"] += 1
                continue
            claim = Event(Action.SUGGESTED, operation.user, Source.PREDICTED, 0, operation.operation_id, share.version)
            best: dict[str, ScoredTag] = {}
            for each in sorted(share.tags[photo.photo_id], key=lambda each: -each.score):  # of all its albums
                best.setdefault(each.tag, each)
            scores, outlines = {t: each.score for t, each in best.items()}, {t: each.box for t, each in best.items()}
            counts.update(predictions.store(tx, photo.photo_id, scores, claim, share.mapping.candidates, outlines))
            counts["untaught_photo" if share.untaught else "tagged_photo"] += 1
        return counts

    def _is_current(self, tx: Transaction, audience: Audience) -> bool:
        share = self.shares[audience]
        same_model = self.selections.of(tx, audience) == share.tagger.selection
        return same_model and rules_for(tx, share.tagger.model) == share.mapping.rules


def _is_unchanged(tx: Transaction, photo: Photo) -> bool:
    present = photos.find(tx, photo.photo_id)
    return present is not None and present.pixel_digest == photo.pixel_digest


class Predictor:
    def __init__(
        self,
        backends: ModelBackends,
        comparer: Comparer,
        library: Library,
        terms: SuggestionParameters,
        still_wanted: Callable[[], None],
    ) -> None:
        self._backends, self._comparer, self._library, self._terms = backends, comparer, library, terms
        self._still_wanted = still_wanted
        self._selections = Selections(terms.kind)

    def predict(self, batches: Sequence[Batch], wanted: Sequence[Photo]) -> Predicted:
        """The other photos of the batches are only context."""
        catalog, names = self._backends.catalog, {photo.photo_id for photo in wanted}
        with catalog.reading(self._library) as tx:
            everyone = sorted({photo.photo_id for batch in batches for photo in batch.photos})
            audience_of = audiences.of_photos(tx, everyone, self._terms.labels)
        parts = defaultdict[Audience, list[Batch]](list)
        for batch in batches:
            own = defaultdict(list)
            for photo in batch.photos:
                own[audience_of.get(photo.photo_id)].append(photo)
            for audience, members in own.items():
                if audience and any(photo.photo_id in names for photo in members):
                    parts[audience].append(replace(batch, photos=members))
        shares = {audience: self._for_audience(audience, own_batches, names) for audience, own_batches in parts.items()}
        blocking = {
            photo_id: {name for each in tags for name in ruled_out_by(tag_identity(each.tag))}
            for share in shares.values()
            for photo_id, tags in share.tags.items()
        }
        blocked = near_duplicates.survey(catalog, self._comparer, self._library, blocking)
        return Predicted(self._terms, self._selections, audience_of, shares, blocked)

    def _for_audience(self, audience: Audience, batches: Sequence[Batch], wanted: set[str]) -> _Share:
        with self._backends.catalog.reading(self._library) as tx:
            selection = self._selections.of(tx, audience)
        try:
            share = self._begin(audience)
            for batch in batches:
                self._annotate(share, batch, wanted)
        except (FailedPrecondition, NotFound) as error:
            with self._backends.catalog.reading(self._library) as tx:
                if self._selections.of(tx, audience) != selection:
                    raise Outdated from None
            if isinstance(error, ModelReplaced):  # a damaged submodel, which the next try fits again
                raise Unavailable(str(error)) from None
            raise
        return share

    def _begin(self, audience: Audience) -> _Share:
        backends, terms = self._backends, self._terms
        tagger = AudienceTagger(
            backends, self._library, audience, self._selections, terms.vocabulary, self._still_wanted
        )
        with backends.catalog.reading(self._library) as tx:
            mapping = TagMapping(tx, tagger.model, terms.vocabulary, terms.top)
        encoder = backends.tagger.describer.current()
        # Someone who asks is told that the encoder reads no text.
        untaught = tagger.is_untaught() or (terms.automatic and not (tagger.model or encoder.reads_text))
        if not untaught:
            tagger.prepare()
        return _Share(tagger, mapping, tagger.version or f"words-{encoder.version}", untaught)

    def _annotate(self, share: _Share, batch: Batch, wanted: set[str]) -> None:
        tagger, use_context = share.tagger, self._terms.use_context and batch.coherent
        own = [photo for photo in batch.photos if photo.photo_id in wanted]
        described = {}
        read = [] if share.untaught else batch.photos if use_context and tagger.model else own
        for photo, description in map_concurrently(
            read, lambda photo: tagger.describe(photo.image), self._backends.photos_at_once
        ):
            with suppress(NotFound, InvalidArgument):  # deleted since the album was read, or damaged
                described[photo.photo_id] = description.result()
            self._still_wanted()
        if described:
            annotation = tagger.annotate(list(described.values()), share.mapping, use_context=use_context)
            share.untaught = annotation is None
            for photo_id, tags in zip(described, annotation.photos, strict=True) if annotation else ():
                if photo_id in wanted:
                    share.tags.setdefault(photo_id, []).extend(tags)
        if share.untaught:  # storing no tags still withdraws the earlier predictions
            share.tags |= {photo.photo_id: [] for photo in own}
