"""`sync --watch`, as a process, through a week's changes to a folder."""

import json
import subprocess
from contextlib import contextmanager

from tagweave.v1.resources_pb2 import ACTOR_MACHINE
from tagweave.v1.tags_pb2 import TAG_STATE_REJECTED
from tests.support.edited import edited
from tests.support.folders import save
from tests.support.packets import exiftool, shown, subjects
from tests.support.scenes import HERE, THERE, scene
from tests.support.stack import TAGWEAVE, until
from tests.support.syncing import accepted, edit, keywords, tree

SEED, ONE = scene(1, (1, HERE)), scene(2, (1, THERE))
TWO, OTHER = scene(3, (1, HERE), (1, THERE)), scene(4, (2, HERE))
CARD = scene(5, (3, HERE))


def test_a_week_with_a_kill_ends_with_the_right_sidecars(stack, library, client, run, folder, tmp_path):
    log = tmp_path / "log"

    @contextmanager
    def watching(poll, **settings):
        words = [TAGWEAVE, "sync", folder, "--watch", "--prune", "--json", "--settle", "0.2", "--poll", str(poll)]
        environment = stack.environment | {"TAGWEAVE_LIBRARY": library} | settings
        with log.open("a") as output, subprocess.Popen(words, env=environment, stdout=output) as process:
            try:
                yield process
            finally:
                process.kill()

    def events():
        return [(each["photo"], each["action"]) for each in map(json.loads, log.read_text().split("\n")[:-1])]

    def until_written(name, *expected):
        until(lambda: keywords(folder / f"{name}.xmp") == set(expected))

    # Monday: it starts on a folder that has keywords, and a person teaches it an object. Only events wake it.
    save(
        folder, {"rome/seed.jpg": SEED, "rome/seed.jpg.xmp": subjects("Rome"), "rome/one.jpg": ONE, "other.jpg": OTHER}
    )
    with watching(poll=3600) as process:
        until(lambda: ("rome/seed.jpg", "tagged") in events())
        assert "another `tagweave sync`" in run("sync", folder, check=False).stderr
        run("propagate", "rome/seed.jpg", "--box", HERE, "--tag", "emblem")
        client.tags.create("other.jpg", "keep")
        until_written("rome/one.jpg", "emblem")
        until_written("other.jpg", "keep")

        # Tuesday: a copy stalls half-way and then ends. The machine tags the new photo.
        save(folder, {"new/two.jpg": TWO[: len(TWO) // 2]})
        until(lambda: ("new/two.jpg", "failed") in events())
        save(folder, {"new/two.jpg": TWO})
        until_written("new/two.jpg", "emblem")

        # Wednesday: another program rates a photo and adds a keyword, a photo is cropped, and one is deleted.
        exiftool("-overwrite_original", "-Rating=4", "-TagsList+=holiday", folder / "rome/one.jpg.xmp")
        save(folder, {"rome/seed.jpg": edited(SEED, lambda picture: picture.crop((0, 0, 260, 200)))})
        (folder / "other.jpg").unlink()
        until(
            lambda: {("rome/one.jpg", "tagged"), ("rome/seed.jpg", "edited"), ("other.jpg", "set aside")} <= {*events()}
        )
        until(lambda: "holiday" in keywords(folder / "rome/one.jpg.xmp", "dc:subject"))

        # Thursday: a subfolder is renamed and a card is copied in. It is killed in the middle of that.
        (folder / "rome").rename(folder / "italy")
        card = {f"card/{number}.jpg": CARD + bytes([number]) for number in range(8)}
        save(folder, card | {f"{name}.xmp": subjects("card") for name in card})
        until(lambda: any(photo in card for photo, _ in events()))
        process.kill()
        process.wait()
        assert not all(keywords(folder / f"{name}.xmp") for name in card)

    # Friday, while it is down: both sides change the same photos.
    client.standing_objects.wait()
    for each in client.standing_objects.list():  # or the rejection would revise its other tags, at a time of its own
        client.standing_objects.pause(each.object_id)
    edit(folder / "new/two.jpg.xmp", add=["mine"], remove=["emblem"])
    client.tags.create("new/two.jpg", "yours")
    edit(folder / "italy/seed.jpg.xmp", remove=["Rome"])

    # Saturday: the share is away when it starts again, and sends no events once it is back.
    folder.rename(tmp_path / "away")
    folder.mkdir()
    with watching(poll=0.5, WATCHFILES_FORCE_POLLING="1", WATCHFILES_POLL_DELAY_MS="3600000") as process:
        until(lambda: (str(folder), "failed") in events())
        assert [each.photo_id for each in client.photos.list(missing=True)] == ["other.jpg"]
        (tmp_path / "away").replace(folder)
        until_written("new/two.jpg", "mine", "yours")

        # Sunday: the deleted photo is back from the bin, in another place and with no sidecar.
        (folder / "other.jpg.xmp").unlink()
        save(folder, {"italy/back.jpg": OTHER})
        until_written("italy/back.jpg", "keep")
        process.terminate()
        assert process.wait() == 143

    expected = {
        "italy/seed.jpg": {"emblem"},
        "italy/one.jpg": {"emblem", "holiday"},
        "italy/back.jpg": {"keep"},
        "new/two.jpg": {"mine", "yours"},
    } | {name: {"card"} for name in card}
    assert {each.photo_id: accepted(client, each.photo_id) for each in client.photos.list()} == expected
    assert not list(client.photos.list(missing=True))
    read = {each["SourceFile"].removeprefix(f"{folder}/")[:-4]: each for each in shown(*folder.rglob("*.xmp"))}
    for name in ("Subject", "HierarchicalSubject", "TagsList"):
        assert {photo: set(each[name]) for photo, each in read.items()} == expected
    assert {photo for photo, each in read.items() if "ImageRegion" in each} == {"italy/seed.jpg", "italy/one.jpg"}
    assert read["italy/one.jpg"]["Rating"] == 4
    assert [each.decided_by for each in client.tags.list("italy/one.jpg", tag="emblem")] == [ACTOR_MACHINE]
    assert len(list(client.tags.list("new/two.jpg", states=[TAG_STATE_REJECTED]))) == 2
    before = tree(folder)
    assert run("sync", folder, "--settle", 0).stderr == "All is in step.\n" and tree(folder) == before
