"""Keys may have a prefix, and a journal puts the libraries' change logs in one order."""

import sqlalchemy as sql
from alembic import op

from tagweave.store.catalog.schema import Text


def upgrade() -> None:
    """After every step that logs a change."""
    op.add_column("api_keys", sql.Column("library_prefix", Text, nullable=False, server_default=""))
    op.create_table(
        "journal",
        sql.Column("uid", Text, nullable=False),
        sql.Column("after_number", sql.BigInteger(), nullable=False),
        sql.Column("through_number", sql.BigInteger(), nullable=False),
        sql.Column("library_id", Text, nullable=False),
        sql.Column("position", sql.BigInteger()),
        sql.Column("time", sql.BigInteger(), nullable=False),
        sql.Column("deleted", sql.Boolean(), nullable=False, server_default=sql.false()),
        sql.Column("key_ids", Text, nullable=False, server_default=""),
        sql.PrimaryKeyConstraint("uid", "after_number"),
    )
    op.create_index("journal_by_position", "journal", ["position"])
    op.create_table(
        "journal_head",
        sql.Column("position", sql.BigInteger(), nullable=False, autoincrement=False),
        sql.Column("forgotten_position", sql.BigInteger(), nullable=False),
        sql.PrimaryKeyConstraint("position"),
    )
    op.execute(
        "INSERT INTO journal (uid, after_number, through_number, library_id, time) "
        "SELECT uid, -1, change_number, library_id, create_time FROM libraries"
    )
