"""Works on several photos of a stream at once."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from queue import SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(
    items: Iterable[Item], work: Callable[[Item], Result], width: int
) -> Iterator[tuple[Item, Future[Result]]]:
    """Yield each item with its work, in order, with at most `width` under way.

    Items are read on a thread of their own: a caller may wait for one result before it sends the next photo.
    """
    started: SimpleQueue[tuple[Item, Future[Result]] | Exception | None] = SimpleQueue()
    room = threading.Semaphore(width)
    pool = ThreadPoolExecutor(width, "photo")
    context = copy_context()  # carries the call's deadline

    def feed() -> None:
        try:
            for item in items:
                room.acquire()
                started.put((item, pool.submit(context.copy().run, work, item)))  # raises once the pool is shut
            started.put(None)
        except Exception as error:
            started.put(error)

    threading.Thread(target=feed, name="feed", daemon=True).start()
    try:
        while (entry := started.get()) is not None:
            if isinstance(entry, Exception):
                raise entry
            yield entry
            room.release()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        room.release()
