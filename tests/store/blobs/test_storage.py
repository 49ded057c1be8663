import pickle
import re
import socket

import numpy as np
import pytest

from tagweave.domain.errors import FailedPrecondition, InvalidArgument, Unavailable
from tagweave.store.blobs import s3 as buckets
from tagweave.store.blobs.arrays import DamagedArrays, packed, unpacked
from tagweave.store.blobs.recent import RecentBlobs
from tagweave.store.blobs.storage import Blobs, MissingBlob
from tests.support.s3_server import BUCKET, SECRET_KEY
from tests.support.stack import until

ARRAYS = packed({"a": np.arange(3)})
CALLS = [Blobs.read, Blobs.read_arrays, Blobs.exists, Blobs.names, Blobs.delete_folder]


@pytest.fixture(params=["folder", "s3"])
def blobs(request, tmp_path):
    return Blobs(request.getfixturevalue("s3").new_location() if request.param == "s3" else tmp_path)


def test_what_is_written_is_read_listed_and_deleted(blobs):
    assert blobs.names("a") == [] and not blobs.exists("a/1")
    for key in ("a/2", "a/1", "a/b/3", "ab/4"):
        blobs.write(key, key.encode())
    assert blobs.names("a") == ["1", "2", "b"] and blobs.exists("a/1") and blobs.read("a/b/3") == b"a/b/3"
    blobs.delete("a/1")
    blobs.delete("a/1")
    assert blobs.names("a") == ["2", "b"]
    blobs.delete_folder("a")
    blobs.delete_folder("a")
    assert not blobs.exists("a/b/3") and blobs.read("ab/4") == b"ab/4"
    with pytest.raises(MissingBlob):
        blobs.read("a/2")


def test_no_key_leads_out_of_the_store(tmp_path):
    (tmp_path / "outside").write_bytes(b"1")
    for key in ("../outside", "a/../../outside", str(tmp_path / "outside"), ""):
        for call in (*CALLS, Blobs.delete):
            with pytest.raises(FailedPrecondition):
                call(Blobs(tmp_path / "blobs"), key)


def test_any_flipped_bit_of_stored_arrays_is_noticed():
    arrays = {"places": np.arange(6, dtype=np.float32).reshape(3, 2).T, "none": np.empty((0, 4), np.uint8)}
    data = packed(arrays)
    for bit in range(8 * len(data)):
        damaged = bytearray(data)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(DamagedArrays):
            unpacked(bytes(damaged))
    np.testing.assert_equal(unpacked(data), arrays)


@pytest.mark.parametrize("damaged", [ARRAYS[:-1], ARRAYS[:-16] + bytes(16)], ids=["cut short", "overwritten"])
def test_damaged_arrays_are_deleted(blobs, damaged):
    blobs.write("a", damaged)
    with pytest.raises(MissingBlob):
        blobs.read_arrays("a")
    assert not blobs.exists("a")
    blobs.write("a", ARRAYS)
    assert blobs.read_arrays("a")["a"].tolist() == [0, 1, 2]


def test_blobs_travel_as_their_location(blobs):
    blobs.write("a", b"1")
    sent = pickle.dumps(blobs)
    assert len(sent) < 400 and SECRET_KEY.encode() not in sent and pickle.loads(sent).read("a") == b"1"


def test_a_long_listing_is_followed_to_its_end(s3, monkeypatch):
    blobs, pages = Blobs(s3.new_location()), buckets.Bucket._pages
    monkeypatch.setattr(buckets.Bucket, "_pages", lambda self, **wanted: pages(self, MaxKeys=2, **wanted))
    for name in "12345":
        blobs.write(f"a/{name}", b"1")
    assert blobs.names("a") == list("12345")
    blobs.delete_folder("a")
    assert blobs.names("a") == []


def test_no_request_has_a_checksum_that_a_compatible_store_may_refuse(s3):
    bucket, sent = buckets.Bucket(s3.new_location()), {}

    def note(request, event_name, **_):
        sent[event_name.rpartition(".")[2]] = [h for h in request.headers if re.search("(?i)checksum|trailer|md5", h)]

    bucket._files.s3.meta.events.register("before-send.s3", note)
    bucket.write("a/1", b"1")
    assert bucket.read("a/1") == b"1"
    bucket.delete_folder("a")
    assert sent == {"PutObject": [], "GetObject": [], "ListObjectsV2": [], "DeleteObjects": ["Content-MD5"]}
    assert bucket.names("a") == []


def test_arrays_are_fetched_once_and_forgotten_with_their_folder(s3):
    blobs = Blobs(location := s3.new_location())
    blobs.write("photo/a", ARRAYS)
    blobs.read_arrays("photo/a")
    s3.client.delete_object(Bucket=BUCKET, Key=f"{location.rpartition('/')[2]}/photo/a")
    assert Blobs(location).read_arrays("photo/a") and not blobs.exists("photo/a")
    blobs.delete_folder("photo")
    with pytest.raises(MissingBlob):
        blobs.read_arrays("photo/a")


def test_recent_blobs_keep_to_their_size_and_leave_by_themselves():
    recent, fetched = RecentBlobs(8, 3600), []
    for key in "abacab":
        recent.read(key, lambda key: fetched.append(key) or b"1234")
    assert fetched == list("abcb")  # the one that was used longest ago made room
    recent.read("d", lambda key: recent.drop(key) or b"deleted")
    assert recent.read("d", lambda key: b"anew") == b"anew"
    brief = RecentBlobs(8, 0.05)
    brief.read("a", lambda key: b"1")
    until(lambda: not brief._held)


@pytest.mark.parametrize("fault", ["no bucket", "wrong secret"])
def test_a_store_that_refuses_is_unavailable_and_nothing_is_missing(s3, monkeypatch, caplog, fault):
    if fault == "wrong secret":
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    blobs = Blobs("s3://absent/blobs" if fault == "no bucket" else s3.new_location())
    for call in CALLS:
        with pytest.raises(Unavailable):
            call(blobs, "a")
    assert ("NoSuchBucket" if fault == "no bucket" else "SignatureDoesNotMatch") in caplog.text
    assert "not-the-secret" not in caplog.text


def test_a_store_that_is_down_is_unavailable(s3, monkeypatch):
    with socket.socket() as deaf:  # bound, and not listening
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        blobs = Blobs(s3.new_location())
        for call in (Blobs.read, Blobs.exists):
            with pytest.raises(Unavailable):
                call(blobs, "a")


def test_a_store_that_hangs_is_unavailable_until_it_answers(s3, monkeypatch):
    Blobs(location := s3.new_location()).write("a", b"1")
    monkeypatch.setattr(buckets, "READ_SECONDS", 1)
    impatient = buckets.Bucket(location)
    with s3.hung(), pytest.raises(Unavailable):
        impatient.read("a")
    assert Blobs(location).read("a") == b"1"


@pytest.mark.parametrize("location", ["gs://bucket/blobs", "bucket/blobs", "s3://", "s3://me:hunter2@bucket"])
def test_another_kind_of_location_is_refused(location):
    with pytest.raises(InvalidArgument, match="s3://BUCKET/PREFIX") as refusal:
        Blobs(location)
    assert "hunter2" not in str(refusal.value)
