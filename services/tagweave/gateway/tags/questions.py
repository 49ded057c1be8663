"""Chooses the suggestions whose review would teach the most."""

from dataclasses import replace

from tagweave.domain.tags.history import Source
from tagweave.store.catalog import inbox
from tagweave.store.catalog.database import Page, Transaction
from tagweave.store.catalog.records import Tagging


def next_questions(tx: Transaction, wanted: inbox.Filter, count: int) -> list[Tagging]:
    found: list[Tagging] = []
    for source, choose in ((Source.PROPAGATED, _propagated), (Source.PREDICTED, _predicted)):
        if wanted.source in ("", source) and len(found) < count:
            found += choose(tx, replace(wanted, source=source), count - len(found))
    return found


def _propagated(tx: Transaction, wanted: inbox.Filter, count: int) -> list[Tagging]:
    return inbox.listed(tx, Page(count), wanted, best_first=True)


def _predicted(tx: Transaction, wanted: inbox.Filter, count: int) -> list[Tagging]:
    return inbox.listed(tx, Page(count), wanted, best_first=True)
