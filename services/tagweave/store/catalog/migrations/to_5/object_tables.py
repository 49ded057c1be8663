"""Standing objects search the earlier photos again when they have learned something."""

import sqlalchemy as sql
from alembic import op

from tagweave.store.catalog.schema import Text


def upgrade() -> None:
    op.add_column("standing_objects", sql.Column("knowledge", Text))
    for name in ("taught_time", "due_time"):
        op.add_column("standing_objects", sql.Column(name, sql.BigInteger()))
    op.add_column(
        "standing_objects", sql.Column("searched_number", sql.BigInteger(), nullable=False, server_default="0")
    )
    op.create_table(
        "relearning_leases",
        *(sql.Column(name, Text, nullable=False) for name in ("library", "holder")),
        sql.Column("end_time", sql.BigInteger(), nullable=False),
        sql.ForeignKeyConstraint(["library"], ["libraries.uid"], ondelete="CASCADE"),
        sql.PrimaryKeyConstraint("library"),
    )
