"""Operations, and the standing objects that propagations leave."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, false, text

from tagweave.store.catalog.schema.columns import Text, edges, key, library_table, part_of, required

operations = library_table(
    "operations",
    key("operation_id"),
    required("kind"),
    required("state"),
    required("user"),
    required("parameters", JSON),
    required("progress", JSON),  # its counts and cursor
    required("steps_done", BigInteger),
    required("steps_total", BigInteger),
    Column("error", LargeBinary),  # a google.rpc.Status
    required("lease"),  # new at each claim
    required("lease_end", BigInteger),
    required("attempts", Integer),  # claims since it last moved on
    required("create_time", BigInteger),
    required("update_time", BigInteger),
    Index("operations_by_state", "state", "lease_end"),
    Index("operations_by_time", "library", "create_time", "operation_id"),
)


# What an erasure must look at again once the photos are gone: tags, standing objects, operations and names.
erasure_notes = library_table(
    "erasure_notes",
    key("operation_id"),
    key("kind"),
    key("name"),
    part_of("operations", "operation_id"),
)


# Also a propagation's cursor: it does not tag these photos again.
propagation_matches = library_table(
    "propagation_matches",
    key("operation_id"),
    key("match_id"),
    required("photo_id"),
    *edges(),
    required("score", Double),
    required("certain", Boolean),
    required("outcome"),
    required("tagging_id"),
    part_of("operations", "operation_id"),
    part_of("photos", "photo_id"),
    Index("propagation_matches_by_photo", "library", "photo_id", "operation_id"),
    Index("propagation_matches_by_score", "library", "operation_id", "score", "match_id"),
)


# There is one for a tag and a set of labels.
standing_objects = library_table(
    "standing_objects",
    key("object_id"),
    required("identity"),
    required("labels", JSON),
    required("state"),
    required("cursor", BigInteger),  # it has seen the arrivals up to this change
    required("create_time", BigInteger),
    Column("knowledge", Text),  # a digest of its examples and rejections, as last noticed
    # While a search of the earlier photos is owed: since when, and when it may start.
    Column("taught_time", BigInteger),
    Column("due_time", BigInteger),
    Column("searched_number", BigInteger, nullable=False, server_default="0"),  # the last such search knew this change
    Index("standing_objects_by_cursor", "library", "state", "cursor"),
    Index("standing_objects_by_due_time", "due_time"),
    Index("standing_objects_by_time", "library", "create_time", "object_id"),
)


# The gateway that works for a library's standing objects.
lookout_leases = library_table("lookout_leases", required("holder"), required("end_time", BigInteger))


# The gateway that searches a library's earlier photos again.
relearning_leases = library_table("relearning_leases", required("holder"), required("end_time", BigInteger))


# The propagations in whose name an object tags, so that undoing one withdraws its later tags too.
standing_propagations = library_table(
    "standing_propagations",
    key("operation_id"),
    required("object_id"),
    required("user"),
    part_of("operations", "operation_id"),
    part_of("standing_objects", "object_id"),
    Index("standing_propagations_by_object", "library", "object_id", "operation_id", "user"),
)


# An object's seeds and matches.
object_taggings = library_table(
    "object_taggings",
    key("tagging_id"),
    key("object_id"),
    required("seed", Boolean),
    required("score", Double),  # of the match
    required("example", Boolean),  # whether a person vouches for the tagging; derived, and kept here to be searched
    # A seed that a caller named although its photo lacked the object's labels. No other example may lack them.
    Column("outside", Boolean, nullable=False, server_default=false()),
    # Taken out of the object's examples. The row stays, or the next search would link it again.
    Column("excluded", Boolean, nullable=False, server_default=false()),
    part_of("taggings", "tagging_id"),
    part_of("standing_objects", "object_id"),
    Index("object_taggings_by_object", "library", "example", "object_id", "tagging_id", "seed", "score"),
)


# Examples that are no photos. Their pictures are stored and indexed as a photo's is.
example_files = library_table(
    "example_files",
    key("example_id"),
    required("object_id"),
    required("folder"),
    *edges(),
    required("user"),
    required("create_time", BigInteger),
    part_of("standing_objects", "object_id"),
    part_of("contents", "folder"),
    Index("example_files_by_object", "library", "object_id", "example_id"),
    Index("example_files_by_content", "library", "folder", "example_id"),
)


_RENEWING = text("renewal IS NOT NULL")

# Of a library with `auto_predict`.
prediction_states = library_table(
    "prediction_states",
    required("cursor", BigInteger),  # it has seen the photos and reviews up to this change
    required("operation_id"),  # that holds its predictions
    required("training_id"),  # that it waits for
    required("signature"),  # of what the latest renewal began with; empty until the first photo
    required("reviews"),  # a digest of those that raise bars
    Column("renewal", JSON(none_as_null=True)),  # the album and photo after which it goes on
    # While people's tags and reviews wait to be learned: since when, and until when.
    Column("taught_time", BigInteger),
    Column("due_time", BigInteger),
    Index("prediction_states_by_due_time", "due_time"),
    Index("prediction_states_by_training", "training_id"),
    Index("prediction_states_renewing", "library", sqlite_where=_RENEWING, postgresql_where=_RENEWING),
)


prediction_leases = library_table("prediction_leases", required("holder"), required("end_time", BigInteger))
