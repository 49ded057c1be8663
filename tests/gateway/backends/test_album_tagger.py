"""The album tagger against real features, matcher and annotator services and a real Redis."""

import io
import shutil
import uuid
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import numpy as np
import pytest
import skimage.data
from PIL import Image

from tagweave.annotator import servicer as annotator
from tagweave.annotator.fitting import Fitter
from tagweave.contexts import records
from tagweave.domain.encoders import ENCODERS
from tagweave.domain.errors import Cancelled, FailedPrecondition, InvalidArgument, Unavailable
from tagweave.domain.photos.images import StoredImage, library_folder
from tagweave.domain.photos.working_copies import sealed
from tagweave.gateway.backends.album_tagger import AlbumTagger, Description, Example, TrainingGroup
from tagweave.gateway.backends.trainer import Recipe
from tagweave.matcher import servicer as matcher
from tagweave.runtime.settings import Settings
from tagweave.store.blobs.arrays import packed
from tagweave.store.blobs.storage import Blobs
from tagweave.store.cache import shared
from tests.support.dask_cluster import running_dask
from tests.support.features_service import features_serving
from tests.support.heavy_steps import run_until_abandoned
from tests.support.planted_groups import World
from tests.support.redis_server import running_redis
from tests.support.stack import until


def jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).convert("RGB").save(file, "JPEG", quality=95)
    return file.getvalue()


@contextmanager
def tagging(settings):
    tagger = AlbumTagger(settings, report_damage=lambda owner, version: True)
    with matcher.serving(settings), annotator.serving(settings), closing(tagger):
        yield tagger


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def dinov2(data):
    with features_serving("dinov2", data) as settings:
        yield settings


@pytest.fixture(scope="module")
def siglip(data):
    with features_serving("siglip", data, proposal_grid=16) as settings:
        yield settings


@pytest.fixture
def tagger(dinov2):
    with tagging(dinov2) as tagger:
        yield tagger


@pytest.fixture
def word_tagger(siglip):
    with tagging(siglip) as tagger:
        yield tagger


class Library:
    def __init__(self, data):
        self.uid = uuid.uuid4().hex
        self.world = World()
        self.blobs = Blobs(Settings(data=data).blobs_folder)
        self.models = Settings(data=data).blobs_folder / library_folder(self.uid) / "models"

    def image(self):
        return StoredImage(f"{library_folder(self.uid)}/images/{uuid.uuid4().hex}", 100, 100)

    def planted(self, groups=None):
        def example(embedding, tags):
            image = self.image()
            self.blobs.write(image.embedding_key(ENCODERS["dinov2"].version), packed({"embedding": embedding}))
            return Example(image, tags)

        groups = groups or self.world.groups(each=4)
        return [TrainingGroup(name, [example(*pair) for pair in pairs]) for name, pairs in groups.items()]

    def photo(self, pixels, *tags):
        """Only its working copy is stored."""
        image = self.image()
        self.blobs.write(image.working_copy_key, sealed(jpeg(pixels)))
        return Example(image, tags)

    def train(self, tagger, groups):
        return tagger.train(self.uid, groups, lambda done, total: None)

    def annotate(self, tagger, version, album, vocabulary=(), use_context=True, top=None):
        basis = tagger.basis(self.uid, version)
        album = [
            tagger.describe(self.uid, version, p) if isinstance(p, bytes) else Description(p, basis) for p in album
        ]
        answer = tagger.annotate(self.uid, version, album, vocabulary=vocabulary, use_context=use_context, top=top)
        return answer.group, [{tag.tag: tag.score for tag in tags} for tags in answer.photos]


@pytest.fixture
def library(data):
    return Library(data)


def test_an_album_gets_its_group_and_each_photo_its_own_tag(tagger, library):
    reports = []
    model = tagger.train(library.uid, library.planted(), lambda *report: reports.append(report))
    album = [*library.world.photos("safari", "zebra"), *library.world.photos("safari", "lion")]

    group, photos = library.annotate(tagger, model.version, album)

    assert (model.groups, model.tags, model.photos) == (3, 6, 24)
    assert reports == sorted(reports)
    assert reports[-1][0] == reports[-1][1]
    assert (group, [list(tags) for tags in photos]) == ("safari", [["zebra"], ["lion"]])
    assert library.annotate(tagger, model.version, album, use_context=False)[0] is None


def test_a_vocabulary_is_the_candidates_in_the_callers_spelling(tagger, library):
    version = library.train(tagger, library.planted()).version
    album = library.world.photos("safari", "zebra")

    _, [tags] = library.annotate(tagger, version, album, ["unheard of", "Cake", " ZEBRA", "zebra"], top=9)

    assert list(tags) == ["ZEBRA", "Cake", "unheard of"]
    with pytest.raises(FailedPrecondition, match="none of the vocabulary"):
        library.annotate(tagger, version, album, ["unheard of"])


def test_the_largest_album_and_vocabulary_fit_in_messages(tagger, library):
    version = library.train(tagger, library.planted()).version
    album = library.world.photos("Rome", "pasta", 10_000)
    vocabulary = ["pasta", *(f"{number:04}" + "𠮷" * 250 for number in range(9999))]

    group, photos = library.annotate(tagger, version, album)
    _, [tags] = library.annotate(tagger, version, album[:1], vocabulary, top=10_000)

    assert (group, len(photos)) == ("Rome", 10_000)
    assert list(tags) == vocabulary


@pytest.mark.parametrize(
    ("field", "photos", "options"),
    [
        ("photos", 0, {}),
        ("photos", 10_001, {}),
        ("top", 1, {"top": 0}),
        ("vocabulary", 1, {"vocabulary": [" "]}),
        ("vocabulary", 1, {"vocabulary": [str(number) for number in range(10_001)]}),
    ],
)
def test_bad_input_names_its_field(tagger, library, field, photos, options):
    with pytest.raises(InvalidArgument) as refusal:
        library.annotate(tagger, None, [np.ones(384, np.float32)] * photos, **options)
    assert refusal.value.field == field


def test_a_file_that_is_no_image_is_refused(tagger):
    with pytest.raises(InvalidArgument):
        tagger.describe("", None, b"not an image")


def test_training_needs_a_tag(tagger, library):
    for groups in ([], [TrainingGroup("empty", [])], [TrainingGroup("bare", [Example(library.image(), ())])]):
        with pytest.raises(FailedPrecondition, match="has a tag"):
            library.train(tagger, groups)


def test_training_again_writes_nothing_but_what_was_damaged(dinov2, library):
    groups, album = library.planted(), library.world.photos("Rome", "ruins")
    with tagging(dinov2) as tagger:
        version = library.train(tagger, groups).version
    (library.models / f"{version}.safetensors").write_bytes(b"damaged")
    before = {path: path.stat().st_ino for path in library.models.iterdir()}

    with tagging(dinov2) as tagger:
        with pytest.raises(FailedPrecondition, match="gone or damaged"):
            library.annotate(tagger, version, album)
        assert library.train(tagger, groups[::-1]).version == version
        assert library.annotate(tagger, version, album)[0] == "Rome"

    assert [path.stem for path in library.models.iterdir() if path.stat().st_ino != before[path]] == [version]


def test_cancelling_stops_the_training_in_the_middle_of_a_step(tagger, library, monkeypatch, tmp_path):
    monkeypatch.setattr(Fitter, "fit", lambda *_: run_until_abandoned(tmp_path))

    def cancel_once_fitting(done, total):
        if (tmp_path / "began").exists():
            raise Cancelled("stop")

    with pytest.raises(Cancelled):
        tagger.train(library.uid, library.planted(), cancel_once_fitting)
    until((tmp_path / "ended").exists)


def test_pruning_keeps_what_the_kept_versions_share(dinov2, library):
    groups, album = library.planted(), library.world.photos("Rome", "ruins")
    with tagging(dinov2) as tagger:
        new = library.train(tagger, groups).version
        needed = set(library.models.iterdir())
        old = library.train(tagger, groups[:2]).version
        tagger.prune(library.uid, [new, "0" * 64])
    assert set(library.models.iterdir()) == needed
    with tagging(dinov2) as tagger:
        assert library.annotate(tagger, new, album)[0] == "Rome"
        with pytest.raises(FailedPrecondition):
            library.annotate(tagger, old, album)


def test_the_answers_are_the_same_whatever_state_redis_is_in(dinov2, library):
    album = library.world.photos("wedding", "cake", 3)
    with tagging(dinov2) as tagger:
        version = library.train(tagger, library.planted()).version
        expected = library.annotate(tagger, version, album, top=6)

    with running_redis() as redis:

        def spoil():
            assert redis.client.keys()
            redis.client.mset(dict.fromkeys(redis.client.keys(), b"garbage"))

        for upset in (redis.client.ping, redis.client.ping, spoil, redis.client.flushall, redis.hang, redis.stop):
            upset()
            with tagging(dinov2.model_copy(update={"redis_url": redis.url})) as tagger:
                assert library.annotate(tagger, version, album, top=6) == expected


def test_a_model_serves_only_its_library_and_only_until_that_is_forgotten(dinov2, library, data, monkeypatch):
    # After one late answer, Redis would be taken for hung and forgetting would fail.
    monkeypatch.setattr(shared, "RedisOptions", partial(shared.RedisOptions, timeout_seconds=60))
    album = library.world.photos("wedding", "cake")
    with ExitStack() as stack:
        redis = stack.enter_context(running_redis())
        tagger = stack.enter_context(tagging(dinov2.model_copy(update={"redis_url": redis.url})))
        version = library.train(tagger, library.planted()).version
        library.annotate(tagger, version, album)
        with pytest.raises(FailedPrecondition):
            Library(data).annotate(tagger, version, album)

        shutil.rmtree(library.models)
        tagger.forget(library.uid)

        assert redis.client.keys() == []
        with pytest.raises(FailedPrecondition):
            library.annotate(tagger, version, album)


def test_dinov2_cannot_tag_untrained(tagger, library):
    with pytest.raises(FailedPrecondition, match="no model is trained"):
        library.annotate(tagger, None, library.world.photos("Rome", "ruins"))


def test_photos_described_by_two_encoders_are_never_tagged_together(tagger, word_tagger, library):
    album = [each.describe(library.uid, None, jpeg(skimage.data.coffee())) for each in (word_tagger, tagger)]
    with pytest.raises(Unavailable, match="encoder changed"):
        word_tagger.annotate(library.uid, None, album, vocabulary=(), use_context=True, top=None)


def test_a_newer_model_is_refused_by_name_and_left_as_it_is(dinov2, library, monkeypatch):
    groups = library.planted()
    with monkeypatch.context() as newer, tagging(dinov2) as tagger:
        newer.setattr(records, "FORMAT", 99)
        version = library.train(tagger, groups).version
    stored = set(library.models.iterdir())
    with tagging(dinov2) as tagger:
        for attempt in (
            lambda: library.annotate(tagger, version, library.world.photos("Rome", "ruins")),
            lambda: tagger.train(library.uid, groups, lambda done, total: None, Recipe(previous=version)),
            lambda: tagger.prune(library.uid, [version]),
        ):
            with pytest.raises(FailedPrecondition, match="has format 99"):
                attempt()
    assert set(library.models.iterdir()) == stored


def test_damaged_features_are_made_again_within_the_training(tagger, library):
    group = TrainingGroup("pets", [library.photo(skimage.data.chelsea()[::4, ::4], "cat")])
    version = library.train(tagger, [group]).version
    library.blobs.write(group.examples[0].image.embedding_key(ENCODERS["dinov2"].version), b"damaged")
    assert library.train(tagger, [group]).version == version


def test_deriving_an_embedding_mends_a_damaged_one(tagger, library):
    """Measuring raw tags relies on it, before the training proper."""
    image, version = library.photo(skimage.data.chelsea()[::4, ::4]).image, ENCODERS["dinov2"].version
    library.blobs.write(image.embedding_key(version), b"damaged")
    tagger.describer.derive_embedding(version, image)
    assert library.blobs.read_arrays(image.embedding_key(version))["embedding"].shape == (384,)


def test_dask_trains_the_same_model_though_a_worker_is_killed_and_it_serves_with_no_scheduler(dinov2, library):
    groups = library.planted(library.world.groups({f"scene {n}": [f"subject {n}"] for n in range(60)}, each=2))
    album = library.world.photos("scene 7", "subject 7")
    with tagging(dinov2) as tagger:
        expected = library.train(tagger, groups).version
    stored = set(library.models.iterdir())
    shutil.rmtree(library.models)

    with running_dask() as dask, tagging(dinov2.model_copy(update={"dask_scheduler": dask.address})) as tagger:
        with dask.worker_killed_in("fit_whole"):
            assert library.train(tagger, groups).version == expected
        assert set(library.models.iterdir()) == stored

        dask.kill_scheduler()
        with pytest.raises(Unavailable, match="scheduler"):
            library.train(tagger, groups)
        assert library.annotate(tagger, expected, album)[0] == "scene 7"


def test_real_photos_are_tagged_from_words_alone(word_tagger, library):
    cat, coffee = jpeg(skimage.data.chelsea()), jpeg(skimage.data.coffee())

    group, photos = library.annotate(word_tagger, None, [cat, coffee])
    _, [own] = library.annotate(word_tagger, None, [coffee], ["Espresso", "a garden shed"])

    assert group is None
    assert "cat" in photos[0]
    assert "coffee" in photos[1]
    assert all(len(tags) < 10 for tags in photos)
    assert list(own) == ["Espresso"]


def test_one_real_photo_teaches_a_name_that_is_not_forced_on_other_photos(word_tagger, library):
    cat = skimage.data.chelsea()
    version = library.train(word_tagger, [TrainingGroup("pets", [library.photo(cat, "Chelsea")])]).version

    same = library.annotate(word_tagger, version, [jpeg(cat[20:, :40:-1])])
    other = library.annotate(word_tagger, version, [jpeg(skimage.data.coffee())])

    untrained = library.annotate(word_tagger, None, [jpeg(cat[20:, :40:-1])])
    assert (same[0], set(same[1][0])) == ("pets", {"Chelsea", "cat", *untrained[1][0]})
    assert other[0] is None
    assert "coffee" in other[1][0]
    assert "Chelsea" not in other[1][0]
