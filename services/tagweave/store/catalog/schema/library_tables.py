"""Libraries and their change logs."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, Table, false

from tagweave.store.catalog.schema.columns import Text, key, library_table, metadata, part_of, required

catalog_format = Table("catalog_format", metadata, key("version", Integer))


libraries = Table(
    "libraries",
    metadata,
    key("uid"),
    Column("library_id", Text, nullable=False, unique=True),
    required("create_time", BigInteger),
    # Counted under the row's lock, so that numbers are in the order of commit.
    required("change_number", BigInteger),
    required("index_number", BigInteger),  # the latest change that the index must know of
    required("arrival_number", BigInteger),  # the latest change that standing objects must see
    required("last_key", BigInteger),
    required("suggest_only", Boolean),
    # The log is whole after this change. Up to it, only an entry for each thing that still existed is left.
    Column("compacted_number", BigInteger, nullable=False, server_default="0"),
    # The latest change to the index that has been dropped from the log.
    Column("index_compacted_number", BigInteger, nullable=False, server_default="0"),
    Column("auto_predict", Boolean, nullable=False, server_default=false()),
    Column("accept_above", Double, nullable=False, server_default="0"),
)


changes = library_table(
    "changes",
    key("number", BigInteger),
    required("time", BigInteger),
    required("resource"),
    required("resource_id"),
    required("deleted", Boolean),
    required("photo_id"),
    Column("index_key", BigInteger),  # of the picture that this change put in the index, or took out
    # Set if the photo may have come within a standing object's reach: the names of its new labels, or [] if it is new.
    Column("arrival", JSON(none_as_null=True)),
    # The two halves of a change of id name each other: the old id's deletion has `new_id`, and the next `former_id`.
    Column("former_id", Text, nullable=False, server_default=""),
    Column("new_id", Text, nullable=False, server_default=""),
    Index("changes_by_resource", "library", "photo_id", "resource", "resource_id", "number"),
)


# The labels that a photo or standing object had before a change that deleted it or took one of them away.
former_labels = library_table(
    "former_labels",
    key("number", BigInteger),
    key("digest"),  # of the name and value
    required("lost", Boolean),
    part_of("changes", "number"),
    Index("former_labels_by_digest", "library", "digest", "number", "lost"),
)
