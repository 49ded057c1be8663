"""Files that change, go and come back."""

import os
import shutil
import unicodedata

from PIL.ExifTags import Base

from tagweave.interchange.sync import passes
from tests.support.edited import edited
from tests.support.folders import save
from tests.support.packets import packet, subjects
from tests.support.raw_files import dng
from tests.support.scenes import HERE, THERE, scene, taken
from tests.support.syncing import accepted, edit, keywords, tree

A, B, C = (scene(number, (number, HERE), (number + 10, THERE)) for number in (1, 2, 3))


def ids(client, **which):
    return [each.photo_id for each in client.photos.list(**which)]


def refusing(path, listed=os.scandir):  # permissions do not stop root
    if str(path).endswith("locked"):
        raise PermissionError(13, "Permission denied")
    return listed(path)


def test_a_dry_run_gives_the_plan_that_a_run_then_follows(client, folder, sync):
    save(folder, {"a.jpg": A, "b.jpg": B, "gone.jpg": A + b"1", "k.jpg": A + b"2", "k.jpg.xmp": subjects("old")})
    assert sync("--dry-run") == [(f"{name}.jpg", "added") for name in ("a", "b", "gone", "k")] and ids(client) == []
    sync()
    client.tags.create("a.jpg", "sky")
    (folder / "b.jpg").rename(save(folder, {"trip/c.jpg": C, "a.jpg": edited(A, "smaller")}) / "trip/b.jpg")
    (folder / "gone.jpg").unlink()
    edit(folder / "k.jpg.xmp", add=["new"], remove=["old"])
    before = tree(folder), client.libraries.get(client.libraries.library)
    plan = sync("--dry-run", "--prune", written=True)
    assert (tree(folder), client.libraries.get(client.libraries.library)) == before
    assert plan == [
        ("a.jpg", "edited"),
        ("a.jpg", "written"),
        ("gone.jpg", "pruned"),
        ("gone.jpg", "set aside"),
        ("k.jpg", "rejected", "old"),
        ("k.jpg", "tagged", "new"),
        ("k.jpg", "written"),
        ("trip/b.jpg", "moved", "b.jpg"),
        ("trip/c.jpg", "added"),
    ]
    assert sync("--prune") == [each for each in plan if each[1] != "written"]
    assert ids(client) == ["a.jpg", "k.jpg", "trip/b.jpg", "trip/c.jpg"] and ids(client, missing=True) == []


def test_a_photo_that_another_picture_displaces_waits_with_its_tags_for_its_file(client, folder, sync):
    save(folder, {"a.jpg": A})
    sync()
    client.tags.create("a.jpg", "first")
    sync()
    save(folder, {"a.jpg": B})
    assert [each[:2] for each in sync("--prune")] == [("a.jpg", "added"), ("a.jpg", "set aside")]
    [aside] = ids(client, missing=True)
    assert (accepted(client, aside), accepted(client, "a.jpg"), keywords(folder / "a.jpg.xmp")) == (
        {"first"},
        set(),
        set(),
    )
    client.tags.create("a.jpg", "second")
    sync()
    save(folder, {"a.jpg": A})
    sync()
    [aside] = ids(client, missing=True)
    assert accepted(client, "a.jpg") == keywords(folder / "a.jpg.xmp") == {"first"}
    assert accepted(client, aside) == {"second"}


def test_photos_that_swap_names_without_their_sidecars_keep_their_own_tags(client, folder, sync):
    save(folder, {"a.jpg": A, "b.jpg": B})
    sync()
    for name in "ab":
        client.tags.create(f"{name}.jpg", name)
    sync()
    save(folder, {"a.jpg": B, "b.jpg": A})
    assert sync() == [("a.jpg", "moved", "b.jpg"), ("b.jpg", "moved", "a.jpg")]
    for name, tag in ("ab", "ba"):
        assert accepted(client, f"{name}.jpg") == keywords(folder / f"{name}.jpg.xmp") == {tag}


def test_an_empty_unreadable_or_unmounted_place_removes_nothing(client, folder, sync, run, monkeypatch, tmp_path):
    names = ["a.jpg", "deleted/a.jpg", "drive/a.jpg", "empty/deep/a.jpg", "link/a.jpg", "locked/a.jpg"]
    save(folder, {name: A + name.encode() for name in names})
    (folder / "link").rename(tmp_path / "far")
    (folder / "link").symlink_to(tmp_path / "far")
    snapshot = passes.Snapshot

    def with_a_mount(top):
        taken = snapshot(top)
        taken.folders["drive/"].is_mount = True
        return taken

    with monkeypatch.context() as patch:
        patch.setattr(passes, "Snapshot", with_a_mount)
        sync()
    folder.rename(tmp_path / "away")
    assert "not mounted" in run("sync", folder, "--prune", check=False).stderr
    save(folder, {"README.txt": "mount me", ".DS_Store": ""})
    assert [each[1] for each in sync("--prune", check=False)] == ["failed"]
    shutil.rmtree(folder)
    (tmp_path / "away").rename(folder)
    assert ids(client) == names

    for place in (folder / "deleted", folder / "drive", folder / "empty/deep", tmp_path / "far"):
        shutil.rmtree(place)
    monkeypatch.setattr(os, "scandir", refusing)
    assert [each[:2] for each in sync("--prune", check=False)] == [
        ("deleted/a.jpg", "pruned"),
        ("deleted/a.jpg", "set aside"),
        ("drive/", "noted"),
        ("empty/", "noted"),
        ("link", "noted"),
        ("locked/", "failed"),
    ]
    assert ids(client) == [name for name in names if name != "deleted/a.jpg"]


def test_a_photo_is_not_pruned_while_its_file_may_be_one_that_was_refused(client, folder, sync, monkeypatch):
    names = {"a.jpg": os.fsdecode(b"caf\xe9.jpg"), "b.jpg": "two\nlines.jpg", "c.jpg": "locked/c.jpg"}
    save(folder, {name: A + name.encode() for name in (*names, "gone.jpg", "stays.jpg")})
    sync()
    (folder / "locked").mkdir()
    (folder / "gone.jpg").unlink()
    for old, new in names.items():
        (folder / old).rename(folder / new)
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        events = sync("--prune", check=False)
    assert ("caf\ufffd.jpg", "failed", "its name is not valid UTF-8; rename it") in events
    assert ids(client, missing=True) == [*names, "gone.jpg"]
    sync("--prune", check=False)
    assert ids(client, missing=True) == ["a.jpg", "b.jpg"] and ids(client) == ["locked/c.jpg", "stays.jpg"]


def test_a_file_that_links_also_lead_to_is_one_photo_and_its_sidecar_comes_to_rest(client, folder, sync, run):
    save(folder, {"2024/a.jpg": A, ".store/b.jpg": B, "best/notes.txt": ""})
    (folder / "latest").symlink_to("2024")
    (folder / "b.jpg").symlink_to(".store/b.jpg")
    run("import", folder)
    for name in ("a.jpg", "a.jpg.xmp"):
        (folder / "best" / name).symlink_to(f"../2024/{name}")
    client.tags.create("2024/a.jpg", "sky")
    assert sync("--prune", written=True) == [("2024/a.jpg", "written")]
    assert sync("--prune", written=True) == [] and keywords(folder / "2024/a.jpg.xmp") == {"sky"}
    assert ids(client) == ["2024/a.jpg", "b.jpg", "latest/a.jpg"]


def test_a_subfolder_keeps_its_ids_and_touches_no_other_photo(client, folder, sync, run):
    rome = unicodedata.normalize("NFD", "Röm")
    run("import", save(folder, {"a.jpg": A, f"{rome}/{rome}.jpg": B, f"{rome}/gone.jpg": C}))
    client.photos.add("Röm/uploaded.jpg", C + b"1")
    client.tags.create("Röm/Röm.jpg", "sky")
    for name in ("a.jpg", f"{rome}/gone.jpg"):
        (folder / name).unlink()
    assert sync(top=folder / rome) == [("Röm/gone.jpg", "set aside")]
    assert keywords(folder / rome / f"{rome}.jpg.xmp") == {"sky"}
    client.tag_list.rename("sky", "SKY")
    client.photos.rename("Röm/Röm.jpg", "other")
    assert sync(top=folder / rome) == [("Röm/Röm.jpg", "moved", "other")]
    assert keywords(folder / rome / f"{rome}.jpg.xmp") == {"SKY"}


def test_a_raw_and_jpeg_pair_is_one_photo_with_keywords_from_both_sidecars(client, folder, sync):
    raw = dng(A, orientation=6, exif={Base.DateTimeOriginal: "2024:05:01 12:00:01"})
    save(folder, {"a.jpg": taken(A, 1), "a.dng": raw, "a.xmp": subjects("sea", "sky")})
    assert sync() == [("a.jpg", "added"), ("a.jpg", "tagged", "sea"), ("a.jpg", "tagged", "sky")]
    edit(folder / "a.xmp", add=["sand"], remove=["sky"])
    assert sync() == [("a.jpg", "rejected", "sky"), ("a.jpg", "tagged", "sand")]
    assert keywords(folder / "a.jpg.xmp") == keywords(folder / "a.xmp") == {"sea", "sand"}
    (folder / "a.jpg").unlink()
    assert sync("--prune") == [("a.dng", "moved", "a.jpg")]
    assert accepted(client, "a.dng") == {"sea", "sand"} and sync(written=True) == []


def test_a_date_that_is_corrected_beside_a_photo_comes_across(client, folder, sync):
    save(folder, {"a.jpg": taken(A, 1)})
    sync()
    date = '<exif:DateTimeOriginal xmlns:exif="http://ns.adobe.com/exif/1.0/">1985-07</exif:DateTimeOriginal>'
    takeout = '{"title": "a.jpg", "photoTakenTime": {"timestamp": "1000000000"}}'
    for name, text, year in [("a.jpg.supplemental-metadata.json", takeout, 2001), ("a.xmp", packet(date), 1985)]:
        save(folder, {name: text})
        assert sync() == [("a.jpg", "updated")]
        assert client.photos.get("a.jpg").capture_time.ToDatetime().year == year


def test_a_bad_file_fails_alone_and_an_unchanged_one_is_not_read(client, folder, sync, monkeypatch):
    save(folder, {"a.jpg": A, "cut.jpg": B[:900], os.fsdecode(b"\xff.jpg"): C, "b.jpg.part": B, "notes.txt": "x"})
    assert [each[1] for each in sync(check=False)] == ["added", "failed", "failed"]
    (folder / os.fsdecode(b"\xff.jpg")).unlink()
    save(folder, {"cut.jpg": B})
    assert sync() == [("cut.jpg", "added")]
    opened, real = [], type(folder).open
    monkeypatch.setattr(type(folder), "open", lambda path, *a, **k: opened.append(path) or real(path, *a, **k))
    assert sync(written=True) == []
    assert opened and not [path for path in opened if path.is_relative_to(folder)]
