"""Photos, their files, labels and albums."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, UniqueConstraint, false

from tagweave.store.catalog.schema.columns import Text, key, library_table, part_of, required

CREDIT_FIELDS = ("url", "owner", "owner_name", "licence", "licence_url")


# One row for each distinct file, whatever number of photos or groups has it.
contents = library_table(
    "contents",
    key("folder"),
    required("searchable", Boolean),  # false for material to learn from
    required("checksum"),
    Column("key", BigInteger),  # in the index
    required("width", Integer),
    required("height", Integer),
    required("orientation", Integer),
    required("pixel_digest"),
    Column("capture_time", BigInteger),  # tells one shot from another
    Column("capture_date", Text, nullable=False, server_default=""),  # in ISO 8601; release 0.1.0 stored none
    Column("latitude", Double),
    Column("longitude", Double),
    UniqueConstraint("library", "searchable", "checksum"),
    UniqueConstraint("library", "key"),
)


photos = library_table(
    "photos",
    key("photo_id"),
    required("folder"),
    required("create_time", BigInteger),
    Column("folded_id", Text, nullable=False, default=""),  # its `searchable` form
    Column("source_folder", Text, nullable=False, default=""),  # where the caller keeps the file; it is never opened
    Column("former_prefixes", JSON(none_as_null=True)),  # of the receipts that it had under earlier ids
    Column("read_capture", JSON(none_as_null=True)),  # its date and place as the caller read them, if not the content's
    Column("corrected_capture", JSON(none_as_null=True)),  # what outranks those
    part_of("contents", "folder"),
    Index("photos_by_content", "library", "folder", "photo_id"),
)


labels = library_table(
    "labels",
    key("photo_id"),
    key("name"),
    required("value"),
    part_of("photos", "photo_id"),
    Index("labels_by_value", "library", "name", "value", "photo_id"),
)


# The photos whose files are gone, and since when.
missing_photos = library_table(
    "missing_photos", key("photo_id"), required("time", BigInteger), part_of("photos", "photo_id")
)


albums = library_table(
    "albums",
    key("album_id"),
    required("create_time", BigInteger),
    Column("folded_id", Text, nullable=False, default=""),  # its `searchable` form
    Column(
        "left_out", Boolean, nullable=False, server_default=false()
    ),  # its group was deleted, so none is made unasked
)


album_photos = library_table(
    "album_photos",
    key("album_id"),
    key("photo_id"),
    part_of("albums", "album_id"),
    part_of("photos", "photo_id"),
    Index("album_photos_by_photo", "library", "photo_id", "album_id"),
)


# Each tag that a file has given a photo, so that it is taken once.
imported_tags = library_table(
    "imported_tags",
    key("photo_id"),
    key("digest"),  # of the tag and its box, as the file had them
    required("tagging_id"),
    required("parents", JSON),  # lists of the keywords above it
    required("box_kind"),
    Column("outdated", Boolean, nullable=False, default=False),  # an edit has since changed the pixels of its box
    part_of("photos", "photo_id"),
)


credits = library_table(
    "credits",
    key("folder"),
    *map(required, CREDIT_FIELDS),
    part_of("contents", "folder"),
    Index("credits_by_url", "library", "url", "folder"),
)


# A library whose pictures after `done_folder` may lack region proposals.
backfills = library_table("backfills", required("done_folder"))
backfill_leases = library_table("backfill_leases", required("holder"), required("end_time", BigInteger))
