"""Which stored parts a library's model versions use."""

from collections.abc import Iterable
from contextlib import suppress

from tagweave.contexts.manifest import GroupTable, Manifest
from tagweave.domain.errors import FailedPrecondition
from tagweave.store.models import ModelStore


def prune_models(store: ModelStore, library: str, kept_versions: Iterable[str]) -> None:
    used = set()
    for version in kept_versions:
        used.add(version)
        with suppress(FailedPrecondition):  # a version that cannot be read has no use for its parts
            manifest = store.read(library, version, Manifest.from_bytes)
            used.update(manifest.parts)
            used.update(store.read(library, manifest.group_table, GroupTable.from_bytes).digests)
    store.keep_only(library, used)
