"""A labelled set in a running stack, for a benchmark that writes to its library."""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from PIL import Image

from benchmarks.import_rate import make_photos
from benchmarks.objects.variants import write_variant_set
from benchmarks.stack import cpu_seconds, running_stack, tagweave, wait_until_quiet
from tagweave.cli.connection import connect
from tagweave.client import Client
from tagweave.evaluation.folder_set import read_folder_set
from tagweave.evaluation.labels import ObjectSet
from tagweave.runtime.client_settings import ClientSettings
from tagweave.runtime.settings import Settings
from tagweave.store.catalog.database import Catalog

_ARTWORKS = 6


@dataclass(frozen=True)
class ServedSet:
    labels: ObjectSet
    server: psutil.Process
    client: Client
    catalog: Catalog
    library_id: str

    def cpu_seconds(self) -> float:
        """Of all services, and of the caller."""
        return cpu_seconds(self.server) + time.thread_time()


@contextmanager
def served_set(description: str | None) -> Iterator[ServedSet]:
    """The one that the command line names."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path, nargs="?", help="a folder with photos/, queries.csv and truth.csv")
    parser.add_argument("--keep", type=Path, help="a data folder with that set imported and no objects; it is copied")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, data = arguments.set or _generated_set(Path(scratch)), Path(scratch, "data")
        if arguments.keep:
            shutil.copytree(arguments.keep, data)
        with running_stack(data) as server, connect() as client, closing(Catalog(Settings().catalog_location)) as db:
            tagweave("import", folder / "photos")
            wait_until_quiet(server)
            yield ServedSet(read_folder_set(folder), server, client, db, ClientSettings().library)


def _generated_set(scratch: Path) -> Path:
    print("no set was named, so this one is of generated packs and pages", flush=True)
    artworks = [Image.open(path) for path in sorted(make_photos(scratch, _ARTWORKS).glob("*.jpg"))]
    write_variant_set(scratch / "set", artworks)
    return scratch / "set"
