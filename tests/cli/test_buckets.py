"""`import s3://` against a real S3 server."""

import hashlib
import random
import re

import pytest

from tagweave.interchange.s3 import bucket as buckets
from tagweave.interchange.s3.paths import Buckets, known_checksum
from tests.support.folders import described
from tests.support.packets import packet, subjects
from tests.support.raw_files import dng
from tests.support.s3_server import BUCKET, SECRET_KEY
from tests.support.scenes import HERE, THERE, scene

A, B, C = scene(1, (1, HERE)), scene(2, (1, THERE)), scene(1)
DATE = '<exif:DateTimeOriginal xmlns:exif="http://ns.adobe.com/exif/1.0/">1985-07</exif:DateTimeOriginal>'


@pytest.fixture
def url(s3):
    return s3.new_location()


@pytest.fixture
def put(s3, url):
    """None deletes."""

    def put(files):
        for name, data in files.items():
            where = {"Bucket": BUCKET, "Key": f"{url.rpartition('/')[2]}/{name}"}
            s3.client.delete_object(**where) if data is None else s3.client.put_object(**where, Body=data)

    return put


@pytest.fixture
def fetched(monkeypatch):
    """The number of bytes of each request for a part of an object."""
    sizes, read = [], buckets.Bucket.read

    def counting(bucket, stored, start, end):
        sizes.append(end - start)
        return read(bucket, stored, start, end)

    monkeypatch.setattr(buckets.Bucket, "read", counting)
    monkeypatch.setattr(buckets, "_FIRST_BYTES", 1024)
    return sizes


def test_a_bucket_is_imported_as_a_folder_is(s3, url, put, fetched, run, lines, client):
    def imported(source=url):
        return {each["photo"]: each["outcome"] for each in lines("import", source, **s3.environment)}

    put({"été 1/a+b %.jpg": A, "été 1/a+b %.xmp": subjects("sea"), "b.jpg": B, "b.jpg.xmp": packet(DATE)})
    put({"b.dng": dng(B), "empty/": b"", "été 1/.hidden.jpg": C, "notes.txt": b"text"})
    assert imported() == {"b.jpg": "added", "été 1/a+b %.jpg": "added"}
    assert described(client) == {"b.jpg": ([], {}), "été 1/a+b %.jpg": (["été 1"], {})}
    assert [each["capture_date"] for each in lines("photos", "list")] == ["1985-07", None]
    assert list(client.photos.source_folders()) == [url]

    fetched.clear()
    assert imported(f"{url}/été 1/") == {"été 1/a+b %.jpg": "unchanged"}
    assert 0 < sum(fetched) < len(A)

    put({"été 1/a+b %.jpg": None, "été 1/a+b %.xmp": None, "moved/a.jpg": A, "broken.jpg": b"text"})
    done = run("import", url, check=False, **s3.environment)
    assert "1 failed, 1 moved, 1 unchanged" in done.stderr
    assert [(each.photo_id, each.tag) for each in client.tags.list()] == [("moved/a.jpg", "sea")]
    put({"broken.jpg": C})
    assert imported(re.search("listed in (.*csv)", done.stderr)[1]) == {"broken.jpg": "added"}


@pytest.mark.parametrize(
    ("source", "secret", "cause"),
    [
        ("s3://absent/photos", SECRET_KEY, "s3://absent/photos: cannot be listed: NoSuchBucket"),
        (f"s3://{BUCKET}/ready", "hunter2", "SignatureDoesNotMatch"),
        (f"s3://{BUCKET}/rea", SECRET_KEY, "has nothing below it"),
        (f"s3://me:hunter2@{BUCKET}", SECRET_KEY, "credentials go in AWS_* variables"),
    ],
)
def test_a_bucket_that_cannot_be_read_is_explained(s3, run, source, secret, cause):
    done = run("import", source, check=False, **s3.environment | {"AWS_SECRET_ACCESS_KEY": secret})
    assert done.returncode == 1 and cause in done.stderr and "hunter2" not in done.stderr


def test_an_object_reads_as_a_file_and_its_checksum_is_kept_until_it_changes(url, put, fetched, tmp_path):
    def path():
        return Buckets(tmp_path / "notes", print).path(url) / "a"

    put({"a": (data := random.Random(0).randbytes(100_000))})
    with (old := path()).open("rb") as file:
        assert (file.seek(-10, 2), file.read(), file.seek(5), file.read(3)) == (99_990, data[-10:], 5, data[5:8])
    assert (sum(fetched), known_checksum(old)) == (10 + 1024, "")
    assert old.read_bytes() == data
    assert known_checksum(path()) == hashlib.sha256(data).hexdigest()
    put({"a": data[::-1]})
    assert known_checksum(path()) == ""
    with pytest.raises(OSError, match="has changed since"):
        old.read_bytes()


def test_a_key_that_no_path_can_reach_is_reported(s3, tmp_path, monkeypatch):
    """This server cannot hold such keys, and AWS can."""
    listed = {"a.jpg": 1, "": 0, "marked": 0, ".": 1}
    page = {
        "Contents": [{"Key": f"in/{name}", "Size": size} for name, size in listed.items()],
        "CommonPrefixes": [{"Prefix": f"in/{name}/"} for name in ("", "..", "a.jpg", "marked")],
    }
    said = []
    folder = Buckets(tmp_path, said.append).path(f"s3://{BUCKET}/in")
    monkeypatch.setattr(folder.bucket._client, "list_objects_v2", lambda **_: page)
    assert [(each.name, each.is_dir()) for each in folder.iterdir()] == [("a.jpg", False), ("marked", True)]
    assert [each.split()[0].removeprefix(f"{folder}/") for each in said] == [".", "../", "/", "a.jpg/"]
