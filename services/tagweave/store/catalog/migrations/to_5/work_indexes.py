"""Background loops find the libraries that have work without reading the rows of all the others."""

import sqlalchemy as sql
from alembic import op


def upgrade() -> None:
    op.create_index("model_states_damaged", "model_states", ["damaged"])
    op.create_index("prediction_states_by_due_time", "prediction_states", ["due_time"])
    op.create_index("prediction_states_by_training", "prediction_states", ["training_id"])
    renewing = sql.text("renewal IS NOT NULL")
    op.create_index(
        "prediction_states_renewing", "prediction_states", ["library"], sqlite_where=renewing, postgresql_where=renewing
    )
    op.create_index("standing_objects_by_due_time", "standing_objects", ["due_time"])
    op.create_index("upkeep_by_tidy_time", "upkeep", ["tidy_time"])
