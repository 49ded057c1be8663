"""Copies Flickr groups' pools into a library. The library is the only record of progress."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from tagweave.client import Client, GroupPhoto, Stored
from tagweave.interchange.flickr.api import Flickr, FlickrGroup, FlickrPhoto
from tagweave.interchange.flickr.licences import LicenceKind
from tagweave.interchange.flickr.transport import NotServing, Refused
from tagweave.v1.groups_pb2 import Credit

_PHOTOS_A_STREAM = 20  # the most downloads that an interruption loses
_UNSERVED_IN_A_ROW = 3  # photos; fewer may be broken on their own, and would stop every run at the same place
_NAME_LENGTH = 200
_MAX_TAGS = 1000


@dataclass(frozen=True)
class PoolOptions:
    photos: int  # in each group, with those that it has already
    pages: int  # of each pool, at most: a large one may hold few photos with a wanted licence
    licences: Collection[LicenceKind]


class PoolCopier:
    def __init__(self, flickr: Flickr, client: Client, options: PoolOptions, remark: Callable[[str], None]) -> None:
        self._flickr = flickr
        self._client = client
        self._options = options
        self._remark = remark
        self._unserved = 0
        found = ((re.search(r"\(([^()]+)\)$", group.group_id), group) for group in client.groups.list())
        self._known = {match[1]: group for match, group in found if match}

    def group_id(self, group: FlickrGroup) -> str:
        """Flickr's names are not unique and can change, so a group is known by the NSID at the end of its id."""
        known = self._known.get(group.nsid)
        return known.group_id if known else f"{group.name[:_NAME_LENGTH]} ({group.nsid})".strip()

    def copy(self, group: FlickrGroup) -> Counter[str]:
        """Counts photos by outcome. `kept` are those that the group had, and `reused` those that another had."""
        known, group_id = self._known.get(group.nsid), self.group_id(group)
        outcomes = Counter(kept=known.photo_count if known else 0)

        def room() -> int:
            return self._options.photos - outcomes["kept"] - outcomes["added"] - outcomes["reused"]

        if room() <= 0:
            return outcomes
        for page in itertools.islice(self._flickr.pool(group), self._options.pages):
            files = self._files(group_id, page, outcomes)
            while some := list(itertools.islice(files, min(room(), _PHOTOS_A_STREAM))):
                for result in self._client.groups.add_all(some):
                    if result.error:
                        self._fail(result.file.credit.url if result.file.credit else group_id, result.error, outcomes)
                    elif result.outcome == "added":
                        outcomes["reused" if isinstance(result.file.source, Stored) else "added"] += 1
            if not room():
                break
        return outcomes

    def _files(self, group_id: str, page: Sequence[FlickrPhoto], outcomes: Counter[str]) -> Iterator[GroupPhoto]:
        """Downloads a photo when it is asked for, and only if no group has it."""
        stored = list(self._client.groups.photos(urls=[photo.page_url for photo in page])) if page else []
        checksums = {each.credit.url: each.checksum for each in stored}
        present = {each.credit.url for each in stored if each.group_id == group_id}
        for photo in (each for each in page if each.page_url not in present):
            if photo.licence.kind not in self._options.licences:
                outcomes["other_licence"] += 1
            elif not (photo.tags and photo.image_url):
                outcomes["unusable"] += 1
            else:
                checksum = checksums.get(photo.page_url)
                try:
                    source = Stored(checksum) if checksum else self._download(photo.image_url)
                except Refused as error:
                    self._fail(photo.page_url, error, outcomes)
                else:
                    yield GroupPhoto(group_id, source, photo.tags[:_MAX_TAGS], raw=True, credit=_credit(photo))

    def _download(self, url: str) -> bytes:
        try:
            data = self._flickr.download(url)
        except NotServing as error:
            self._unserved += 1
            if self._unserved >= _UNSERVED_IN_A_ROW:
                raise
            raise Refused(str(error)) from None
        self._unserved = 0
        return data

    def _fail(self, name: str, error: Exception, outcomes: Counter[str]) -> None:
        outcomes["failed"] += 1
        self._remark(f"{name}: {error}")


def _credit(photo: FlickrPhoto) -> Credit:
    return Credit(
        url=photo.page_url,
        owner=photo.owner,
        owner_name=photo.owner_name,
        licence=photo.licence.name,
        licence_url=photo.licence.url,
    )
