"""What belongs to the whole server: keys, the journal, remembered requests and garbage."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, ForeignKeyConstraint, Index, LargeBinary, Table, false

from tagweave.store.catalog.schema.columns import Text, key, library_table, metadata, required

api_keys = Table(
    "api_keys",
    metadata,
    key("key_id"),
    Column("digest", LargeBinary, nullable=False, unique=True),  # SHA-256 of the secret, which is kept nowhere
    required("name"),
    required("role"),
    required("create_time", BigInteger),
    Column("revoke_time", BigInteger),
    Column("library_prefix", Text, nullable=False, server_default=""),  # if set, it has no rows in key_libraries
)


key_libraries = library_table(
    "key_libraries",
    Column("key_id", Text, ForeignKey("api_keys.key_id", ondelete="CASCADE"), primary_key=True),
    Index("key_libraries_by_key", "key_id", "library"),
)


# The libraries' change logs in one order. Each row is a run of one log, or a library's deletion.
journal = Table(
    "journal",
    metadata,
    key("uid"),  # of the library, which may be gone
    key("after_number", BigInteger),  # -1 for the run that a library begins with
    required("through_number", BigInteger),
    required("library_id"),
    Column("position", BigInteger),  # given soon after the commit; until then the run may grow
    required("time", BigInteger),
    Column("deleted", Boolean, nullable=False, server_default=false()),
    Column("key_ids", Text, nullable=False, server_default=""),  # that named the deleted library, with spaces between
    Index("journal_by_position", "position"),
)


# One row: the last position that was given, and that of the last deletion that was forgotten.
journal_head = Table(
    "journal_head",
    metadata,
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    required("forgotten_position", BigInteger),
)


# Random values that all gateways share and no caller sees.
server_secrets = Table("server_secrets", metadata, key("name"), required("value"))


# By the caller's library id, not the uid, so that creating and deleting a library are remembered too.
requests = Table(
    "requests",
    metadata,
    key("library_id"),
    key("request_id"),
    required("fingerprint", LargeBinary),
    Column("response", LargeBinary),  # null once it has been erased
    required("time", BigInteger),
    Index("requests_by_time", "time"),
)


# The photos that a remembered answer tells of.
request_photos = Table(
    "request_photos",
    metadata,
    key("library_id"),
    key("request_id"),
    key("photo_id"),
    ForeignKeyConstraint(
        ["library_id", "request_id"], ["requests.library_id", "requests.request_id"], ondelete="CASCADE"
    ),
    Index("request_photos_by_photo", "library_id", "photo_id", "request_id"),
)


# Blob folders that nothing refers to: deleted ones, and those being written for a photo that may never commit.
garbage = Table(
    "garbage",
    metadata,
    key("folder"),
    required("due_time", BigInteger),
    Column("deleted_library", Text),
)


# No garbage is collected while one of these lasts: a backup is reading blobs as they were.
sweep_holds = Table("sweep_holds", metadata, key("hold_id"), required("end_time", BigInteger))
