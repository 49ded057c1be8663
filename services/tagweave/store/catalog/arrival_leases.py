"""Which gateway does one kind of work on a library's new photos. A lease saves work; the cursors keep it right."""

import sqlalchemy as sql

from tagweave.store.catalog.database import Transaction, in_seconds, now
from tagweave.store.catalog.operations import LEASE_SECONDS


def holders(db: sql.Connection, leases: sql.Table) -> dict[str, str]:
    """Of the leases that last, by their library's uid."""
    lasting = sql.select(leases).where(leases.c.end_time > now())
    return {row.library: row.holder for row in db.execute(lasting)}


def take(tx: Transaction, leases: sql.Table, holder: str) -> bool:
    """Take or renew a library's lease, unless it is another's."""
    lease = tx.first(leases)
    if lease and lease.holder != holder and lease.end_time > now():
        return False
    tx.delete(leases)
    tx.insert(leases, holder=holder, end_time=in_seconds(LEASE_SECONDS))
    return True


def give_up(db: sql.Connection, leases: sql.Table, library: str, holder: str) -> None:
    db.execute(leases.delete().where(leases.c.library == library, leases.c.holder == holder))
