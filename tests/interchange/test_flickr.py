import itertools
import traceback
from unittest.mock import MagicMock

import pytest

from tagweave.domain.errors import InvalidArgument
from tagweave.interchange.flickr.api import Flickr, FlickrGroup
from tagweave.interchange.flickr.licences import OPEN_KINDS, licence_from
from tagweave.interchange.flickr.pools import PoolCopier, PoolOptions
from tagweave.interchange.flickr.transport import Clock, FlickrError, Refused, Transport
from tests.support.flickr_server import KEY, FlickrServer, failure

ROME, POOL, SEARCH = FlickrGroup("1@N01", "Rome"), "flickr.groups.pools.getPhotos", "flickr.groups.search"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with FlickrServer() as running:
        yield running


@pytest.fixture
def sleeps():
    return []


@pytest.fixture
def remarks():
    return []


@pytest.fixture
def flickr(server, sleeps, remarks):
    return Flickr(Transport(server.endpoint, KEY, 3600, remarks.append, Clock(lambda: sum(sleeps), sleeps.append)))


def owners(pages):
    return [int(photo.owner.split("@")[0]) for page in pages for photo in page]


def test_a_search_is_paged_at_one_call_a_second(server, flickr, sleeps):
    for number in range(7):
        server.add_group(f"{number}@N01", f"Rome &amp;\n{number}", [])
    assert [group.name for group in flickr.search_groups("rome")] == [f"Rome & {number}" for number in range(7)]
    assert list(flickr.search_groups("paris")) == []
    assert sleeps == [1, 1, 1]
    assert not any(KEY in path for path in server.paths)


def test_a_pool_is_read_past_empty_pages_and_repeats_but_not_for_ever(server, flickr):
    one, two, three, last = map(server.photo, (1, 2, 3, 4))
    server.add_group(ROME.nsid, "Rome", [one, two, *[None] * 4, two, three, *[None] * 10, *[last] * 3000])
    assert owners(flickr.pool(ROME)) == [1, 2, 3]
    assert [call["page"] for call in server.calls if call["method"] == POOL] == list("123456")


def test_rate_limits_and_outages_are_waited_out(server, flickr, sleeps, remarks):
    server.add_group(ROME.nsid, "Rome", [])
    server.faults[SEARCH] = [
        (429, b"<h1>Too Many Requests</h1>", {"Retry-After": 45}),
        failure(105, "Service currently unavailable"),
        (200, b"<html><p>bad panda", {}),
        failure(201, "Sorry, the Flickr API service is not currently available."),
        (502, b"", {}),
    ]
    assert list(flickr.search_groups("rome")) == [ROME]
    assert sleeps == [45, 8, 30, 120, 600]
    assert "HTTP 429. Trying again in 45 s." in remarks[0]
    server.faults["/1.jpg"] = [(429, b"", {}), (200, b"cut", {"Content-Length": 99})]
    assert flickr.download(f"{server.url}/1.jpg").startswith(b"\xff\xd8")


def test_downloads_are_paced_as_calls_are(server, flickr, sleeps):
    for number in range(3):
        flickr.download(f"{server.url}/{number}.jpg")
    assert sleeps == [1, 1]


def test_no_error_or_remark_holds_the_key(server, flickr, remarks):
    server.faults[SEARCH] = [failure(105, f"No service for {KEY}")] * 6 + [failure(116, f"Bad URL from {KEY}")]
    shown = []
    for cause in ("run the command again to resume", "error 116"):
        with pytest.raises(FlickrError, match=cause) as caught:
            list(flickr.search_groups("rome"))
        shown += traceback.format_exception(caught.value)
    assert len(remarks) == 5
    assert KEY not in "".join(shown + remarks)
    wrong = KEY[::-1]
    with pytest.raises(InvalidArgument, match="TAGWEAVE_FLICKR_KEY: Flickr refuses it") as caught:
        Flickr(Transport(server.endpoint, wrong, 3600, remarks.append)).group("1@N01")
    assert wrong not in str(caught.value)


def test_photos_come_from_flickrs_hosts_alone(server, flickr, tmp_path):
    (tmp_path / "1.jpg").write_bytes(b"private")
    with FlickrServer() as other:
        server.faults["/1.jpg"] = [(302, b"", {"Location": f"{other.url}/1.jpg"})]
        for url in (f"{other.url}/1.jpg", (tmp_path / "1.jpg").as_uri(), f"{server.url}/1.jpg", f"{server.url}/a b"):
            with pytest.raises(Refused):
                flickr.download(url)
        assert other.paths == []


@pytest.mark.parametrize(
    ("number", "url", "kind"),
    [
        ("0", "", "all-rights-reserved"),
        ("3", "https://creativecommons.org/licenses/by-nc-nd/2.0/", "by-nc-nd"),
        ("12", "https://creativecommons.org/licenses/by-sa/4.0/", "by-sa"),
        ("10", "https://creativecommons.org/publicdomain/mark/1.0/", "public-domain"),
        ("99", "", "other"),
    ],
)
def test_licences_are_known_by_their_address(number, url, kind):
    assert licence_from(number, "", url).kind == kind


def copy(flickr, client, group, photos=10):
    return +PoolCopier(flickr, client, PoolOptions(photos, 20, OPEN_KINDS), print).copy(group)


def test_a_pool_becomes_a_raw_group_with_credits_and_a_shared_photo_is_stored_once(
    server, flickr, client, library_files
):
    photo = server.photo
    pool = [photo(1, tags="rome città"), photo(2, license="0"), photo(3, license="2"), photo(4, license="9")]
    pool += [photo(5, tags=""), photo(6, media="video"), photo(7), photo(8), photo(9, license="77")]
    server.add_group(ROME.nsid, "Rome", pool)
    server.add_group("2@N01", "Italy", [pool[0]])
    server.faults |= {"/7.jpg": [(404, b"", {})], "/8.jpg": [(200, b"no picture", {})]}
    assert copy(flickr, client, ROME) == {"added": 2, "other_licence": 3, "unusable": 2, "failed": 2}
    assert copy(flickr, client, flickr.group("2@N01")) == {"reused": 1}
    assert server.downloads == {"/1.jpg": 1, "/4.jpg": 1}
    assert len({path.parent for path in library_files()}) == 2
    [shared] = client.groups.photos("Italy (2@N01)")
    assert (shared.tags, shared.raw) == (["città", "rome"], True)
    assert (shared.credit.url, shared.credit.owner_name) == ("https://www.flickr.com/photos/1@N00/1/", "owner 1")
    assert (shared.credit.licence, shared.credit.licence_url[-8:]) == ("Attribution License", "/by/2.0/")
    assert [(group.photo_count, group.raw) for group in client.groups.list()] == [(1, True), (2, True)]


def test_an_import_resumes_though_the_pool_has_grown_and_the_group_is_renamed(server, flickr, client):
    server.add_group(ROME.nsid, "Rome", [server.photo(number) for number in range(1, 9)])
    server.faults |= {f"/{number}.jpg": list(itertools.repeat((503, b"", {}), 6)) for number in (4, 5, 6)}
    with pytest.raises(FlickrError, match="HTTP 503"):
        copy(flickr, client, ROME, 6)
    server.pools[ROME.nsid].insert(0, server.photo(20))
    renamed = FlickrGroup(ROME.nsid, "Roma")
    assert copy(flickr, client, renamed, 6) == {"kept": 3, "added": 3}
    assert server.downloads == {f"/{number}.jpg": 1 for number in (1, 2, 3, 4, 5, 20)}
    calls = len(server.calls)
    assert copy(flickr, client, renamed, 6) == {"kept": 6}
    assert len(server.calls) == calls
    assert [group.group_id for group in client.groups.list()] == ["Rome (1@N01)"]


def test_photos_that_are_never_served_do_not_hold_up_their_pool(server, flickr):
    client = MagicMock()
    client.groups.add_all = lambda files: [MagicMock(file=file, error=None, outcome="added") for file in files]
    server.per_page = 500
    server.add_group(ROME.nsid, "Rome", [server.photo(number) for number in range(1, 7)])
    server.faults |= {f"/{number}.jpg": [(500, b"", {})] * 100 for number in (2, 3, 5)}
    assert copy(flickr, client, ROME) == {"added": 3, "failed": 3}
    server.faults["/4.jpg"] = [(500, b"", {})] * 100
    with pytest.raises(FlickrError, match="run the command again"):
        copy(flickr, client, ROME)
