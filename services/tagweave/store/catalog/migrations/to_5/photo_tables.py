"""Photos gain what lets them be moved, edited and missing, and ids get the form that is searched now."""

import sqlalchemy as sql
from alembic import op

from tagweave.domain.tags.search_text import searchable
from tagweave.store.catalog.schema import Text


def upgrade() -> None:
    op.add_column("photos", sql.Column("source_folder", Text, nullable=False, server_default="unknown"))
    op.add_column("photos", sql.Column("former_prefixes", sql.JSON()))
    op.add_column("photos", sql.Column("read_capture", sql.JSON()))
    op.add_column("photos", sql.Column("corrected_capture", sql.JSON()))
    op.add_column("contents", sql.Column("capture_date", Text, nullable=False, server_default=""))
    op.add_column("imported_tags", sql.Column("outdated", sql.Boolean(), nullable=False, server_default=sql.false()))
    op.add_column("albums", sql.Column("folded_id", Text, nullable=False, server_default=""))
    op.create_table(
        "missing_photos",
        sql.Column("library", Text, sql.ForeignKey("libraries.uid", ondelete="CASCADE"), primary_key=True),
        sql.Column("photo_id", Text, primary_key=True),
        sql.Column("time", sql.BigInteger(), nullable=False),
        sql.ForeignKeyConstraint(["library", "photo_id"], ["photos.library", "photos.photo_id"], ondelete="CASCADE"),
    )
    _fold("albums", "album_id")
    _fold("photos", "photo_id")


def _fold(table: str, name: str) -> None:
    db = op.get_bind()
    rows = db.execute(sql.text(f"SELECT library, {name}, folded_id FROM {table}"))
    changed = [
        {"library": library, "id": text, "folded": folded}
        for library, text, former in rows
        if (folded := searchable(text)) != former
    ]
    if changed:
        fold = sql.text(f"UPDATE {table} SET folded_id = :folded WHERE library = :library AND {name} = :id")
        db.execute(fold, changed)
