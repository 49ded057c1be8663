"""Tags on photos, their boxes, and what people decided about them."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, false, true

from tagweave.store.catalog.schema.columns import Text, edges, key, library_table, part_of, required

boxes = library_table(
    "boxes",
    key("box_id"),
    required("photo_id"),
    *edges(),
    required("by_person", Boolean),
    required("shown", Boolean),  # a box that is not stays for its taggings' history
    required("create_time", BigInteger),
    part_of("photos", "photo_id"),
    Index("boxes_by_photo", "library", "photo_id", "create_time", "box_id"),
)


taggings = library_table(
    "taggings",
    key("tagging_id"),
    required("photo_id"),
    Column("box_id", Text),
    required("identity"),
    required("create_time", BigInteger),
    # The rest is derived from tag_events, and kept here to be searched.
    required("state"),
    required("by_person", Boolean),
    required("source"),
    required("user"),
    required("score", Double),
    required("operation_id"),
    required("model_version"),
    # Of the latest review, if one gave it its state.
    Column("reviewer", Text, nullable=False, server_default=""),
    Column("review_time", BigInteger),
    Column("automatic", Boolean, nullable=False, server_default=false()),  # see Status.automatic
    Column("predicted_box", JSON(none_as_null=True)),  # the edges of the thing, if its claim is a prediction
    part_of("photos", "photo_id"),
    part_of("boxes", "box_id"),
    Index("taggings_by_photo", "library", "photo_id", "create_time", "tagging_id"),
    Index("taggings_by_box", "library", "box_id", "identity"),
    Index("taggings_by_tag", "library", "identity", "state", "photo_id"),
    Index("taggings_by_score", "library", "state", "score", "tagging_id"),
    Index("taggings_in_queue", "library", "automatic", "state", "score", "tagging_id"),
    Index("taggings_by_tag_and_score", "library", "identity", "state", "score", "tagging_id"),
    Index("taggings_by_user_and_score", "library", "user", "state", "score", "tagging_id"),
    Index("taggings_by_source_and_score", "library", "source", "state", "score", "tagging_id"),
    Index("taggings_by_verdict", "library", "by_person", "state", "identity"),
    Index("taggings_by_reviewer", "library", "reviewer", "review_time"),
    Index("taggings_by_review_time", "library", "review_time"),
)


# Appended, never rewritten.
tag_events = library_table(
    "tag_events",
    key("tagging_id"),
    key("position", Integer),
    required("action"),
    required("source"),
    required("user"),
    required("score", Double),
    required("operation_id"),
    required("model_version"),
    required("time", BigInteger),
    *edges(nullable=True),  # of the machine's match. They follow the photo's pixels when its file is edited.
    part_of("taggings", "tagging_id"),
    Index("tag_events_by_operation", "library", "operation_id", "tagging_id"),
)


# Each user's latest word on another's tagging. It outlives the photo, so deleting that restores no trust.
reviews = library_table(
    "reviews",
    key("author"),
    key("tagging_id"),
    key("reviewer"),
    required("accepted", Boolean),
    # Of the author's claim.
    required("operation_id"),
    required("score", Double),
    Index("reviews_by_tagging", "library", "tagging_id", "reviewer", "author", "accepted"),
)


# Where no machine may put a tag again. No edges: on the photo as a whole.
blocks = library_table(
    "blocks",
    key("photo_id"),
    key("identity"),
    key("block_id"),
    *edges(nullable=True),
    # From a near duplicate of the picture. It has the id of the block that it came from, and is lifted with that.
    Column("inherited", Boolean, nullable=False, server_default=false()),
    # Until the photos that the machine has tagged already have been searched for near duplicates.
    Column("pending", Boolean, nullable=False, server_default=true()),
    part_of("photos", "photo_id"),
    Index("blocks_pending", "pending", "library"),
    Index("blocks_by_id", "library", "block_id"),
    Index("blocks_by_tag", "library", "identity", "photo_id"),
)
