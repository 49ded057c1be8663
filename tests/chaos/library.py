"""A library of seeded pictures. Every write to it goes through its ledger."""

import hashlib
import itertools
from contextlib import contextmanager, nullcontext, suppress

import numpy as np
from PIL import Image

from tagweave.client import GroupPhoto, PhotoFile, Unavailable
from tagweave.domain.vision.box import Box
from tests.chaos.ledger import Key, Ledger, Tagging
from tests.support.scenes import encoded, outline, scene, view
from tests.support.teaching import SUBJECTS

SEED, SEED_BOX = "seed", Box(20, 15, 140, 135)
CORNER = Box(0, 0, 16, 16)
_SIZE = (200, 150)
_WAIT_SECONDS = 300


class Library:
    def __init__(self, deployment, name, random, held):
        self.name, self.random, self.ledger = name, random, Ledger()
        self.client = held.enter_context(deployment.client(name, retry_for=_WAIT_SECONDS, timeout=_WAIT_SECONDS))
        self.impatient = held.enter_context(deployment.client(name, retry_for=0))
        self.client.libraries.create(name, auto_predict=False)
        self.uid = deployment.peek("SELECT uid FROM libraries WHERE library_id = ?", name)
        self.planted = {}  # the emblem's box in each photo that was ever made with it
        self.tagging_ids = {}
        self.operation_ids = set()
        self._standing_tags = []
        self._numbers = itertools.count()
        self.add([self.copy(SEED, SEED_BOX), self.copy(), self.copy()])

    def refusals_of(self, client):
        """The impatient client tries once, and may meet UNAVAILABLE. The other tries again, and must get through."""
        return suppress(Unavailable) if client is self.impatient else nullcontext()

    def fresh(self, noun):
        return f"{noun} {next(self._numbers)}"

    def copy(self, photo_id=None, box=None):
        side = self.random.randint(100, 130)
        x, y = (self.random.randrange(room - side) for room in _SIZE)
        box = box or Box(x, y, x + side, y + side)
        return self._file(scene(self.random.getrandbits(32), (1, box), size=_SIZE), box, photo_id)

    def twin(self, file):
        return self._file(file.source, self.planted.get(file.photo_id))

    def grain(self):
        """As many features as a photo may have, in few pixels: the cheapest way to grow an index."""
        specks = np.random.default_rng(self.random.getrandbits(32)).integers(0, 256, (75, 100), np.uint8)
        return self._file(encoded(Image.fromarray(specks).resize(_SIZE, Image.Resampling.BICUBIC), "JPEG"))

    def add(self, files, client=None, after_each=lambda: None):
        writes = {file.photo_id: self._arrival(file) for file in files}
        for write in writes.values():
            self.ledger.send(write)
        for result in (client or self.client).photos.add_all(files):
            assert result.outcome == "added", (result.file.photo_id, result.outcome, result.error)
            self.ledger.acknowledge(writes[result.file.photo_id])
            after_each()

    def note(self, client, photo_id, box=None):
        key = Key("tag", photo_id, self.fresh("note"))
        with self.ledger.writing({key: Tagging(box, accepted=True, by_person=True, events=1)}):
            self.tagging_ids[key] = client.tags.create(photo_id, key.name, box).tagging_id

    @contextmanager
    def repeating_a_write(self):
        """As a caller does whose answer was lost. Were the repeat carried out, it would overturn the rejection."""
        key, value = Key("tag", SEED, self.fresh("repeated")), Tagging(None, accepted=True, by_person=True, events=1)
        fields = {"photo_id": SEED, "tag": key.name, "request_id": key.name}
        with self.ledger.writing({key: value}):
            answer = self.client.calls.json("TagService.CreateTagging", fields)
        self.tagging_ids[key] = answer["tagging_id"]
        self.review(self.client, {}, {key: value})
        yield
        assert self.client.calls.json("TagService.CreateTagging", fields) == answer

    def review(self, client, accept, reject):
        """Both map keys to their present values."""
        write = {
            key: value._replace(accepted=key in accept, by_person=True, events=value.events + 1)
            for key, value in (accept | reject).items()
        }
        with self.ledger.writing(write):
            accept, reject = ([self.tagging_ids[key] for key in keys] for keys in (accept, reject))
            client.tags.review(accept=accept, reject=reject)

    def delete(self, client, photo_id):
        with self.ledger.writing({Key("photo", photo_id): None}):
            client.photos.delete(photo_id)

    def propagate(self, *, standing=False):
        """Returns the operation at once. The ledger has its outcome already, since an operation must finish."""
        tag = self.fresh("badge")
        write = {Key("tag", photo_id, tag): self._found(photo_id) for photo_id in self._copies(self.ledger.possible)}
        write[Key("tag", SEED, tag)] = Tagging(SEED_BOX, accepted=True, by_person=True, events=1)
        with self.ledger.writing(write):
            operation = self.client.objects.propagate(SEED, tag, SEED_BOX, once=not standing)
        self._standing_tags += [tag] * standing
        return self._begun(operation)

    def teach(self):
        """One more example for each group, so that the next training has them all to fit."""
        for group, (name, tag) in SUBJECTS.items():
            data = view(name, self.random.getrandbits(32))
            with self.ledger.writing({Key("example", group, _checksum(data)): tag}):
                [result] = self.client.groups.add_all([GroupPhoto(group, data, [tag])])
                assert result.outcome == "added", (result.outcome, result.error)

    def train(self):
        return self._begun(self.client.groups.train())

    def finish(self, operation):
        return self.client.operations.wait(operation, timeout=_WAIT_SECONDS)

    def catch_up(self):
        self.client.standing_objects.wait(timeout=_WAIT_SECONDS)

    def annotate(self, client=None):
        """The tag must be right, and from the model that serves."""
        [annotation] = (client or self.client).albums.annotate({"cat": view("chelsea.png", 0)}, top=1)
        assert (annotation.group_id, [each.tag for each in annotation.tags]) == ("pets", ["cat"]), annotation
        assert annotation.model_version == self.client.groups.model().version
        return annotation

    def search(self, client=None):
        """Each copy that is there throughout must be found once, in its place, and nothing that had been deleted."""
        with self._copies_meanwhile() as (sure, possible):
            matches = (client or self.client).objects.find(SEED, SEED_BOX, limit=1000).matches
        found = [match.photo_id for match in matches]
        assert len(found) == len(set(found)), f"found twice: {sorted(found)}"
        assert sure <= set(found), f"a partial answer, without {sure - set(found)}"
        assert set(found) <= possible, f"found, though deleted or no copy: {set(found) - possible}"
        assert all(self.place(match.photo_id, match.box) == self.planted[match.photo_id] for match in matches)

    def call_through(self, service, client=None):
        """A call that cannot be answered without that service."""
        (self.annotate if service in ("matcher", "annotator") else self.search)(client)

    def place(self, photo_id, message):
        """The machine's outline of a planted box counts as that box."""
        box, planted = outline(message), self.planted.get(photo_id)
        return planted if planted and box.overlap(planted) > 0.7 else box

    @contextmanager
    def _copies_meanwhile(self):
        sure, possible = self._copies(self.ledger.sure), self._copies(self.ledger.possible)
        yield sure, possible
        sure &= self._copies(self.ledger.sure)
        possible |= self._copies(self.ledger.possible)

    def _copies(self, listed):
        return {key.owner for key in listed("photo") if key.owner in self.planted} - {SEED}

    def _file(self, data, box=None, photo_id=None):
        photo_id = photo_id or self.fresh("photo")
        if box:
            self.planted[photo_id] = box
        return PhotoFile(photo_id, data, {"name": photo_id}, ["roll"])

    def _arrival(self, file):
        write = {Key("photo", file.photo_id): (_checksum(file.source), dict(file.labels), list(file.album_ids))}
        if file.photo_id in self.planted:
            write |= {Key("tag", file.photo_id, tag): self._found(file.photo_id) for tag in self._standing_tags}
        return write

    def _found(self, photo_id):
        """One row, however often the photo is searched: each search is certain of a planted copy, and of its box."""
        return Tagging(self.planted[photo_id], accepted=True, by_person=False, events=1)

    def _begun(self, operation):
        self.operation_ids.add(operation.operation_id)
        return operation


def _checksum(data):
    return hashlib.sha256(data).hexdigest()
