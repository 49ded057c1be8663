"""What the last training made of each tag, and the tags that a person keeps or drops."""

from collections.abc import Mapping
from dataclasses import dataclass

import sqlalchemy as sql

from tagweave.domain.tags.identity import tag_identity
from tagweave.store.catalog import schema, tags
from tagweave.store.catalog.database import Page, Query, Transaction
from tagweave.store.catalog.records import VocabularyTag
from tagweave.store.catalog.schema import vocabulary

KEEP, DROP = "keep", "drop"


@dataclass(frozen=True, slots=True)
class Verdict:
    learned: bool = False
    photo_count: int = 0
    drop_reason: str = ""
    predictability: float | None = None

    def values(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__slots__}


def _spelled(tx: Transaction, **equal: object) -> Query:
    named = tx.where(schema.tags, identity=vocabulary.c.identity)
    return tx.select(vocabulary, **equal).add_columns(schema.tags.c.tag).join_from(vocabulary, schema.tags, named)


def listed(tx: Transaction, page: Page, learned: bool | None) -> list[VocabularyTag]:
    query = _spelled(tx) if learned is None else _spelled(tx, learned=learned)
    query = query.where(sql.or_(vocabulary.c.photo_count > 0, vocabulary.c.override != ""))
    return VocabularyTag.all(page.read(tx.db, query, vocabulary.c.photo_count, vocabulary.c.identity, descending=True))


def find(tx: Transaction, tag: str) -> VocabularyTag | None:
    return VocabularyTag.maybe(tx.db.execute(_spelled(tx, identity=tag_identity(tag))).first())


def overrides(tx: Transaction) -> dict[str, str]:
    return {row.identity: row.override for row in tx.rows(tx.select(vocabulary).where(vocabulary.c.override != ""))}


def override(tx: Transaction, tag: str, choice: str) -> VocabularyTag:
    """An empty choice leaves the tag to the cleaning."""
    tag = tags.present(tx, tag)
    if not tx.first(vocabulary, identity=tag_identity(tag)):
        tx.insert(vocabulary, identity=tags.intern(tx, tag), override="", **Verdict().values())
    query = _spelled(tx, identity=tag_identity(tag))
    [row] = tx.rows(query)
    if row.override != choice:
        tx.update(vocabulary, {"override": choice}, identity=row.identity)
        tx.log("vocabulary_tag", row.tag)
    return VocabularyTag.of(tx.rows(query)[0])


def set_verdicts(tx: Transaction, verdicts: Mapping[str, Verdict]) -> None:
    chosen = overrides(tx)
    tx.delete(vocabulary)
    rows = [
        {"library": tx.library.uid, "identity": identity, "override": chosen.get(identity, ""), **verdict.values()}
        for identity, verdict in {**dict.fromkeys(chosen, Verdict()), **verdicts}.items()
    ]
    if rows:
        tx.db.execute(vocabulary.insert(), rows)
