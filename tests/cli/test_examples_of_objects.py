"""An example file through its life, on the real stack."""

from PIL import Image, ImageDraw, ImageFont

from tagweave.store.catalog import schema
from tests.support.scenes import HERE, THERE, scene


def test_a_white_logo_tags_its_copies_and_is_backed_up_verified_and_erased(
    stack, client, library, stored, lines, tmp_path
):
    logo, van, owner = Image.new("RGBA", (420, 160)), Image.new("RGB", (640, 400), (20, 30, 90)), {"owner": "a"}
    ImageDraw.Draw(logo).text((15, 15), "Badger&", font=ImageFont.load_default(96), fill="white", stroke_width=2)
    van.paste(logo, (70, 90), logo)
    logo.save(tmp_path / "logo.png"), van.save(tmp_path / "van.jpg")
    client.photos.add("van", tmp_path / "van.jpg", labels=owner)
    assert [each["photo"] for each in lines("find", tmp_path / "logo.png", "--file")] == ["van"]
    [added] = lines("objects", "add-example", tmp_path / "logo.png", "--file", "--tag", "Badger", "--label", "owner=a")
    assert [(each.photo_id, each.tag) for each in client.tags.list()] == [("van", "Badger")]

    assert client.backups.save(tmp_path / "backup", [library]).picture_count == 2
    client.libraries.delete(library, force=True)
    client.backups.restore(tmp_path / "backup")
    assert lines("objects", "examples", added["object"]) == [added]
    assert [fault for part in client.backups.verify([library]) for fault in part.faults] == []

    with stored.reading(library) as tx:
        folders = [stack.data / "blobs" / row.folder for row in tx.rows(tx.select(schema.contents))]
    assert [folder.exists() for folder in folders] == [True, True]
    client.operations.wait(client.erasure.erase(owner))
    assert (list(client.standing_objects.list()), [folder.exists() for folder in folders]) == ([], [False, False])


def test_renaming_where_a_propagation_began_prints_the_command_that_corrects_the_rest(client, run):
    for number, place in enumerate((HERE, THERE)):
        client.photos.add(str(number), scene(number, (1, place)))
    client.operations.wait(client.objects.propagate("0", "bagde", HERE))
    offer = run("rename", next(client.tags.list("0")).tagging_id, "--tag", "badge").stderr
    assert [each.tag for each in client.tags.list("1")] == ["bagde"]
    run(*offer.split("`")[1].split()[1:])
    assert [each.tag for each in client.tags.list("1")] == ["badge"]
