"""Which stored parts a library's model versions use."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from tagweave.contexts.manifest import GroupTable, Manifest
from tagweave.domain.errors import FailedPrecondition
from tagweave.runtime.calls import stop_if_cancelled
from tagweave.store.models import ModelStore


@dataclass(frozen=True)
class StoredParts:
    """One library's, for a training that stops once its caller has given up."""

    store: ModelStore
    library: str

    def write(self, part: bytes) -> str:
        stop_if_cancelled()
        return self.store.write(self.library, part)

    def holds(self, digest: str) -> bool:
        return self.store.holds(self.library, digest)


def prune_models(store: ModelStore, library: str, kept_versions: Iterable[str]) -> None:
    used = set()
    for version in kept_versions:
        used.add(version)
        with suppress(FailedPrecondition):  # a version that cannot be read has no use for its parts
            manifest = store.read(library, version, Manifest.from_bytes)
            used.update(manifest.parts)
            used.update(store.read(library, manifest.group_table, GroupTable.from_bytes).digests)
    store.keep_only(library, used)


def models_by_source(store: ModelStore, library: str, version: str) -> dict[str, str]:
    """The content hashes of a version's group models. Empty if it cannot be read, so that all are fitted again."""
    with suppress(FailedPrecondition):
        manifest = store.read(library, version, Manifest.from_bytes)
        table = store.read(library, manifest.group_table, GroupTable.from_bytes)
        return dict(zip(table.sources, table.digests, strict=True))
    return {}
