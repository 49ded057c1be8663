"""Keeps the catalog from growing with its history: old changes, old operations and free pages."""

from contextlib import AbstractContextManager, suppress

from tagweave.domain.errors import NotFound
from tagweave.runtime.process.background import every
from tagweave.store.catalog import compaction, garbage, journal, operations
from tagweave.store.catalog.database import SECOND, Catalog, Library, Page, find_libraries, give_way, now

_DAY = 24 * 3600 * SECOND
_ROUND_SECONDS = 60
_PRUNING_SECONDS = 3600  # each look reads all the old operations that must stay
# The log grows this much past its age before it is compacted, so that it is compacted about once a day. Compaction
# restarts an index replica that is still reading the old part.
_SLACK = 1 / 30


def compacting(catalog: Catalog, history_days: float) -> AbstractContextManager[None]:
    kept = round(history_days * _DAY)
    last = 0

    def one_round() -> None:
        nonlocal last
        began = now()
        if began - last >= min(_PRUNING_SECONDS * SECOND, kept):
            compact(catalog, began - kept, slack=round(kept * _SLACK), last=last)
            last = began
        catalog.release_free_pages()

    return every(min(_ROUND_SECONDS, max(kept / SECOND, 1)), one_round, "compaction")


def compact(catalog: Catalog, before: int, *, slack: int = 0, last: int = 0) -> None:
    """What every library did before a time. `last` is when this last ran to its end."""
    with catalog.changing() as db:
        journal.forget_deletions(db, before)
    with catalog.snapshot() as db:
        libraries = find_libraries(db, compaction.may_have_work(before, slack, now() - last + garbage.CLOCKS_DIFFER_BY))
    for library in libraries:
        with suppress(NotFound):  # deleted meanwhile
            _prune_operations(catalog, library, before)
            with catalog.reading(library) as tx:
                due = compaction.has_changes_before(tx, before - slack)
            if due:
                _compact_log(catalog, library, before)


def _compact_log(catalog: Catalog, library: Library, before: int) -> None:
    more = True
    while more:
        with catalog.writing(library) as tx:
            more = compaction.compact_changes(tx, before)
        give_way()
    page = Page(compaction.CHANGES_A_BATCH, [0])
    while page.after:
        with catalog.writing(library) as tx:
            compaction.drop_blank_changes(tx, page)
        give_way()


def _prune_operations(catalog: Catalog, library: Library, before: int) -> None:
    page = Page(compaction.OPERATIONS_A_BATCH, [0, ""])
    while page.after:
        with catalog.reading(library) as tx:
            old = compaction.old_operations(tx, page, before)
        for row in old:
            with catalog.reading(library) as tx:
                spent = compaction.is_spent(tx, row)
            if spent:
                with catalog.writing(library) as tx:  # one each, since its matches go with it
                    present = operations.find(tx, row.operation_id)
                    if present and present.update_time < before:
                        operations.delete(tx, row.operation_id)
                give_way()
