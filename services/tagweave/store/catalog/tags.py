"""The one spelling in which a library shows each tag."""

from collections.abc import Collection

from tagweave.domain.tags import tag_identity
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.schema import tags


def intern(tx: Transaction, tag: str) -> str:
    """The tag's identity. Its spelling is kept if it is the first."""
    identity = tag_identity(tag)
    if not tx.first(tags, identity=identity):
        tx.insert(tags, identity=identity, tag=tag)
    return identity


def respell(tx: Transaction, tag: str) -> None:
    tx.update(tags, {"tag": tag}, identity=tag_identity(tag))
    tx.log("tag", tag)


def spellings(tx: Transaction) -> dict[str, str]:
    return {row.identity: row.tag for row in tx.rows(tx.select(tags))}


def spelled(tx: Transaction, identities: Collection[str]) -> list[str]:
    return [
        row.tag for row in tx.rows(tx.select(tags).where(tags.c.identity.in_(identities)).order_by(tags.c.identity))
    ]
