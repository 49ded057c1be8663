"""The tables. Times are microseconds since 1970, UTC. `library` is a library's uid, which is never reused.

A change here needs a revision in migrations/versions.
"""

from tagweave.store.catalog.schema.columns import EDGES, Text, metadata
from tagweave.store.catalog.schema.library_tables import catalog_format, changes, libraries
from tagweave.store.catalog.schema.model_tables import (
    album_groups,
    features_files,
    group_photos,
    groups,
    model_sources,
    model_states,
    models,
    raw_group_photos,
    shares,
    upkeep,
    vocabulary,
)
from tagweave.store.catalog.schema.operation_tables import (
    lookout_leases,
    object_taggings,
    operations,
    prediction_leases,
    prediction_states,
    propagation_matches,
    standing_objects,
    standing_propagations,
)
from tagweave.store.catalog.schema.photo_tables import (
    CREDIT_FIELDS,
    album_photos,
    albums,
    backfills,
    contents,
    credits,
    imported_tags,
    labels,
    photos,
)
from tagweave.store.catalog.schema.server_tables import (
    api_keys,
    garbage,
    key_libraries,
    request_photos,
    requests,
    server_secrets,
    sweep_holds,
)
from tagweave.store.catalog.schema.tag_tables import TAG_COUNTS, renamings, tags
from tagweave.store.catalog.schema.tagging_tables import blocks, boxes, reviews, tag_events, taggings

__all__ = [
    "CREDIT_FIELDS",
    "EDGES",
    "TAG_COUNTS",
    "Text",
    "album_groups",
    "album_photos",
    "albums",
    "api_keys",
    "backfills",
    "blocks",
    "boxes",
    "catalog_format",
    "changes",
    "contents",
    "credits",
    "features_files",
    "garbage",
    "group_photos",
    "groups",
    "imported_tags",
    "key_libraries",
    "labels",
    "libraries",
    "lookout_leases",
    "metadata",
    "model_sources",
    "model_states",
    "models",
    "object_taggings",
    "operations",
    "photos",
    "prediction_leases",
    "prediction_states",
    "propagation_matches",
    "raw_group_photos",
    "renamings",
    "request_photos",
    "requests",
    "reviews",
    "server_secrets",
    "shares",
    "standing_objects",
    "standing_propagations",
    "sweep_holds",
    "tag_events",
    "taggings",
    "tags",
    "upkeep",
    "vocabulary",
]
