"""Keeps glibc from holding on to memory that a service has freed."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

from tagweave.runtime.process.background import every

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -2, -3, -8
_MEGABYTE = 2**20
_TRIM_SECONDS = 15.0
_IS_GLIBC = platform.libc_ver()[0] == "glibc"


@contextmanager
def bounded_heap(arenas: int, trim_seconds: float = _TRIM_SECONDS) -> Iterator[None]:
    """Enter it before threads start, with as many arenas as there are threads at work at once.

    By default each thread gets an arena, up to eight a core, and an arena keeps what its largest task freed. Calls
    land on any thread, so each arena would come to hold one photo's SIFT pyramid, about 100 MB.
    """
    if not _IS_GLIBC:
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, arenas)
    # Between trims, freed buffers are used again. Fresh pages for each took a quarter of the time to describe a box.
    libc.mallopt(_M_MMAP_THRESHOLD, 32 * _MEGABYTE)
    libc.mallopt(_M_TRIM_THRESHOLD, 256 * _MEGABYTE)
    libc.mallopt(_M_TOP_PAD, 64 * _MEGABYTE)
    with every(trim_seconds, trim_heap, "trimming"):
        yield


def trim_heap() -> None:
    if _IS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
