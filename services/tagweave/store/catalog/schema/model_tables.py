"""Groups, the models that are trained on them, and their upkeep."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, ForeignKey, Index, Integer, UniqueConstraint, false

from tagweave.store.catalog.schema.columns import Text, key, library_table, part_of, required

groups = library_table("groups", key("group_id"))


group_photos = library_table(
    "group_photos",
    key("group_id"),
    key("folder"),
    required("identities", JSON),
    part_of("groups", "group_id"),
    part_of("contents", "folder"),
    Index("group_photos_by_content", "library", "folder", "group_id"),
)


# Those whose tags are raw ones from the web.
raw_group_photos = library_table(
    "raw_group_photos", key("group_id"), key("folder"), part_of("group_photos", "group_id", "folder")
)


# The groups whose photos are an album's.
album_groups = library_table(
    "album_groups",
    key("group_id"),
    required("album_id"),
    part_of("groups", "group_id"),
    UniqueConstraint("library", "album_id"),
)


vocabulary = library_table(
    "vocabulary",
    key("identity"),
    required("override"),
    # The rest is the last training's.
    required("learned", Boolean),
    required("photo_count", BigInteger),
    required("drop_reason"),
    Column("predictability", Double),
    Index("vocabulary_by_use", "library", "photo_count", "identity"),
)


# `library` owns the models.
shares = library_table(
    "shares",
    Column("borrower", Text, ForeignKey("libraries.uid", ondelete="CASCADE"), primary_key=True),
    required("in_use", Boolean),
    required("create_time", BigInteger),
    Index("shares_by_borrower", "borrower", "library"),
)


models = library_table(
    "models",
    key("kind"),
    required("version"),
    required("group_count", Integer),
    required("tag_count", Integer),
    required("photo_count", Integer),
    required("train_time", BigInteger),
    # The rows that it began with in `model_photos` and `model_uploads`. -1 if those may not be all that it learned.
    Column("example_count", Integer, nullable=False, server_default="-1"),
    # It may hold tags from outside its groups, so only submodels serve until it has been trained again.
    Column("withheld", Boolean, nullable=False, server_default=false()),
)


# What each model learned from the photos of albums.
model_photos = library_table(
    "model_photos",
    key("group_id"),
    key("photo_id"),
    key("kind"),
    required("identities", JSON),
    part_of("groups", "group_id"),
    part_of("photos", "photo_id"),
    Index("model_photos_by_photo", "library", "photo_id", "kind"),
)


# What each model learned from the photos that were added to groups.
model_uploads = library_table(
    "model_uploads",
    key("group_id"),
    key("folder"),
    key("kind"),
    required("identities", JSON),
    part_of("groups", "group_id"),
    part_of("contents", "folder"),
    Index("model_uploads_by_content", "library", "folder"),
)


# Models of a part of a model's examples. They go when that model does.
submodels = library_table(
    "submodels",
    key("kind"),
    key("digest"),  # of those examples
    required("version"),  # empty while it is being fitted
    required("group_count", Integer),
    required("tag_count", Integer),
    required("photo_count", Integer),
    required("train_time", BigInteger),  # the whole model's, as of which it knows its tags
    required("lease"),
    required("lease_end", BigInteger),
    part_of("models", "kind"),
)


# The label keys of which an admin has said whether they name an owner.
label_keys = library_table("label_keys", key("name"), required("private", Boolean))


# What keeps a model fit to serve. It changes while the model's own row does not.
model_states = library_table(
    "model_states",
    key("kind"),
    required("features_file"),  # the blob in each photo's folder that the model takes
    required("checked_number", BigInteger),  # none of its sources was deleted up to this change
    required("damaged", Boolean),
    required("retry_time", BigInteger),  # no training starts by itself before this
    part_of("models", "kind"),
    Index("model_states_damaged", "damaged"),
)


# The groups and photos that a model was trained on, named as the change log names them.
model_sources = library_table("model_sources", key("kind"), key("resource"), key("resource_id"))


upkeep = library_table(
    "upkeep",
    required("encoder"),  # the version that all photos have been embedded with; empty until it is known
    required("next_encoder"),  # set while they are embedded anew
    required("retry_time", BigInteger),  # no second rebuild to that version starts before this
    # Who may write or delete model files: an operation while it runs, or a collection until `hold_end`.
    required("holder"),
    required("hold_end", BigInteger),
    Column("tidy_time", BigInteger),  # when to clear away what no model needs
    Index("upkeep_by_tidy_time", "tidy_time"),
)


# The embeddings and visual words that a library's photos may have, so that clearing them takes no listing.
features_files = library_table("features_files", key("name"), required("cleared_folder"))
