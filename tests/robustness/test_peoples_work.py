"""Plays a seeded history against a real server. After each step, all that people said is there, and no more.

To play other histories, set HISTORY_SEEDS to a list of numbers.
"""

import os
import random
from pathlib import Path

import pytest
from PIL import Image, ImageEnhance

from tagweave.domain.vision.box import Box
from tagweave.interchange.metadata.reading import read_keywords
from tagweave.v1 import tags_pb2 as pb
from tagweave.v1.resources_pb2 import ACTOR_PERSON
from tests.robustness.model import ACCEPTED, REJECTED, Model, Photo
from tests.support.edited import edited
from tests.support.packets import subjects
from tests.support.scenes import HERE, THERE, outline, scene
from tests.support.stack import until

TAGS = ["badge", "crest", "seal", "stamp", "token"]
OWN_PLACES = Box(160, 5, 310, 80), Box(10, 160, 160, 235)  # of the emblems that no other photo has
STATES = {pb.TAG_STATE_ACCEPTED: ACCEPTED, pb.TAG_STATE_REJECTED: REJECTED, pb.TAG_STATE_SUGGESTED: "suggested"}
# How often each step is played. One that cannot be played yet goes to the back of the queue.
STEPS = {"change_files": 9, "tag": 10, "propagate": 4, "open_list": 6, "review": 14, "untag": 3, "organise": 2}
STEPS |= {"export": 3, "merge": 2, "undo": 2, "restart": 1}


class History:
    def __init__(self, seed, stack, people, command, folder):
        self.random, self.model = random.Random(seed), Model()
        self.stack, self.people, self.command, self.folder = stack, people, command, folder
        self.client = people["ann"]
        self.lists = {}  # what each person has open
        self.propagations = []
        self.outweighed = set()
        self.names = 0

    def play(self):
        for _ in range(4):
            self._add()
        self._import(self.folder)
        queue = [name for name, times in STEPS.items() for _ in range(times)]
        self.random.shuffle(queue)
        played = []
        for name in queue:
            if getattr(self, name)() is not False:
                played.append(name)
                print(name)  # shown if it fails
                self.check()
            elif len(queue) < 2 * sum(STEPS.values()):
                queue.append(name)
        return set(played)

    def check(self):
        stored, photos = self.model.stored, {each.photo_id: each for each in self.client.photos.list()}
        assert photos.keys() == stored.keys()
        found = {name: {} for name in stored}
        for each in self._taggings():
            photo, key = self._key_of(each)
            if each.decided_by == ACTOR_PERSON:
                assert found[each.photo_id].setdefault(key, STATES[each.state]) == STATES[each.state]
                assert key in photo.verdicts, f"nobody said this: {each}"
                assert each.reviewer in {"", *photo.verdicts[key].users}
                assert not each.HasField("box") or outline(each.box).overlap(photo.boxes[key[0]]) > 0.5
            else:
                assert key not in photo.barred and key not in photo.verdicts, f"the machine overwrote a person: {each}"
        for name, photo in stored.items():
            assert found[name] == {key: verdict.state for key, verdict in photo.verdicts.items()}, name
            assert dict(photos[name].labels) == photo.labels
            assert set(photos[name].album_ids) == photo.albums | {name.partition("/")[0]}

    def change_files(self):
        """A file is not overwritten and moved at once: nothing would tell whose its sidecar is."""
        others = self.random.choice([[self._overwrite], [self._move, self._rename_folder]])
        for change in self.random.sample([self._add, self._edit, self._edit, self._swap, *others], 2):
            print(" ", change.__name__)
            change()
        self._import(self.folder)
        self._import(self.folder / self._some_path().partition("/")[0])

    def tag(self):
        (name, photo), user = self._some_photo(), self._someone()
        place, tag = self.random.choice(["whole", "here", "there"]), self.random.choice(TAGS)
        self.people[user].tags.create(name, tag, photo.boxes.get(place))
        self.model.say(photo, place, tag, ACCEPTED, user)

    def propagate(self):
        (name, photo), user = self._some_photo(), self._someone()
        place, tag = self.random.choice(["here", "there"]), self.random.choice(TAGS)
        person = self.people[user]
        self.propagations.append(person.operations.wait(person.objects.propagate(name, tag, photo.boxes[place])))
        self.model.say(photo, place, tag, ACCEPTED, user)

    def open_list(self):
        self.lists = self.lists | dict.fromkeys(
            self.random.sample(sorted(self.people), 2)[: self.random.randint(1, 2)], self._taggings()
        )

    def review(self):
        """From a list that may be stale. Whatever is recorded must have been decided knowingly."""
        user = self._someone()
        if not self.lists.get(user):
            return False
        shown = [each for each in self.lists[user] if each.tagging_id not in self.outweighed]
        seen = self.random.sample(shown, min(3, len(shown)))
        now, state = {each.tagging_id: each for each in self._taggings()}, self.random.choice([ACCEPTED, REJECTED])
        results = self.people[user].tags.review_each(**{"accept" if state == ACCEPTED else "reject": seen})
        for shown, result in zip(seen, results, strict=True):
            present = now.get(shown.tagging_id)
            if result.outcome != pb.ReviewResult.OUTCOME_RECORDED:
                assert present != shown, "nothing had changed"
                continue
            if present and present.reviewer and STATES[present.state] != state:
                assert present.review_time == shown.review_time, "it reversed a review that its maker never saw"
            photo, (place, tag) = self._key_of(result.tagging)
            assert tag == self.model.name_of(shown.tag)
            self.model.say(photo, place, tag, state, user)
        return True

    def untag(self):
        live = [each for each in self._taggings() if each.state != pb.TAG_STATE_REJECTED]
        if not live:
            return False
        tagging = self.random.choice(live)
        photo, key = self._key_of(tagging)
        self.people[self._someone()].tags.delete(tagging)
        photo.verdicts.pop(key, None)
        if tagging.source == pb.TAG_SOURCE_PROPAGATED:
            photo.barred.add(key)
        return True

    def organise(self):
        name, photo = self._some_photo()
        photo.labels["stars"] = str(self.random.randint(1, 5))
        photo.albums.add("best")
        self.client.photos.update(name, labels=photo.labels, album_ids=["best", name.partition("/")[0]])

    def export(self):
        self.command("export", self.folder)
        for path, photo in self.model.files.items():
            sidecars = [each for each in [self.folder / f"{path}.xmp"] if each.exists()]
            keywords = read_keywords(self.folder / path, sidecars, self.client.photos.get(path)).keywords
            accepted = {tag for (_, tag), verdict in photo.verdicts.items() if verdict.state == ACCEPTED}
            assert accepted <= {self.model.name_of(each.tag) for each in keywords}, (
                path,
                *map(Path.read_text, sidecars),
            )

    def merge(self):
        used = sorted({each.tag for each in self._taggings() if each.state != pb.TAG_STATE_REJECTED})
        if len(used) < 2:
            return False
        tag, into = self.random.sample(used, 2)
        self.client.operations.wait(self.client.tag_list.merge([tag], into))
        self.model.merge(tag, into)
        return True

    def undo(self):
        if not self.propagations:
            return False
        operation = self.propagations.pop(self.random.randrange(len(self.propagations)))
        self.client.operations.wait(self.client.operations.undo(operation.operation_id))
        return True

    def restart(self):
        gateway = self.stack.service("gateway")
        gateway.kill()
        until(lambda: not gateway.is_running())
        self.stack.call("status", "--wait", "--timeout", 300)

    def _taggings(self):
        """In an order that no random id decides."""
        found = [each for each in self.client.tags.list(states=list(STATES)) if not self._is_stray(each)]
        # A tag that is drawn anew leaves the rejection of the machine's outline on record, beside it.
        vouched = {
            self._key_of(each) for each in found if each.decided_by == ACTOR_PERSON and STATES[each.state] == ACCEPTED
        }
        rejected = (each for each in found if STATES[each.state] == REJECTED)
        self.outweighed |= {each.tagging_id for each in rejected if self._key_of(each) in vouched}
        assert all(STATES[each.state] == REJECTED for each in found if each.tagging_id in self.outweighed)
        found = [each for each in found if each.tagging_id not in self.outweighed]
        return sorted(found, key=lambda each: (each.photo_id, self._key_of(each)[1]))

    def _is_stray(self, tagging):
        """Whether it is the machine's, on something that the model has no place for."""
        places = self.model.stored[tagging.photo_id].boxes.values()
        return tagging.decided_by != ACTOR_PERSON and not any(map(outline(tagging.box).is_same_object, places))

    def _key_of(self, tagging):
        photo = self.model.stored[tagging.photo_id]
        return photo, (photo.place_of(outline(tagging.box) if tagging.HasField("box") else None), tagging.tag)

    def _someone(self):
        return self.random.choice(sorted(self.people))

    def _some_photo(self):
        return self.random.choice(sorted(self.model.stored.items()))

    def _some_path(self):
        return self.random.choice(sorted(self.model.files))

    def _new_name(self):
        self.names += 1
        return f"{self.names:03}"

    def _import(self, folder):
        self.command("import", folder, "--replace")
        self.model.imported()

    def _put(self, path, photo):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(photo.jpeg)
        self.model.files[path] = photo

    def _new_photo(self):
        first, second = self.random.sample([1, 2, 3], 2)
        number = int(self._new_name())
        own = ((100 * side + number, place) for side, place in enumerate(OWN_PLACES, 1))
        photo = Photo(scene(number, (first, HERE), (second, THERE), *own))
        if self.random.random() < 0.4:
            photo.keyword = self.random.choice(TAGS)
            xmp = subjects(photo.keyword)
            photo.jpeg = photo.jpeg[:2] + _xmp_segment(xmp) + photo.jpeg[2:]
        return photo

    def _add(self):
        self._put(f"{self.random.choice('ab')}/{self._new_name()}.jpg", self._new_photo())

    def _overwrite(self):
        self._put(self._some_path(), self._new_photo())

    def _edit(self):
        path = self._some_path()
        photo = self.model.files[path]
        if photo.keyword:  # an edit would strip it
            return
        width, height = photo.size
        change, photo.size, carry = self.random.choice(
            [
                (lambda each: ImageEnhance.Brightness(each).enhance(1.1), (width, height), lambda box: box),
                (
                    lambda each: each.transpose(Image.Transpose.ROTATE_90),
                    (height, width),
                    lambda box: Box(box.y0, width - box.x1, box.y1, width - box.x0),
                ),
                (
                    lambda each: each.crop((3, 3, width - 3, height - 3)),
                    (width - 6, height - 6),
                    lambda box: Box(*(edge - 3 for edge in box)),
                ),
            ]
        )
        photo.jpeg = edited(photo.jpeg, change)
        photo.boxes = {place: carry(box) for place, box in photo.boxes.items()}
        self._put(path, photo)

    def _move(self):
        old, new = self._some_path(), f"{self.random.choice('ab')}/{self._new_name()}.jpg"
        self._put(new, self.model.files.pop(old))
        (self.folder / old).unlink()
        if (sidecar := self.folder / f"{old}.xmp").exists() and self.random.random() < 0.5:
            sidecar.rename(self.folder / f"{new}.xmp")

    def _swap(self):
        one, other = self.random.sample(sorted(self.model.files), 2)
        photos = self.model.files[other], self.model.files[one]
        for path, photo in zip((one, other), photos, strict=True):
            self._put(path, photo)

    def _rename_folder(self):
        old, new = self._some_path().partition("/")[0], self._new_name()
        (self.folder / old).rename(self.folder / new)
        files = self.model.files.items()
        self.model.files = {
            new + path.removeprefix(old) if path.startswith(f"{old}/") else path: p for path, p in files
        }


def _xmp_segment(xmp):
    body = b"http://ns.adobe.com/xap/1.0/\0" + xmp
    return b"\xff\xe1" + (len(body) + 2).to_bytes(2) + body


@pytest.mark.parametrize("seed", os.environ.get("HISTORY_SEEDS", "1 2").split())
def test_nothing_that_people_said_differs(seed, stack, library, run, tmp_path):
    with stack.client(library, user="ann") as ann, stack.client(library, user="bob") as bob:
        assert History(int(seed), stack, {"ann": ann, "bob": bob}, run, tmp_path).play() == STEPS.keys()
