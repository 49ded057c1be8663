"""Tags photos for one audience: with what it may learn from, and in no word that only others have used."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from tagweave.domain.errors import FailedPrecondition
from tagweave.domain.photos.images import Image
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.tags.vocabulary import UNLEARNED_VOCABULARY, built_in_vocabulary
from tagweave.domain.vision.box import Box
from tagweave.gateway.albums.tag_mapping import TagMapping
from tagweave.gateway.backends.album_tagger import Annotation, Basis, Description, ScoredTag, Steering, checked_words
from tagweave.gateway.backends.connections import ModelBackends
from tagweave.gateway.models.serving import untrained
from tagweave.gateway.models.submodel_fitting import selected_model
from tagweave.gateway.tags.bars import raised_bars
from tagweave.runtime.rpc.calls import stop_if_cancelled
from tagweave.store.catalog import audiences
from tagweave.store.catalog.audiences import Audience
from tagweave.store.catalog.database import Library
from tagweave.store.catalog.submodels import Selections


class AudienceTagger:
    """It keeps to the model that served the audience when it was made."""

    def __init__(
        self,
        backends: ModelBackends,
        library: Library,
        audience: Audience,
        selections: Selections,
        vocabulary: Sequence[str],
        still_wanted: Callable[[], None] = stop_if_cancelled,
    ) -> None:
        self._backends, self._library, self._audience = backends, library, audience
        self._vocabulary = checked_words(vocabulary)
        self.selection, self.model = selected_model(
            backends, library, lambda tx: selections.of(tx, audience), still_wanted
        )
        self._owner = self.model.library if self.model else library.uid
        self.version = self.model.version if self.model else None

    def basis(self) -> Basis:
        return self._backends.tagger.basis(self._owner, self.version)

    def prepare(self) -> None:
        """Refuse now what `annotate` would refuse after all photos had been described."""
        if self.is_untaught():
            return
        if self.model is None and self.selection.kind != "embedding":
            raise untrained(self.selection.kind)
        self._backends.tagger.prepare(self._library.uid, self.version, self._vocabulary, self._owner)

    def is_untaught(self) -> bool:
        """Whether all that is trained is other people's, and words alone cannot stand in. That is no error."""
        if self.model or not self.selection.narrowed:
            return False
        return self.selection.kind != "embedding" or not self._backends.tagger.describer.current().reads_text

    def describe(self, image: Image, box: Box | None = None) -> Description:
        return self._backends.tagger.describe(self._owner, self.version, image, box)

    def annotate(
        self, album: Sequence[Description], mapping: TagMapping, *, use_context: bool, steering: Steering | None = None
    ) -> Annotation | None:
        """None if the audience has been taught no candidate. With no `top`, a tag must also reach its raised bar."""
        if self.is_untaught():
            return None
        try:
            annotation = self._backends.tagger.annotate(
                self._library.uid,
                self.version,
                album,
                vocabulary=mapping.vocabulary,
                use_context=use_context,
                top=mapping.top,
                owner=self._owner,
                steering=steering,
            )
        except FailedPrecondition as error:
            if self.selection.narrowed and str(error) == UNLEARNED_VOCABULARY:
                return None
            raise
        word = mapping.of if self._audience.is_everyone else lambda photos: self._in_own_words(photos, mapping)
        if mapping.top:
            return Annotation(annotation.groups, word(annotation.photos))
        with self._backends.catalog.reading(self._library) as tx:
            bars = raised_bars(tx, self._audience)
        passing = ([each for each in own if bars.allow(each.tag, each.score)] for own in word(annotation.photos))
        return Annotation(annotation.groups, passing)

    def _in_own_words(self, photos: Iterable[Sequence[ScoredTag]], mapping: TagMapping) -> Iterator[list[ScoredTag]]:
        """The library's names and spellings are all owners' together, so one is taken only if the audience has it."""
        public = {**_built_in_spellings(), **{tag_identity(word): word for word in self._vocabulary}}

        @cache
        def is_own(identity: str) -> bool:
            with self._backends.catalog.reading(self._library) as tx:
                return audiences.may_see_tag(tx, self._audience, identity)

        def has_a_name(identity: str) -> bool:
            now = mapping.rules.renamed.get(identity, identity)
            # Among a caller's candidates, a word that they did not type is one that an alias led to.
            return (now == identity and not self._vocabulary) or now in public or is_own(now)

        def respelled(each: ScoredTag) -> ScoredTag:
            plain = public.get(identity := tag_identity(each.tag), each.tag)
            return each if plain == each.tag or is_own(identity) else replace(each, tag=plain)

        named = ([each for each in predicted if has_a_name(tag_identity(each.tag))] for predicted in photos)
        return (list(map(respelled, shown)) for shown in mapping.of(named))


@cache
def _built_in_spellings() -> dict[str, str]:
    return {tag_identity(word): word for word in built_in_vocabulary()}
