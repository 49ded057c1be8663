"""`import` and `export` on a folder whose photos are edited, moved and renamed."""

import io
import shutil
import unicodedata

import pytest
from PIL import Image, ImageEnhance

from tagweave.client import Unavailable
from tagweave.domain.vision.box import Box
from tagweave.interchange.folder_upload import FolderUpload
from tagweave.interchange.metadata.reading import read_keywords
from tagweave.store.catalog import schema
from tagweave.store.catalog.database import Catalog
from tagweave.v1.tags_pb2 import TAG_STATE_ACCEPTED
from tests.support.edited import EDITS, edited
from tests.support.folders import described, save
from tests.support.packets import packet, regions
from tests.support.scenes import HERE, THERE, encoded, outline, scene, taken

A, B, C = (scene(number, (number, HERE), (number + 10, THERE)) for number in (1, 2, 3))


def tagged(client):
    """The accepted tags of each photo."""
    found = {photo.photo_id: set() for photo in client.photos.list()}
    for each in client.tags.list(states=[TAG_STATE_ACCEPTED]):
        found[each.photo_id].add(each.tag)
    return found


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "photos"


@pytest.fixture
def start(run, client, folder):
    """Imports files, and tags each with the stem of its name."""

    def start(files, *options):
        run("import", save(folder, files), *options)
        for name in files:
            client.tags.create(name, name.rpartition("/")[2].partition(".")[0])

    return start


def test_an_edited_picture_keeps_everything_through_a_plain_import(run, client, folder, start):
    start({f"trip/{name}.jpg": A for name in EDITS}, "--label", "owner=me")
    boxed = {name: client.tags.create(f"trip/{name}.jpg", "film", THERE) for name in EDITS}
    client.albums.create("best")
    client.albums.update_photos("best", add=[each.photo_id for each in boxed.values()])
    before = tagged(client), described(client)
    run("export", folder)
    said = run("import", save(folder, {f"trip/{name}.jpg": edited(A, name) for name in EDITS})).stderr
    run("export", folder)
    run("import", folder)
    assert f"{len(EDITS)} edited" in said
    assert (tagged(client), described(client)) == before
    assert len(list(client.tags.list())) == 2 * len(EDITS)
    for name, tagging in boxed.items():
        assert outline(client.tags.get(tagging.tagging_id).box) == pytest.approx(EDITS[name][1](THERE), abs=1.5)
        sidecar = (folder / f"trip/{name}.jpg.xmp").read_text()
        assert f">{name}<" in sidecar and "RegionBoundary" in sidecar


def test_a_tag_whose_box_is_cropped_away_stays_on_the_photo_and_returns_to_it_later(run, client, folder, start):
    start({"a.jpg": A})
    client.tags.create("a.jpg", "film", THERE)
    run("import", save(folder, {"a.jpg": edited(A, lambda picture: picture.crop((0, 0, 160, 200)))}))
    assert [(each.tag, each.HasField("box")) for each in client.tags.list()] == [("a", False), ("film", False)]
    run("import", save(folder, {"a.jpg": A}))
    [boxed] = [each for each in client.tags.list() if each.HasField("box")]
    assert (boxed.tag, outline(boxed.box)) == ("film", pytest.approx(THERE, abs=1.5))


@pytest.mark.parametrize("edit", ["smaller", "cropped"])
def test_regions_that_a_person_changed_do_not_come_back_after_an_edit(run, client, folder, edit):
    faces = [(name, x, 0.5, 0.1, 0.2) for name, x in (("kept", 0.2), ("deleted", 0.4), ("redrawn", 0.6))]
    run("import", save(folder, {"a.jpg": A, "a.jpg.xmp": packet(regions((320, 240), *faces))}))
    named = {each.tag: each for each in client.tags.list()}
    client.tags.delete(named["deleted"].tagging_id)
    client.tags.redraw_box(named["redrawn"].box_id, HERE)
    for _ in range(2):
        run("import", save(folder, {"a.jpg": edited(A, edit)}))
        assert {each.tagging_id for each in client.tags.list()} == {named[n].tagging_id for n in ("kept", "redrawn")}


def test_an_unrelated_picture_keeps_labels_and_albums_and_its_sidecar_loses_only_what_a_person_removed(
    run, lines, client, folder, start
):
    start({"trip/a.jpg": A}, "--label", "owner=me")
    client.tags.create("trip/a.jpg", "film", THERE)
    client.photos.update("trip/a.jpg", album_ids=["best", "trip"])
    run("export", folder)
    sidecar = folder / "trip/a.jpg.xmp"
    exported = sidecar.read_text()
    assert "another picture is stored" in run("import", save(folder, {"trip/a.jpg": B}), check=False).stderr
    assert tagged(client) == {"trip/a.jpg": {"a", "film"}}
    assert "2 tags dropped" in run("import", folder, "--replace").stderr
    run("export", folder)
    assert sidecar.read_text() == exported
    assert described(client) == {"trip/a.jpg": (["best", "trip"], {"owner": "me"})}

    (folder / "trip").rename(folder / "tour")  # the old picture's tags do not come in under another id either
    run("import", folder)
    assert tagged(client) == {"tour/a.jpg": set()}
    client.tags.delete(client.tags.create("tour/a.jpg", "a").tagging_id)
    run("export", folder)
    sidecar = (folder / "tour/a.jpg.xmp").read_text()
    assert ">a<" not in sidecar and ">film<" in sidecar


def a_second_later(jpeg):
    picture = Image.open(io.BytesIO(jpeg))
    exif = picture.getexif()
    exif.get_ifd(0x8769)[0x9003] = "2024:05:01 12:00:01"
    return encoded(ImageEnhance.Brightness(picture).enhance(1.1), "JPEG", exif=exif)


def test_the_next_frame_of_a_burst_is_no_move_and_a_corrected_clock_is_an_edit(run, client, folder, start):
    start({"a.jpg": taken(A, 1), "b.jpg": taken(B, 1)})
    (folder / "a.jpg").unlink()
    run("import", save(folder, {"next.jpg": a_second_later(taken(A, 1)), "b.jpg": a_second_later(taken(B, 1))}))
    assert tagged(client) == {"a.jpg": {"a"}, "b.jpg": {"b"}, "next.jpg": set()}


def test_many_files_may_be_renamed_and_saved_again_at_once(run, client, folder, start):
    files = {f"{n}.jpg": scene(n, (n, HERE)) for n in range(1, 10)}
    start(files)
    shutil.rmtree(folder)
    run("import", save(folder, {f"new{name}": edited(jpeg, "saved again") for name, jpeg in files.items()}))
    assert tagged(client) == {f"new{n}.jpg": {str(n)} for n in range(1, 10)}


def test_tags_follow_the_swapped_files_of_a_table(run, client, folder):
    table = save(folder, {"a.jpg": A, "b.jpg": B, "t.csv": b"file,tags\na.jpg,\nb.jpg,\n"}) / "t.csv"
    run("import", table)
    client.tags.create("a.jpg", "first")
    save(folder, {"a.jpg": B, "b.jpg": edited(A, "brighter")})
    run("import", table, "--replace")
    assert tagged(client) == {"a.jpg": set(), "b.jpg": {"first"}}


def test_a_table_import_that_was_cut_short_in_a_swap_is_finished_by_the_next(run, client, folder, monkeypatch):
    table = save(folder, {"a.jpg": A, "b.jpg": B, "t.csv": b"file,tags\na.jpg,\nb.jpg,\n"}) / "t.csv"
    run("import", table)
    for name in "ab":
        client.tags.create(f"{name}.jpg", name)
    save(folder, {"a.jpg": B, "b.jpg": A})
    step_aside = FolderUpload._step_aside

    def cut_short(upload, photo_id):
        step_aside(upload, photo_id)
        raise Unavailable("cut off")

    with monkeypatch.context() as patch:
        patch.setattr(FolderUpload, "_step_aside", cut_short)
        assert run("import", table, "--replace", check=False).returncode == 1
    run("import", table, "--replace")
    assert tagged(client) == {"a.jpg": {"b"}, "b.jpg": {"a"}}


def test_files_move_under_a_label_that_names_no_owner(run, client, folder, start):
    start({"a.jpg": A, "b.jpg": B, "old/c.jpg": C}, "--label", "batch=1")
    (folder / "old").rename(folder / "new")
    run("import", save(folder, {"a.jpg": B, "b.jpg": A}), "--replace", "--label", "batch=2")
    assert tagged(client) == {"a.jpg": {"b"}, "b.jpg": {"a"}, "new/c.jpg": {"c"}}


def test_a_subfolder_of_a_folder_that_has_moved_keeps_its_ids(run, client, folder, tmp_path, start):
    start({"s/a.jpg": A, "b.jpg": B})
    run("import", folder.rename(tmp_path / "moved") / "s")
    assert tagged(client) == {"s/a.jpg": {"a"}, "b.jpg": {"b"}}


def test_a_box_stays_in_a_sidecar_whose_other_regions_are_from_before_a_crop(run, client, folder):
    run("import", save(folder, {"a.jpg": A, "a.jpg.xmp": packet(regions((320, 240), ("Gran", 0.2, 0.5, 0.1, 0.2)))}))
    client.tags.create("a.jpg", "film", HERE)
    run("export", folder)
    before = (folder / "a.jpg.xmp").read_text().count("film")
    run("import", save(folder, {"a.jpg": edited(A, lambda picture: picture.crop((0, 0, 220, 240)))}))
    run("export", folder)
    assert (folder / "a.jpg.xmp").read_text().count("film") == before
    client.tags.create("a.jpg", "later", HERE)
    run("export", folder)
    read = read_keywords(folder / "a.jpg", [folder / "a.jpg.xmp"], client.photos.get("a.jpg"))
    assert {each.tag for each in read.keywords} == {"Gran", "film", "later"}


@pytest.mark.parametrize("options", [(), ("--replace",)])
@pytest.mark.parametrize("old", [A, edited(A, "brighter")], ids=["as it was", "edited"])
def test_a_displaced_picture_takes_its_tags_to_where_it_turns_up(run, client, folder, start, options, old):
    start({"a.jpg": A}, "--label", "owner=me")
    client.photos.update("a.jpg", album_ids=["best"])
    run("export", folder)
    said = run("import", save(folder, {"a.jpg": B, "old/z.jpg": old}), *options).stderr
    assert tagged(client) == {"a.jpg": set(), "old/z.jpg": {"a"}} and "dropped" not in said
    assert described(client) == {"a.jpg": (["best"], {"owner": "me"}), "old/z.jpg": (["best", "old"], {"owner": "me"})}


def test_an_edit_keeps_the_tags_although_its_original_is_saved_beside_it(run, client, folder, start):
    start({"a.jpg": A})
    run("import", save(folder, {"a.jpg": edited(A, "brighter"), "original.jpg": A}))
    assert tagged(client) == {"a.jpg": {"a"}, "original.jpg": set()}


def test_tags_follow_files_that_swap_names_or_are_numbered_anew(run, client, folder, start):
    start({"1.jpg": A, "2.jpg": B, "3.jpg": C})
    run("export", folder)  # and the sidecars stay behind
    run("import", save(folder, {"1.jpg": B, "2.jpg": C, "3.jpg": A}))
    assert tagged(client) == {"1.jpg": {"2"}, "2.jpg": {"3"}, "3.jpg": {"1"}}
    (folder / "1.jpg").unlink()
    run("import", save(folder, {"2.jpg": B, "3.jpg": C, "4.jpg": A}))
    assert tagged(client) == {"2.jpg": {"2"}, "3.jpg": {"3"}, "4.jpg": {"1"}}

    (folder / "2.jpg").unlink()  # and now the last is written over
    assert run("import", save(folder, {"3.jpg": B, "4.jpg": C}), check=False).returncode == 1
    assert tagged(client) == {"2.jpg": {"2"}, "3.jpg": {"3"}, "4.jpg": {"1"}}
    assert "1 tag dropped" in run("import", folder, "--replace").stderr
    assert tagged(client) == {"3.jpg": {"2"}, "4.jpg": {"3"}}


def test_replacing_drops_no_picture_that_turns_up_edited_under_another_used_id(run, client, folder, start):
    start({"1.jpg": A, "2.jpg": B, "3.jpg": C})
    client.photos.update("1.jpg", labels={"owner": "me"}, album_ids=["best"])
    files = {"1.jpg": scene(4, (4, HERE)), "2.jpg": edited(A, "turned"), "3.jpg": edited(B, "brighter")}
    assert "1 tag dropped" in run("import", save(folder, files), "--replace").stderr
    assert tagged(client) == {"1.jpg": set(), "2.jpg": {"1"}, "3.jpg": {"2"}}
    assert described(client)["1.jpg"] == described(client)["2.jpg"] == (["best"], {"owner": "me"})


def test_a_renamed_subfolder_keeps_its_photos_album_and_group(run, lines, client, folder, start):
    start({"old/a.jpg": A, "old/twin.jpg": A, "old/b.jpg": B, "c.jpg": C})
    client.albums.update_photos("old", add=["c.jpg"])
    run("groups", "add-album", "old")
    wrong = client.tags.create("old/a.jpg", "wrong", HERE)
    run("export", folder)
    client.tags.review(reject=[wrong.tagging_id])
    new = (folder / "old").rename(folder / unicodedata.normalize("NFD", "été"))
    save(new, {"b.jpg": edited(B, "turned")})
    moved = {unicodedata.normalize("NFC", each["photo"]): each.get("moved_from") for each in lines("import", folder)}
    assert moved == {"c.jpg": None, **{f"été/{name}.jpg": f"old/{name}.jpg" for name in ("a", "b", "twin")}}
    assert tagged(client) == {"c.jpg": {"c"}, "été/a.jpg": {"a"}, "été/b.jpg": {"b"}, "été/twin.jpg": {"twin"}}
    assert [(each.album_id, each.photo_count) for each in client.albums.list()] == [("été", 4)]
    assert [each.album_id for each in client.groups.list()] == ["été"]
    run("export", folder)
    assert "wrong" not in (new / "a.jpg.xmp").read_text()


def test_a_subfolder_by_itself_and_then_the_whole_are_the_same_photos(run, client, folder):
    run("import", save(folder, {"2024/rome/a.jpg": A, "2023/b.jpg": B}) / "2024")
    client.tags.create("rome/a.jpg", "a")
    run("import", folder)
    assert described(client) == {"2023/b.jpg": (["2023"], {}), "2024/rome/a.jpg": (["2024/rome"], {})}
    client.tags.create("2023/b.jpg", "b")

    (folder / "2023/b.jpg").rename(folder / "2024/b.jpg")
    assert "start with 2024/" in run("import", save(folder, {"2024/c.jpg": C}) / "2024").stderr
    assert tagged(client) == {"2024/b.jpg": {"b"}, "2024/c.jpg": set(), "2024/rome/a.jpg": {"a"}}
    assert described(client)["2024/b.jpg"] == (["2024"], {})
    run("export", folder / "2024")
    sidecars = {path.relative_to(folder).as_posix() for path in folder.rglob("*.xmp")}
    assert sidecars == {"2024/b.jpg.xmp", "2024/rome/a.jpg.xmp"}


def test_a_copy_is_no_move_nor_is_a_file_of_another_folder_or_owner(run, client, folder, tmp_path, start):
    start({"a.jpg": A, "b.jpg": B, "c.jpg": C}, "--label", "owner=me")
    client.photos.add("chosen-by-a-program.jpg", program := scene(4))
    run("import", save(folder, {"copies/a.jpg": A, "copies/d.jpg": program}) / "copies")
    (folder / "b.jpg").unlink()
    run("import", save(tmp_path / "card", {"card-b.jpg": B, "c.jpg": C}))
    assert run("import", save(tmp_path / "card", {"c.jpg": edited(C, "cropped")}), check=False).returncode == 1
    (folder / "c.jpg").rename(folder / "copies/c.jpg")
    run("import", folder / "copies", "--label", "owner=you")
    assert {name: tags for name, tags in tagged(client).items() if tags} == {f"{n}.jpg": {n} for n in "abc"}
    assert len(tagged(client)) == 8


def test_the_whole_folder_may_move_too(run, client, folder, tmp_path, start):
    start({"a.jpg": A, "old/b.jpg": B})
    moved = shutil.move(folder, tmp_path / "elsewhere")
    (moved / "old").rename(moved / "new")
    run("import", moved)
    (moved / "a.jpg").rename(moved / "z.jpg")
    run("import", moved)
    assert tagged(client) == {"z.jpg": {"a"}, "new/b.jpg": {"b"}}


def test_photos_of_unknown_source_move_with_their_neighbours(run, client, stack, library, folder, tmp_path, start):
    start({"old/a.jpg": A, "kept/b.jpg": B})
    run("import", save(tmp_path / "card", {"dcim/c.jpg": C, "dcim/d.jpg": scene(4)}))
    catalog = Catalog(stack.data / "catalog.sqlite")
    with catalog.writing(library) as tx:
        tx.update(schema.photos, {"source_folder": "unknown"})  # as the upgrade from 0.1.0 leaves them
    catalog.close()
    run("import", folder / "kept")
    (folder / "old").rename(folder / "new")
    run("import", save(folder, {"copy-of-c.jpg": C}))
    others = {name: set() for name in ("copy-of-c.jpg", "dcim/c.jpg", "dcim/d.jpg")}
    assert tagged(client) == {"new/a.jpg": {"a"}, "kept/b.jpg": {"b"}, **others}


def test_the_commands_rename_a_photo_and_an_album(run, client, start):
    start({"old/a.jpg": A, "b.jpg": B})
    client.tags.create("old/a.jpg", "film", Box(1, 2, 30, 40))
    run("photos", "rename", "old/a.jpg", "z")
    run("albums", "rename", "old", "new")
    assert "already" in run("photos", "rename", "z", "b.jpg", check=False).stderr
    assert (tagged(client)["z"], described(client)["z"]) == ({"a", "film"}, (["new"], {}))
