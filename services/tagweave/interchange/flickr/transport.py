"""HTTP to Flickr: paced, tried again, and kept to Flickr's own hosts."""

import http.client
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import TypeVar
from xml.etree import ElementTree

from tagweave.domain.errors import InvalidArgument, TagweaveError

Answer = TypeVar("Answer")

CALLS_AN_HOUR = 3600  # what Flickr allows a key
_PHOTO_HOSTS = ".staticflickr.com"
_PAUSES = (2, 8, 30, 120, 600)  # seconds before each further try
_LONGEST_PAUSE = 3600
_TIMEOUT_SECONDS = 60
_MAX_BYTES = 32 * 2**20
_INVALID_KEY, _TEMPORARY = 100, (0, 105, 106, 201)  # 201 is not documented, and says what 0 does


class FlickrError(TagweaveError):
    """The import cannot go on."""


class Refused(FlickrError):
    """One group or photo cannot be had; others may."""


class NotServing(FlickrError):
    """Every try of one request has failed."""


class _Busy(Exception):
    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.seconds = min(int(retry_after), _LONGEST_PAUSE) if retry_after.isdecimal() else 0


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect could lead to any host, or to a placeholder that would be learned as the photo."""

    def redirect_request(self, *_: object) -> None:
        return None


@dataclass(frozen=True)
class Clock:
    now: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep


class _Pace:
    def __init__(self, seconds: float, clock: Clock) -> None:
        self._seconds = seconds
        self._clock = clock
        self._next = clock.now()

    def wait(self) -> None:
        if (early := self._next - self._clock.now()) > 0:
            self._clock.sleep(early)
        self._next = self._clock.now() + self._seconds


class Transport:
    """The key travels in the body of a POST, so that no URL, and no message about one, holds it."""

    def __init__(
        self, endpoint: str, key: str, calls_an_hour: int, remark: Callable[[str], None], clock: Clock | None = None
    ) -> None:
        self._endpoint = endpoint
        self._key = key
        self._remark = remark
        self._clock = clock or Clock()
        self._calls = _Pace(3600 / calls_an_hour, self._clock)
        self._downloads = _Pace(3600 / calls_an_hour, self._clock)  # the photo hosts answer a burst with HTTP 429
        self._opener = urllib.request.build_opener(_NoRedirects)
        self._opener.addheaders = [("User-Agent", f"tagweave/{version('tagweave')}")]

    def call(self, method: str, arguments: Mapping[str, object]) -> ElementTree.Element:
        """The `rsp` element of a call that succeeded."""
        body = urllib.parse.urlencode({"method": method, "api_key": self._key, **arguments}).encode()
        return self._patiently(self._calls, lambda: self._call_once(method, body))

    def download(self, url: str) -> bytes:
        try:
            parts, own = urllib.parse.urlsplit(url), urllib.parse.urlsplit(self._endpoint)
        except ValueError:
            raise Refused("its address is no URL") from None
        if parts[:2] != own[:2] and not (parts.scheme == "https" and parts.netloc.endswith(_PHOTO_HOSTS)):
            raise Refused("its address is not on Flickr's photo hosts")
        return self._patiently(self._downloads, lambda: self._fetch(url, None))

    def _call_once(self, method: str, body: bytes) -> ElementTree.Element:
        try:
            answer = ElementTree.fromstring(self._fetch(self._endpoint, body))
        except ElementTree.ParseError:
            raise _Busy("its answer is not XML") from None
        except Refused as error:
            raise FlickrError(f"{method}: {error}") from None
        if answer.get("stat") == "ok":
            return answer
        failure = answer.find("err")
        if failure is None or not failure.get("code", "").isdecimal():
            raise _Busy("its answer is not one of the API's")
        code = int(failure.attrib["code"])
        cause = self._without_key(f"{failure.get('msg')} (error {code})")
        if code == _INVALID_KEY:
            raise InvalidArgument("TAGWEAVE_FLICKR_KEY", f"Flickr refuses it: {cause}")
        if code in _TEMPORARY:
            raise _Busy(cause)
        # Small codes are a method's own, and concern its arguments.
        raise Refused(cause) if code < 95 else FlickrError(f"{method}: {cause}")

    def _fetch(self, url: str, body: bytes | None) -> bytes:
        try:
            with self._opener.open(url, body, _TIMEOUT_SECONDS) as response:
                data: bytes = response.read(_MAX_BYTES + 1)
                cut_short = bool(response.length)
        except urllib.error.HTTPError as error:
            error.close()
            if error.code in (408, 429) or error.code >= 500:
                raise _Busy(f"HTTP {error.code}", error.headers.get("Retry-After", "")) from None
            raise Refused(f"Flickr answers HTTP {error.code}") from None
        except (http.client.InvalidURL, UnicodeError):
            raise Refused("its address is no URL") from None
        except (OSError, http.client.HTTPException) as error:
            raise _Busy(self._without_key(str(getattr(error, "reason", error)))) from None
        if len(data) > _MAX_BYTES:
            raise Refused(f"the answer is larger than {_MAX_BYTES // 2**20} MB")
        if cut_short:
            raise _Busy("its answer broke off")
        return data

    def _patiently(self, pace: _Pace, attempt: Callable[[], Answer]) -> Answer:
        pauses = iter(_PAUSES)
        while True:
            pace.wait()
            try:
                return attempt()
            except _Busy as busy:
                if (pause := next(pauses, None)) is None:
                    raise NotServing(f"Flickr is not serving: {busy}; run the command again to resume") from None
                pause = max(pause, busy.seconds)
                self._remark(f"Flickr is not serving: {busy}. Trying again in {pause} s.")
                self._clock.sleep(pause)

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]")
