"""Keywords go both ways. Each case is a photo of its own, so that one run of `sync` serves many."""

import io
import shutil

import pytest
from PIL import Image

from tagweave.interchange.metadata.keyword_lists import DIGIKAM, LIGHTROOM, SUBJECT
from tagweave.interchange.metadata.notes import IMAGE_REGIONS, NOTES
from tagweave.interchange.sync.keywords import KeywordSync
from tagweave.store.catalog import schema
from tagweave.store.catalog.database import now
from tagweave.v1.resources_pb2 import ACTOR_MACHINE
from tagweave.v1.tags_pb2 import TAG_STATE_REJECTED
from tests.support.folders import save
from tests.support.packets import packet, regions, subjects
from tests.support.scenes import HERE, THERE, encoded, outline, scene
from tests.support.syncing import accepted, edit, keywords

SEED, COPY = scene(1, (1, HERE)), scene(2, (1, THERE))
REMOVALS = {
    "everywhere": {},
    "immich": {"lists": [DIGIKAM]},
    "lightroom": {"lists": [SUBJECT, LIGHTROOM]},
    "without notes": {"drop": [NOTES]},
}


def as_darktable(sidecar, **changes):
    edit(sidecar, lists=[SUBJECT, LIGHTROOM], **changes)
    mark = b'<rdf:Description xmlns:darktable="http://darktable.sf.net/" darktable:history_end="1"/></rdf:RDF>'
    sidecar.write_bytes(sidecar.read_bytes().replace(b"</rdf:RDF>", mark))


def with_keywords(*names):
    return encoded(Image.open(io.BytesIO(SEED)), "JPEG", **({"xmp": subjects(*names)} if names else {}))


@pytest.fixture
def start(client, folder, sync):
    """Each photo has "theirs" from its sidecar, and "one" and "two" from the library. Gives the sidecars."""

    def start(*names):
        sidecars = {name: folder / f"{name}.jpg.xmp" for name in names}
        save(folder, {f"{name}.jpg": SEED for name in names} | dict.fromkeys(sidecars.values(), subjects("theirs")))
        sync()
        for name in names:
            for tag in ("one", "two"):
                client.tags.create(f"{name}.jpg", tag)
        sync()
        assert all(keywords(each) == {"theirs", "one", "two"} for each in sidecars.values())
        return sidecars

    return start


def test_what_a_person_adds_removes_and_adds_again_comes_across(client, start, sync):
    sidecars = start(*REMOVALS)
    for name, how in REMOVALS.items():
        edit(sidecars[name], add=["new"], remove=["one", "theirs"], **how)
    sync()
    for name, sidecar in sidecars.items():
        assert accepted(client, f"{name}.jpg") == {"two", "new"}, name
        assert {each.tag for each in client.tags.list(f"{name}.jpg", states=[TAG_STATE_REJECTED])} == {"one", "theirs"}
        assert keywords(sidecar, REMOVALS[name].get("lists", [DIGIKAM])[0]) == {"two", "new"}, name
        edit(sidecar, add=["one", "theirs"], **REMOVALS[name])
    sync()
    assert all(accepted(client, f"{name}.jpg") == {"theirs", "one", "two", "new"} for name in sidecars)
    assert sync(written=True) == []


def test_a_sidecar_that_lost_keywords_by_no_persons_choice_rejects_nothing(client, start, sync):
    sidecars = start("deleted", "emptied", "stale", "half stale", "darktable", "immich", "rated", "broken")
    before = sidecars["half stale"].read_bytes()
    client.tags.create("half stale.jpg", "later")
    sync()
    edit(sidecars["immich"], add=["5"], lists=["xmp:Rating"])  # a save that does not show that it has read the tags
    sync()
    sidecars["deleted"].unlink()
    sidecars["emptied"].write_bytes(b"")
    sidecars["stale"].write_bytes(subjects("theirs"))
    sidecars["half stale"].write_bytes(before)
    as_darktable(sidecars["darktable"], remove=["one", "two"])
    edit(sidecars["immich"], remove=["one", "two"], lists=[DIGIKAM])
    edit(sidecars["rated"], remove=["one", "two"])
    edit(sidecars["rated"], add=["5"], lists=["xmp:Rating"])
    whole = sidecars["broken"].read_bytes()
    sidecars["broken"].write_bytes(whole[:200])
    assert {each[:2] for each in sync(check=False)} == {("broken.jpg", "failed"), ("broken.jpg", "noted")}
    assert sidecars["broken"].read_bytes() == whole[:200]
    sidecars["broken"].write_bytes(whole)
    assert sync() == []
    for name, sidecar in sidecars.items():
        expected = {"theirs", "one", "two", *["later"] * (name == "half stale")}
        assert accepted(client, f"{name}.jpg") == keywords(sidecar) == keywords(sidecar, SUBJECT) == expected, name

    as_darktable(sidecars["darktable"], remove=["one"])  # it has kept the other, so it has read both
    assert sync() == [("darktable.jpg", "rejected", "one")]


def test_keywords_inside_a_photo_come_across_unless_an_editor_strips_them_all(client, folder, sync):
    save(folder, dict.fromkeys(["changed.jpg", "stripped.jpg"], with_keywords("sea", "sky")))
    sync()
    save(folder, {"changed.jpg": with_keywords("sea", "sand"), "stripped.jpg": with_keywords()})
    sync()
    for name, expected in {"changed.jpg": {"sea", "sand"}, "stripped.jpg": {"sea", "sky"}}.items():
        assert accepted(client, name) == keywords(folder / f"{name}.xmp") == expected


def test_a_region_that_is_redrawn_renamed_or_removed_is_followed(client, folder, sync):
    def faces(*areas):
        return packet(regions((320, 240), *((name, x, 0.5, 0.2, 0.2) for name, x in areas)))

    save(folder, {"a.jpg": SEED, "a.xmp": faces(("Ann", 0.2), ("Bob", 0.5), ("Cy", 0.8))})
    sync()
    [ann] = client.tags.list(tag="Ann")
    text = (folder / "a.xmp").read_text().replace('x="0.2"', 'x="0.22"').replace('Name="Bob"', 'Name="Rob"')
    (folder / "a.xmp").write_text(text)
    assert sync() == [("a.jpg", "redrawn", "Ann"), ("a.jpg", "rejected", "Bob"), ("a.jpg", "tagged", "Rob")]
    assert sorted(each.tag for each in client.tags.list()) == ["Ann", "Cy", "Rob"]
    assert outline(client.tags.get(ann.tagging_id).box) == pytest.approx((38.4, 96, 102.4, 144), abs=0.1)


def test_the_machines_keyword_never_becomes_a_persons_and_its_removal_is_a_rejection(client, folder, sync, run, stack):
    names = ["no notes", "removed", "accepted", "copied", "pruned", "no records"]
    save(folder, {"seed.jpg": SEED} | {f"{name}.jpg": COPY + name.encode() for name in names})
    save(folder, {"removed.jpg": scene(3, (1, HERE), (1, THERE))})  # a rejection also holds for near duplicates
    sync()
    run("propagate", "seed.jpg", "--box", HERE, "--tag", "emblem")
    [standing] = client.standing_objects.list()
    client.standing_objects.pause(standing.object_id)
    sync()
    sidecars = {name: folder / f"{name}.jpg.xmp" for name in names}
    assert all(keywords(each) == {"emblem"} for each in sidecars.values())

    edit(sidecars["no notes"], drop=[NOTES])
    shutil.copy(sidecars["copied"], save(folder, {"twin.jpg": COPY}) / "twin.jpg.xmp")
    assert sync() == [("twin.jpg", "added")]
    (folder / "pruned.jpg").rename(folder / ".pruned")
    assert sync("--prune") == [("pruned.jpg", "pruned"), ("pruned.jpg", "set aside")]
    (folder / ".pruned").rename(folder / "pruned.jpg")
    assert sync() == [("pruned.jpg", "added")]
    assert {each.photo_id for each in client.tags.list() if each.decided_by != ACTOR_MACHINE} == {"seed.jpg"}

    client.tags.review(accept=list(client.tags.list("accepted.jpg")))
    for name in ("removed", "accepted"):
        edit(sidecars[name], remove=["emblem"], lists=[DIGIKAM])
    assert sync() == [("removed.jpg", "rejected", "emblem")]
    assert keywords(sidecars["accepted"]) == {"emblem"} and b"emblem" not in sidecars["removed"].read_bytes()

    edit(sidecars["no records"], drop=[IMAGE_REGIONS])
    elsewhere = {"TAGWEAVE_DATA": str(folder.parent / "new"), "TAGWEAVE_ADDRESS": stack.address}
    assert sync(**elsewhere, TAGWEAVE_KEY=stack.key) == [("no records.jpg", "rejected", "emblem")]
    people = {each.photo_id for each in client.tags.list() if each.decided_by != ACTOR_MACHINE}
    assert people == {"seed.jpg", "accepted.jpg"}


def test_a_tag_that_was_taken_back_does_not_return_when_a_program_writes_it_again(client, start, sync):
    [sidecar] = start("a").values()
    client.tags.delete(next(client.tags.list(tag="one")))
    sync()
    assert keywords(sidecar) == {"theirs", "two"}
    edit(sidecar, add=["one"])
    assert [each[:2] for each in sync()] == [("a.jpg", "noted")]
    assert accepted(client, "a.jpg") == {"theirs", "two"}


def test_what_the_library_refuses_is_not_reported_as_done_and_holds_up_nothing(client, folder, sync, monkeypatch):
    faces = [(name, x, 0.5, 0.2, 0.2) for name, x in {"Ann": 0.15, "Bob": 0.38, "Cy": 0.61, "Di": 0.84}.items()]
    save(folder, {"a.jpg": SEED, "a.xmp": packet(regions((320, 240), *faces))})
    sync()
    text = (folder / "a.xmp").read_text().replace('x="0.15"', 'x="0.16"').replace('x="0.38"', 'x="0.39"')
    (folder / "a.xmp").write_text(text.replace('Name="Cy"', 'Name=""').replace('Name="Di"', 'Name=""'))

    def overtaken(self, batch, send=KeywordSync._send):
        for tagging in [*client.tags.list(tag="Ann"), *client.tags.list(tag="Cy")]:
            client.tags.delete_box(tagging.box_id)
        return send(self, batch)

    monkeypatch.setattr(KeywordSync, "_send", overtaken)
    assert [(action, text.partition(" was left out")[0]) for _, action, text in sync()] == [
        ("noted", "the new outline of 'Ann'"),
        ("noted", "the removal of 'Cy'"),
        ("redrawn", "Bob"),
        ("rejected", "Di"),
    ]


def test_boxes_that_only_notes_hold_outlast_a_program_that_drops_the_notes(client, folder, sync):
    save(folder, {"a.jpg": SEED})
    sync()
    for number in range(10):
        client.tags.create("a.jpg", f"tin {number}", (30 * number, 0, 30 * number + 20, 20))
    sync()
    edit(folder / "a.jpg.xmp", drop=[NOTES])
    assert {each[1] for each in sync()} <= {"noted"}
    assert [each.HasField("box") for each in client.tags.list()] == [True] * 10


def test_a_library_that_was_rolled_back_is_offered_every_file_again(client, folder, sync, stored, library):
    save(folder, {"a.jpg": SEED})
    sync()
    client.photos.delete("a.jpg")
    assert sync() == []
    with stored.writing(library) as tx:  # another change now has the number that sync has reached
        tx.update(schema.changes, {"time": now()}, number=tx.library.change_number)
    assert sync() == [("a.jpg", "added")]
