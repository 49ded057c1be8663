"""The tags of a library, and their former names."""

from sqlalchemy import BigInteger, Boolean, Column, Index

from tagweave.store.catalog.schema.columns import Text, key, library_table, part_of, required

TAG_COUNTS = ("accepted_count", "suggested_count", "photo_count", "automatic_count")  # the last are suggested too


tags = library_table(
    "tags",
    key("identity"),
    required("tag"),
    required("folded"),  # its `searchable` form, which has a text index; see tag_index.py
    Column("blocked", Boolean, nullable=False, default=False),  # no machine may give it
    # Derived from taggings, and kept here so that a list of tags reads none of them.
    *(Column(name, BigInteger, nullable=False, default=0) for name in TAG_COUNTS),
)


# The names that tags had. A model, or an operation that is under way, may still use one.
renamings = library_table(
    "renamings",
    key("number", BigInteger),
    key("former"),
    required("identity"),  # what it became then
    required("time", BigInteger),
    # While the former name is an alias: the tag that it leads to today, its spelling and its `searchable` form.
    Column("alias_of", Text),
    required("former_tag"),
    required("folded_former"),
    Index("renamings_by_former", "library", "former"),
    Index("renamings_by_tag", "library", "alias_of"),
)


# The photos that had a former name, which says under which label filters its alias appears.
former_tags = library_table(
    "former_tags",
    key("photo_id"),
    key("former"),
    part_of("photos", "photo_id"),
    Index("former_tags_by_name", "library", "former", "photo_id"),
)
