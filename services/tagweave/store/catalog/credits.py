"""Who owns the photos of groups, and under what licence."""

from collections.abc import Mapping

from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.schema import credits, group_photos


def put(tx: Transaction, folder: str, credit: Mapping[str, str]) -> bool:
    """Say whether anything changed. Of two pages with the same bytes, the first keeps the credit."""
    known = tx.first(credits, folder=folder)
    if known is None:
        tx.insert(credits, folder=folder, **credit)
    elif known.url != credit["url"] or all(getattr(known, name) == value for name, value in credit.items()):
        return False
    else:
        tx.update(credits, dict(credit), folder=folder)
    for member in tx.rows(tx.select(group_photos, folder=folder)):
        tx.log("group", member.group_id)
    return True
