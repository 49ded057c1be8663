"""The photos whose accepted tags, id and albums hold some words."""

from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sql

from tagweave.domain.tags.history import State
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.tags.search_text import searchable
from tagweave.store.catalog import aliases, photos, schema, tag_index
from tagweave.store.catalog.database import Condition, Page, Query, Transaction
from tagweave.store.catalog.label_scopes import labelled
from tagweave.store.catalog.records import Photo
from tagweave.store.catalog.schema import album_photos, albums, renamings, taggings

_PHOTO_ID = schema.photos.c.photo_id


class WordSearch:
    """Sets of photo ids are joined and cut as sets: under OR or NOT, PostgreSQL rereads a large one for each row."""

    def __init__(self, tx: Transaction, words: Sequence[str], labels: Mapping[str, str] | None = None) -> None:
        """`labels` says which aliases are known. It does not confine the photos."""
        self._forms = [searchable(word) for word in words]
        self._tagged = [_tagged(tx, word, labels or {}) for word in words]

    def page(self, tx: Transaction, page: Page, within: Sequence[Condition], *, by_tags: bool) -> list[Photo]:
        """Those that their tags alone account for, or else the others."""
        matching = ids_of(sql.intersect(*self._tagged))
        if not by_tags:
            matching = ids_of(sql.except_(self.by_any(tx, within), matching))
        query = photos.with_content(tx).where(_PHOTO_ID.in_(matching), photos.has_file(tx), *within)
        return Photo.all(page.read(tx.db, query, _PHOTO_ID))

    def others_showing(self, tx: Transaction, keys: Collection[int], within: Sequence[Condition]) -> list[Photo]:
        """The photos of these pictures that the words do not match."""
        return self._others(tx, schema.contents.c.key.in_(keys), within)

    def others_named(self, tx: Transaction, photo_ids: Collection[str]) -> list[Photo]:
        return self._others(tx, _PHOTO_ID.in_(photo_ids), ())

    def _others(self, tx: Transaction, which: Condition, within: Sequence[Condition]) -> list[Photo]:
        some = photos.with_content(tx).where(which, photos.has_file(tx), *within)
        own = some.with_only_columns(_PHOTO_ID).cte()
        matched = set(tx.db.scalars(self.by_any(tx, [_PHOTO_ID.in_(sql.select(own))]).intersect(sql.select(own))))
        return Photo.all([row for row in tx.rows(some) if row.photo_id not in matched])

    def by_any(self, tx: Transaction, within: Sequence[Condition]) -> Query:
        each_word = []
        for form, tagged in zip(self._forms, self._tagged, strict=True):
            by_id = sql.select(_PHOTO_ID).where(*_holding(tx, schema.photos, form), *within)
            named = sql.select(albums.c.album_id).where(*_holding(tx, albums, form))
            by_album = sql.select(album_photos.c.photo_id).where(
                tx.where(album_photos), album_photos.c.album_id.in_(named)
            )
            each_word.append(ids_of(sql.union_all(by_id, by_album, tagged)))
        return ids_of(sql.intersect(*each_word))


def confined_to(tx: Transaction, album_id: str, labels: Mapping[str, str]) -> list[Condition]:
    in_album = [tx.where(album_photos.alias(), album_id=album_id, photo_id=_PHOTO_ID)] if album_id else []
    return [*in_album, *labelled(tx, _PHOTO_ID, labels)]


def tags_holding(tx: Transaction, word: str, labels: Mapping[str, str]) -> sql.CompoundSelect[str]:
    """The identities of the tags that hold the word, in their name or in an alias."""
    form = searchable(word)
    in_alias = renamings.c.folded_former.contains(form, autoescape=True)
    return sql.union_all(
        tag_index.holding(tx.db, tx.library.uid, form), aliases.tags_called(tx, in_alias, tag_identity(word), labels)
    )


def _tagged(tx: Transaction, word: str, labels: Mapping[str, str]) -> Query:
    accepted = tx.where(taggings, state=State.ACCEPTED)
    return sql.select(taggings.c.photo_id).where(accepted, taggings.c.identity.in_(tags_holding(tx, word, labels)))


def _holding(tx: Transaction, table: sql.Table, form: str) -> list[Condition]:
    return [tx.where(table), table.c.folded_id.contains(form, autoescape=True)]


def ids_of(compound: sql.CompoundSelect[str]) -> Query:
    """SQLite takes no brackets round a part of a compound query."""
    return sql.select(compound.subquery().c.photo_id)
