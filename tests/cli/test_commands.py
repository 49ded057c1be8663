import numpy as np
import pytest
from PIL import Image

from tests.support.scenes import HERE, THERE, scene, view
from tests.support.stack import Stack


def save(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def test_import_reports_each_failure_and_resumes(run, lines, tmp_path):
    save(tmp_path, {"a.jpg": scene(1), "été/[b].jpg": scene(2), "bad.jpg": b"text", "notes.txt": b"text"})
    first = run("import", tmp_path, check=False)
    assert first.returncode == 1
    assert "bad.jpg: image: the file is not a readable image" in first.stderr
    assert "3 photos: 2 added, 1 failed." in first.stderr
    save(tmp_path, {"bad.jpg": scene(3), "a.jpg": scene(4)})
    second = run("import", tmp_path, check=False).stderr
    assert "--replace" in second
    assert "1 added, 1 failed, 1 unchanged" in second
    assert "1 replaced, 2 updated" in run("import", tmp_path, "--replace", "--label", "owner=a=b").stderr
    [photo] = lines("photos", "list", "--album", "été", "--label", "owner=a=b")
    assert (photo["photo"], photo["albums"]) == ("été/[b].jpg", ["été"])


def test_the_object_job(run, lines, tmp_path):
    folder = save(tmp_path / "photos", {f"{n}.jpg": scene(n, (1, THERE if n else HERE)) for n in range(4)})
    run("import", folder)
    seed = ("0.jpg", "--box", HERE)
    found = lines("find", *seed, "--sheet", tmp_path / "sheet.png")
    assert sorted(match["photo"] for match in found) == ["1.jpg", "2.jpg", "3.jpg"]
    assert found[0].keys() == {"photo", "box", "score", "certain"}
    assert found[0]["box"] == pytest.approx(THERE, abs=4)
    assert (np.asarray(Image.open(tmp_path / "sheet.png")) == (0x12, 0xD3, 0x4B)).all(axis=2).sum() > 3 * 400

    run("tag", *seed, "--tag", "[red]badge")
    assert len(lines("tags")) == 1
    assert lines("recommend", "--file", folder / "1.jpg", "--box", THERE)[0]["tag"] == "[red]badge"
    kept, rejected, undone = lines("propagate", *seed, "--tag", "[red]badge")
    run("accept", kept["id"])
    run("reject", rejected["id"])
    assert "Nothing to review" in run("review").stderr
    run("tag", "0.jpg", "--tag", "no box")
    assert "shows 3 of 3 boxes" in run("tags", "--sheet", tmp_path / "accepted.png").stderr
    assert (np.asarray(Image.open(tmp_path / "accepted.png")) == (0x12, 0xD3, 0x4B)).all(axis=2).sum() > 3 * 400
    assert "shows 1 of 1 box" in run("tags", "--state", "rejected", "--sheet", tmp_path / "rejected.png").stderr
    run("untag", lines("tags", "--tag", "no box")[0]["id"])
    assert "Withdrew 1 tag, and left 2" in run("undo", undone["operation"]).stderr
    assert {(each["photo"], each["source"], each["state"]) for each in lines("tags")} == {
        ("0.jpg", "person", "accepted"),
        (kept["photo"], "propagated", "accepted"),
    }
    assert "[red]badge" in run("tags", "--state", "rejected").stdout
    assert [each["kind"] for each in lines("operations", "list")] == ["undo", "propagation"]

    [renamed] = lines("rename", kept["id"], "--tag", "sticker")
    assert lines("boxes", "redraw", renamed["box_id"], "--box", "1,2,30,40")[0]["box"] == [1, 2, 30, 40]
    run("untag", renamed["id"])
    assert lines("tags", kept["photo"]) == []


def test_standing_objects_and_trust(run, lines, client, library, tmp_path):
    client.photos.add("seed", scene(1, (1, HERE), (2, THERE)))
    client.tags.create("seed", "badge", HERE)
    client.tags.create("seed", "crest", THERE)
    assert run("propagate", "seed", "--tag", "badge", check=False).returncode == 2
    assert run("propagate", "seed", "--all").stderr.count("Later photos are tagged too") == 2
    ids = {each["tag"]: each["id"] for each in lines("objects", "list")}
    run("objects", "pause", ids["crest"])
    run("import", save(tmp_path, {"new.jpg": scene(2, (2, HERE), (1, THERE))}))
    badge = max(client.tags.list("new.jpg"), key=lambda each: each.score)
    assert lines("libraries", "set", library, "--suggest-only")[0]["suggest_only"]
    run("objects", "resume", ids["crest"])
    assert [(each["tag"], each["state"]) for each in lines("tags", "new.jpg") if each["score"] > 0.9] == [
        ("badge", "accepted"),
        ("crest", "suggested"),
    ]
    assert lines("objects", "retire", ids["crest"])[0]["state"] == "retired"
    run("accept", badge.tagging_id, TAGWEAVE_USER="reviewer")
    assert lines("trust") == [{"user": "tester", "trust": 0.8, "trusted": True, "accepted": 1, "rejected": 0}]


def test_the_album_job(run, lines, tmp_path):
    kinds = {"pets": ("chelsea.png", "cat"), "space": ("rocket.jpg", "rocket")}
    save(tmp_path, {f"{group}/{n}.jpg": view(name, n) for group, (name, _) in kinds.items() for n in range(5)})
    rows = [f"{group}/{n}.jpg,{group},{tag}" for group, (_, tag) in kinds.items() for n in range(4)]
    (tmp_path / "train.csv").write_text("\n".join(["photo,group,tags", *rows, "pets/0.jpg,pets,whiskers"]))
    (tmp_path / "albums.csv").write_text("photo,album\n./pets/4.jpg,one\nspace/4.jpg,two\n")
    assert "8 added" in run("groups", "add", tmp_path / "train.csv").stderr
    assert "8 unchanged" in run("groups", "add", tmp_path / "train.csv").stderr
    assert "3 tags from 8 photos in 2 groups" in run("train", "--model", "embedding").stderr
    tagged = lines("annotate", tmp_path / "albums.csv", "--top", 1)
    assert [(each["photo"], each["group"], each["tags"][0]["tag"]) for each in tagged] == [
        ("./pets/4.jpg", "pets", "cat"),
        ("space/4.jpg", "space", "rocket"),
    ]
    assert {(each["album"], each["group"]) for each in lines("annotate", tmp_path)} == {
        ("pets", "pets"),
        ("space", "space"),
    }


def test_an_album_is_tagged_from_words_alone_with_no_network(word_stack, tmp_path):
    folder = save(tmp_path / "photos", {"a.jpg": view("motorcycle_left.png", 1), "b.jpg": view("chelsea.png", 1)})
    (tmp_path / "words.txt").write_text("Tabby Cat\nmotorbike\nsubmarine\n")
    fetched = word_stack.run("models", "fetch", HF_HUB_OFFLINE="1")  # and every test's server runs with this set
    assert fetched.stderr.count("is ready") == 3
    with word_stack.client() as owner:
        library = owner.libraries.create("untrained", auto_predict=False).library_id
    built_in = word_stack.json("annotate", folder, library=library)
    own = word_stack.json("annotate", folder, "--vocabulary", tmp_path / "words.txt", "--top", 1, library=library)
    assert built_in[0]["group"] is None
    assert "motorcycle" in [each["tag"] for each in built_in[0]["tags"]]
    assert [each["tags"][0]["tag"] for each in own] == ["motorbike", "Tabby Cat"]


@pytest.mark.parametrize(
    ("words", "settings", "message"),
    [
        (["find", "a", "--box", "1,2,3"], {}, "--box: '1,2,3' is not four numbers"),
        (["find", "a", "--box", "1,2,3,4"], {}, "there is no photo 'a'"),
        (["find", "--file", "gone.jpg", "--box", "1,2,3,4"], {}, "gone.jpg: No such file"),
        (["tags", "--label", "owner"], {}, "not KEY=VALUE"),
        (["tags"], {"TAGWEAVE_KEY": "wrong"}, "the key is not this server's"),
        (["tags"], {"TAGWEAVE_MESH": "maybe"}, "TAGWEAVE_MESH: "),
        (["models", "fetch"], {"TAGWEAVE_ENCODER": "other"}, "TAGWEAVE_ENCODER: "),
    ],
)
def test_a_mistake_gets_one_line(stack, library, words, settings, message):
    done = stack.run(*words, library=library, check=False, **settings)  # a process, so all that it writes is seen
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr


def test_a_server_is_reached_by_address_and_key(stack, tmp_path):
    elsewhere = Stack(tmp_path, address=stack.address)
    assert "TAGWEAVE_KEY" in elsewhere.call("status", check=False).stderr
    assert all(each["serving"] for each in elsewhere.json("status", TAGWEAVE_KEY=stack.key))
    assert "tagweave up" in Stack(tmp_path).call("status", "--wait", "--timeout", 0.5, check=False).stderr
