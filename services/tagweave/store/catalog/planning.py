"""Tells SQLite's planner what the catalog looks like when it is large.

With no statistics it takes `library = ?` to leave ten rows, and so scans a whole library to find one photo's labels.
Measured ones would lag behind a bulk import, so they are fixed, and every size of catalog gets the same plans.
"""

import sqlalchemy as sql

from tagweave.store.catalog.schema import metadata

_ROWS = 10**10  # a million in each library. With few libraries, it would read everybody's rows to find one's
# How many values a column takes. Any other all but names its row.
_VALUES = {
    "library": 10_000,
    "searchable": 2,
    "state": 2,
    "name": 2,
    "by_person": 2,
    "example": 100,
    "photo_count": 100,
}
_VALUES |= dict.fromkeys(["album_id", "author", "group_id", "identity", "object_id", "operation_id", "value"], 100)
_VALUES |= {"automatic": 2, "source": 2, "user": 100}


def describe_to_planner(db: sql.Connection) -> None:
    if db.dialect.name != "sqlite":  # PostgreSQL keeps its own statistics
        return
    db.exec_driver_sql("ANALYZE sqlite_master")  # creates sqlite_stat1
    db.exec_driver_sql("DELETE FROM sqlite_stat1")
    for table in metadata.tables:
        indexes = db.exec_driver_sql("SELECT name, [unique], partial FROM pragma_index_list(?)", (table,)).all()
        for index, unique, partial in indexes:
            rows = [1 if partial else _ROWS]
            for column in db.exec_driver_sql("SELECT name FROM pragma_index_info(?)", (index,)).scalars().all():
                rows.append(max(rows[-1] // _VALUES.get(column, _ROWS), 1))
            if unique:  # or a join on all of its columns would index the table anew, for each query
                rows[-1] = 1
            db.exec_driver_sql("INSERT INTO sqlite_stat1 VALUES (?, ?, ?)", (table, index, " ".join(map(str, rows))))
    db.exec_driver_sql("ANALYZE sqlite_master")  # loads it
