"""One photo's everyday and learned tags."""

from collections.abc import Sequence
from dataclasses import dataclass

from tagweave.domain.tags.vocabulary import no_words_to_go_by
from tagweave.gateway.albums.audience_tagger import AudienceTagger
from tagweave.gateway.albums.tag_mapping import TagMapping
from tagweave.gateway.backends.album_tagger import ScoredTag
from tagweave.gateway.backends.connections import ModelBackends, ObjectBackends
from tagweave.gateway.recognition.subject import Refusals, Subject
from tagweave.store.catalog.submodels import Selections


@dataclass(frozen=True)
class PhotoTags:
    tags: Sequence[ScoredTag] = ()  # best first
    model_version: str = ""
    no_tags_reason: str = ""


def predict(
    models: ModelBackends, objects: ObjectBackends, subject: Subject, vocabulary: Sequence[str], top: int | None
) -> PhotoTags:
    tagger = AudienceTagger(models, subject.library, subject.audience, Selections("embedding"), vocabulary)
    description = tagger.describe(subject.image)  # even with nothing to go by, so that a bad file is refused
    if tagger.model is None and not description.basis.reads_text:
        return PhotoTags(no_tags_reason=str(no_words_to_go_by("no trained model serves this photo")))
    with models.catalog.reading(subject.library) as tx:
        mapping = TagMapping(tx, tagger.model, vocabulary, top)
    annotation = tagger.annotate([description], mapping, use_context=False)
    [tags] = annotation.photos if annotation else [[]]
    refused = Refusals(objects, subject, (each.tag for each in tags))
    kept = [each for each in tags if not refused.of_prediction(each.tag, each.box)]
    return PhotoTags(kept, tagger.version or "")
