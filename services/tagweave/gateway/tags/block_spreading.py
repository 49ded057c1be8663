"""Carries new blocks to the near duplicates that the machine has tagged already.

The call that made a block does this before it answers. The arrival worker finishes what it leaves.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable

from tagweave.domain.tags.forms import forms_of
from tagweave.domain.tags.vocabulary import concept_of, kinds_of
from tagweave.gateway.backends.alignment import Comparer
from tagweave.gateway.backends.concurrency import batches
from tagweave.gateway.operations.transient_errors import is_transient
from tagweave.gateway.tags import near_duplicates
from tagweave.store.catalog import blocks
from tagweave.store.catalog.database import Catalog, Library, Transaction
from tagweave.store.catalog.records import Picture

logger = logging.getLogger(__name__)

_BLOCKS_A_BATCH = 32
_PICTURES_A_STEP = 32
_PASSES = 5
_PATIENCE_SECONDS = 10  # of a call, well within a client's deadline


def spread_now(catalog: Catalog, comparer: Comparer, library_id: str) -> None:
    """It raises nothing, since the caller's own write is stored."""
    end = time.monotonic() + _PATIENCE_SECONDS

    def hold() -> None:
        if time.monotonic() > end:
            raise TimeoutError

    try:
        while spread_next(catalog, comparer, library_id, hold):
            hold()
    except Exception as error:
        logger.info("blocks of %r will reach near duplicates later: %r", library_id, error)


def spread_next(
    catalog: Catalog,
    comparer: Comparer,
    library: str | Library,
    hold: Callable[[], None],
    *,
    pass_over_failures: bool = False,
) -> bool:
    """One batch, and says whether there was one. `hold` is called between steps, and raises to stop."""
    with catalog.reading(library) as tx:
        library, waiting = tx.library, blocks.pending(tx, _BLOCKS_A_BATCH)
        unseen = {identity: _tagged(tx, identity) for identity in {row.identity for row in waiting}}
    if not waiting:
        return False
    seen = defaultdict[str, set[Picture]](set)
    # Photos that were tagged meanwhile get a short pass of their own. Starting afresh would never end during an import.
    for _ in range(_PASSES):
        pairs: list[near_duplicates.Pair] = []
        for identity, pictures in unseen.items():
            blocked = {Picture.shown_by(row): {identity} for row in waiting if row.identity == identity}
            for some in batches(sorted(pictures, key=lambda each: each.photo_id), _PICTURES_A_STEP):
                hold()
                try:
                    pairs += near_duplicates.pairs_among(comparer, library, blocked, dict.fromkeys(some, (identity,)))
                except Exception as error:
                    if not pass_over_failures or is_transient(error):
                        raise
                    logger.exception("a block of %r passes over some photos", library.library_id)
            seen[identity] |= pictures
        with catalog.writing(library) as tx:
            unseen = {identity: new for identity in unseen if (new := _tagged(tx, identity) - seen[identity])}
            near_duplicates.inherit(tx, pairs)
            for row in waiting:
                if row.identity not in unseen and near_duplicates.is_current(tx, Picture.shown_by(row)):
                    blocks.mark_spread(tx, row)
        if not (waiting := [row for row in waiting if row.identity in unseen]):
            break
    return True


def _tagged(tx: Transaction, identity: str) -> set[Picture]:
    concept = concept_of(identity)
    kinds = [each.word for each in kinds_of(concept)] if concept else []
    return set(blocks.pictures_with_unreviewed(tx, sorted(forms_of(identity).union(kinds))))
