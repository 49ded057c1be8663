"""Automatic predictions: how far they have got, and which taggings they are. Predictions get an outline."""

import sqlalchemy as sql
from alembic import op

from tagweave.store.catalog.schema import Text


def upgrade() -> None:
    op.add_column("taggings", sql.Column("automatic", sql.Boolean(), nullable=False, server_default=sql.false()))
    op.add_column("taggings", sql.Column("predicted_box", sql.JSON(none_as_null=True)))
    op.create_index("taggings_in_queue", "taggings", ["library", "automatic", "state", "score", "tagging_id"])
    op.add_column("tags", sql.Column("automatic_count", sql.BigInteger(), nullable=False, server_default="0"))
    op.add_column("albums", sql.Column("left_out", sql.Boolean(), nullable=False, server_default=sql.false()))
    _create(
        "prediction_states",
        sql.Column("cursor", sql.BigInteger(), nullable=False),
        *(sql.Column(name, Text, nullable=False) for name in ("operation_id", "training_id", "signature", "reviews")),
        sql.Column("renewal", sql.JSON(none_as_null=True)),
        *(sql.Column(name, sql.BigInteger()) for name in ("taught_time", "due_time")),
    )
    _create(
        "prediction_leases",
        sql.Column("holder", Text, nullable=False),
        sql.Column("end_time", sql.BigInteger(), nullable=False),
    )
    _create("backfills", sql.Column("done_folder", Text, nullable=False))
    _create(
        "backfill_leases",
        sql.Column("holder", Text, nullable=False),
        sql.Column("end_time", sql.BigInteger(), nullable=False),
    )
    op.execute(
        "INSERT INTO backfills (library, done_folder) SELECT DISTINCT library, '' FROM contents WHERE searchable"
    )


def _create(name: str, *columns: sql.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sql.Column("library", Text, nullable=False),
        *columns,
        sql.ForeignKeyConstraint(["library"], ["libraries.uid"], ondelete="CASCADE"),
        sql.PrimaryKeyConstraint("library"),
    )
