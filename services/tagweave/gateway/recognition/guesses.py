"""What a boxed thing seems to be, by the built-in words alone: learned tags are of whole photos."""

from collections.abc import Sequence
from dataclasses import replace

from tagweave.domain.tags.forms import idea_of
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.tags.vocabulary import parents_of
from tagweave.domain.vision.box import Box
from tagweave.gateway.albums.audience_tagger import AudienceTagger
from tagweave.gateway.albums.tag_mapping import TagMapping
from tagweave.gateway.backends.album_tagger import Description, ScoredTag
from tagweave.gateway.backends.connections import ModelBackends, ObjectBackends
from tagweave.gateway.backends.likely_objects import LikelyObject
from tagweave.gateway.recognition.subject import Refusals, Subject
from tagweave.store.catalog.audiences import Audience
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.submodels import Selection, Selections

_CONSIDERED = 20
_GUESSES = 3
_LIKELY = 0.5
_NEARLY_BEST = 0.8  # of the best score, where no word is likely
_LEAST_TO_NAME = 0.3  # for a box that nobody drew


class _NoModel(Selections):
    def of(self, tx: Transaction, audience: Audience) -> Selection:
        return Selection("embedding", audience, None)


def for_box(models: ModelBackends, objects: ObjectBackends, subject: Subject, box: Box) -> list[ScoredTag]:
    """First the things that fill the box, and then what else is in it or describes it. Each part is best first."""
    if not models.tagger.describer.current().reads_text:
        return []
    part = models.tagger.describe(subject.library.uid, None, subject.image, box)
    [tags] = _scored(models, objects, subject, [(box, part)])
    return sorted(most_specific(tags), key=lambda each: not (each.box and each.box.is_same_object(box)))[:_GUESSES]


def for_likely_objects(
    models: ModelBackends, objects: ObjectBackends, subject: Subject, found: Sequence[LikelyObject]
) -> list[ScoredTag | None]:
    """One for each. A word with no box is left out, since only the whole photo speaks for it."""
    if not (found and found[0].description.basis.reads_text):
        return [None] * len(found)
    scored = _scored(models, objects, subject, [(each.box, each.description) for each in found])
    things = ([each for each in tags if each.box and each.score >= _LEAST_TO_NAME] for tags in scored)
    return [replace(most_specific(tags)[0], box=None) if tags else None for tags in things]


def most_specific(tags: Sequence[ScoredTag]) -> list[ScoredTag]:
    """The good ones among tags that come best first. `animal` scores at least as high as `dog`, and says less."""
    good = [each for each in tags if each.score >= min(_LIKELY, _NEARLY_BEST * tags[0].score)]
    implied = {parent for each in good for parent in parents_of(tag_identity(each.tag))}
    return [each for each in good if idea_of(tag_identity(each.tag)) not in implied]


def _scored(
    models: ModelBackends, objects: ObjectBackends, subject: Subject, parts: Sequence[tuple[Box, Description]]
) -> list[list[ScoredTag]]:
    tagger = AudienceTagger(models, subject.library, subject.audience, _NoModel("embedding"), ())
    with models.catalog.reading(subject.library) as tx:
        mapping = TagMapping(tx, None, (), _CONSIDERED)
    annotation = tagger.annotate([part for _, part in parts], mapping, use_context=False)
    scored = list(annotation.photos) if annotation else [[] for _ in parts]
    refused = Refusals(objects, subject, (each.tag for tags in scored for each in tags))
    return [
        [each for each in tags if not refused.of_prediction(each.tag, box)]
        for (box, _), tags in zip(parts, scored, strict=True)
    ]
