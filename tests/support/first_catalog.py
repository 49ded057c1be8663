"""A catalog in the format of release 0.1.0, with rows that a test writes."""

import sqlalchemy as sql

from tagweave.store.catalog import migrations
from tagweave.store.catalog.database import _database
from tagweave.store.versions import FIRST_CATALOG_FORMAT

UID = "0123456789abcdef"


def first_catalog(kind, request, tmp_path, fill):
    """Returns its location. `fill` gets a function that inserts a row, with blanks for what it leaves out."""
    location = request.getfixturevalue("postgres").new_database() if kind == "postgres" else tmp_path / "catalog"
    engine, then = _database(location).engine, sql.MetaData()

    def insert(table_name, **values):
        table = then.tables[table_name]
        needed = [each for each in table.c if not each.nullable]
        blank = {each.name: {} if isinstance(each.type, sql.JSON) else each.type.python_type() for each in needed}
        db.execute(table.insert(), blank | ({"library": UID} if "library" in blank else {}) | values)

    with engine.begin() as db:
        migrations.migrate(db, "it", FIRST_CATALOG_FORMAT)
        then.reflect(db)
        fill(insert)
    engine.dispose()
    return location
