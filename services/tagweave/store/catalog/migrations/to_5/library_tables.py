"""The change log tells a change of id from a deletion, can be read under a label filter, and is compacted."""

import sqlalchemy as sql
from alembic import op

from tagweave.store.catalog.schema import Text


def upgrade() -> None:
    for name in ("compacted_number", "index_compacted_number"):
        op.add_column("libraries", sql.Column(name, sql.BigInteger(), nullable=False, server_default="0"))
    op.add_column("libraries", sql.Column("auto_predict", sql.Boolean(), nullable=False, server_default=sql.false()))
    op.add_column("libraries", sql.Column("accept_above", sql.Double(), nullable=False, server_default="0"))
    for name in ("former_id", "new_id"):
        op.add_column("changes", sql.Column(name, Text, nullable=False, server_default=""))
    op.create_index("changes_by_resource", "changes", ["library", "photo_id", "resource", "resource_id", "number"])
    op.create_table(
        "former_labels",
        sql.Column("library", Text, nullable=False),
        sql.Column("number", sql.BigInteger(), nullable=False),
        sql.Column("digest", Text, nullable=False),
        sql.Column("lost", sql.Boolean(), nullable=False),
        sql.ForeignKeyConstraint(["library", "number"], ["changes.library", "changes.number"], ondelete="CASCADE"),
        sql.ForeignKeyConstraint(["library"], ["libraries.uid"], ondelete="CASCADE"),
        sql.PrimaryKeyConstraint("library", "number", "digest"),
    )
    op.create_index("former_labels_by_digest", "former_labels", ["library", "digest", "number", "lost"])
