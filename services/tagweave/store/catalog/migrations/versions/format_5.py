"""From the catalog of release 0.1.0."""

from tagweave.store.catalog.migrations.to_5 import (
    library_tables,
    model_tables,
    object_tables,
    operation_tables,
    photo_tables,
    prediction_tables,
    server_tables,
    tag_tables,
    tagging_tables,
    work_indexes,
)

revision = "5"
down_revision = "4"


def upgrade() -> None:
    library_tables.upgrade()
    photo_tables.upgrade()
    tag_tables.upgrade()
    tagging_tables.upgrade()
    model_tables.upgrade()
    operation_tables.upgrade()
    prediction_tables.upgrade()
    object_tables.upgrade()
    work_indexes.upgrade()
    server_tables.upgrade()
