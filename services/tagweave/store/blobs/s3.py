"""Blobs in an S3 bucket. The endpoint and credentials come from the standard AWS_* variables."""

import base64
import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import s3fs

from tagweave.domain.errors import InvalidArgument, ResourceExhausted, Unavailable

logger = logging.getLogger(__name__)

READ_SECONDS = 10.0
_CONNECT_SECONDS = 3


def _use_md5(request: Any, **_: object) -> None:
    """This one call must have a checksum, and many compatible stores know only the original kind."""
    for header in ("x-amz-checksum-crc32", "x-amz-sdk-checksum-algorithm", "Content-MD5"):
        del request.headers[header]
    request.headers["Content-MD5"] = base64.b64encode(
        hashlib.md5(request.body, usedforsecurity=False).digest()
    ).decode()


class Bucket:
    """Raises FileNotFoundError only when the store says that the bucket is there and the key is not.

    s3fs's own `exists`, `ls` and `rm` take a missing bucket for a missing key and pass over keys that could not be
    deleted, so those are made from S3's calls.
    """

    def __init__(self, url: str) -> None:
        named = re.fullmatch(r"s3://([A-Za-z0-9._-]+)(/[^?]*)?", url)
        if not named:
            raise InvalidArgument("TAGWEAVE_BLOBS_URL", "must be s3://BUCKET/PREFIX; credentials go in AWS_* variables")
        self._bucket = named[1]
        self._prefix = "".join(f"{part}/" for part in (named[2] or "").split("/") if part)
        limits = {"connect_timeout": _CONNECT_SECONDS, "read_timeout": READ_SECONDS, "max_pool_connections": 32}
        # By default botocore adds checksums that only AWS itself is sure to understand.
        checksums = {"request_checksum_calculation": "when_required", "response_checksum_validation": "when_required"}
        self._files = s3fs.S3FileSystem(
            use_listings_cache=False,
            skip_instance_cache=True,
            max_concurrency=1,  # or each read would first ask for the size
            config_kwargs={**limits, **checksums, "retries": {"mode": "standard", "total_max_attempts": 2}},
        )
        self._files.retries = 1  # its tries would multiply botocore's

    def write(self, key: str, data: bytes) -> None:
        with self._explained():
            self._files.pipe_file(f"{self._bucket}/{self._prefix}{key}", data)

    def read(self, key: str) -> bytes:
        with self._explained(missing="NoSuchKey"):
            data: bytes = self._files.cat_file(f"{self._bucket}/{self._prefix}{key}")
            return data

    def exists(self, key: str) -> bool:
        try:
            with self._explained(missing="404"):
                self._files.call_s3("head_object", Bucket=self._bucket, Key=self._prefix + key)
        except FileNotFoundError:
            self._call("head_bucket")  # the answer to a HEAD does not say which of the two is missing
            return False
        return True

    def names(self, folder: str) -> list[str]:
        start = f"{self._prefix}{folder}/"
        found: list[str] = []
        for page in self._pages(Prefix=start, Delimiter="/"):
            found += (entry["Key"] for entry in page.get("Contents", ()))
            found += (entry["Prefix"] for entry in page.get("CommonPrefixes", ()))
        return [name for key in found if (name := key.removeprefix(start).rstrip("/"))]

    def delete(self, key: str) -> None:
        self._call("delete_object", Key=self._prefix + key)

    def delete_folder(self, folder: str) -> None:
        with self._explained():
            self._files.s3.meta.events.register("before-sign.s3.DeleteObjects", _use_md5, unique_id=__name__)
        for page in self._pages(Prefix=f"{self._prefix}{folder}/"):
            if keys := [{"Key": entry["Key"]} for entry in page.get("Contents", ())]:
                refused = self._call("delete_objects", Delete={"Objects": keys, "Quiet": True}).get("Errors")
                if refused:
                    raise Unavailable(f"the blob store did not delete {len(refused)} blobs: {refused[0].get('Code')}")

    def _pages(self, **wanted: str) -> Iterator[dict[str, Any]]:
        yield (page := self._call("list_objects_v2", **wanted))
        while page.get("IsTruncated"):
            yield (page := self._call("list_objects_v2", **wanted, ContinuationToken=page["NextContinuationToken"]))

    def _call(self, method: str, **arguments: Any) -> dict[str, Any]:
        with self._explained():
            answer: dict[str, Any] = self._files.call_s3(method, Bucket=self._bucket, **arguments)
            return answer

    @contextmanager
    def _explained(self, missing: str | None = None) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # s3fs, botocore and aiohttp each raise their own
            answer = getattr(error.__cause__, "response", None) or {}
            code = answer.get("Error", {}).get("Code") or type(error).__name__
            if code == missing:
                raise FileNotFoundError from None
            logger.warning("the bucket %r failed: %s: %s", self._bucket, code, error)
            if code == "QuotaExceeded" or answer.get("ResponseMetadata", {}).get("HTTPStatusCode") == 507:
                raise ResourceExhausted("the blob store is full") from None
            raise Unavailable(f"the blob store is unavailable ({code}); the server's log has the cause") from None
