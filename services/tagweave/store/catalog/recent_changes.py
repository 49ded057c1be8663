"""What has happened since a reader last looked, so that it can bring what it holds in memory up to date."""

from dataclasses import dataclass

from tagweave.store.catalog import feed, libraries, rollbacks
from tagweave.store.catalog.database import Transaction

MOST = 5000  # past this many changes, reading everything again costs about as much


@dataclass(frozen=True)
class RecentChanges:
    resources: set[str]  # their kinds
    photo_ids: set[str]  # that changed or went, or whose boxes or taggings did


def since(tx: Transaction, mark: rollbacks.LogMark) -> RecentChanges | None:
    """None if they are too many, if the log no longer tells, or if the database has been rolled back."""
    number = mark.number
    if number < max(tx.library.compacted_number, tx.library.change_number - MOST) or rollbacks.is_lost(tx, mark):
        return None
    rows = libraries.changes_after(tx, number, MOST) if number < tx.library.change_number else []
    resources = {row.resource for row in rows}
    photo_ids = {row.resource_id if row.resource == "photo" else row.photo_id for row in rows} - {""}
    return None if feed.ERASED in resources else RecentChanges(resources, photo_ids)
