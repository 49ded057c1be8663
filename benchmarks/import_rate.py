"""Import's rate beside that of bare decoding, SIFT and encoders on all cores, and the idle stack's memory.

    python -m benchmarks.import_rate [FOLDER]

Without a folder it makes 120 photos out of scikit-image's samples. It exits with 1 if a goal is missed.
"""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.report import goal
from benchmarks.stack import resident_bytes, running_stack, tagweave
from tagweave.domain.photos.working_copies import WORKING_SIDE
from tagweave.features import proposals, rootsift, token_grid
from tagweave.features.encoders.loading import (
    Encoder,
    Proposer,
    TokenEncoder,
    load_encoder,
    load_proposer,
    load_token_encoder,
)
from tagweave.interchange.folders import list_photos
from tagweave.runtime.settings import Settings

ROUNDS = 3
LEAST_RATIO, MOST_BYTES = 0.75, 2.5e9


def make_photos(folder: Path, count: int = 120) -> Path:
    names = ["astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg", "ihc.png"]
    random = np.random.default_rng(0)
    for number in range(count):
        photo = Image.open(str(files("skimage") / "data" / names[number % len(names)])).convert("RGB")
        turned = photo.rotate(random.uniform(-20, 20), Image.Resampling.BICUBIC)
        ImageOps.fit(turned, (1024, 768), bleed=random.uniform(0, 0.15)).save(folder / f"{number}.jpg", quality=90)
    return folder


def bare_seconds(paths: list[Path], encoder: Encoder, tokens: TokenEncoder, proposer: Proposer, workers: int) -> float:
    """No working copy, disk, catalog, index or gRPC."""

    def extract(path: Path) -> None:
        photo = Image.open(path).convert("RGB")
        photo.thumbnail((WORKING_SIDE, WORKING_SIDE))
        pixels = np.asarray(photo)
        rootsift.extract(pixels, photo.width, photo.height)
        token_grid.extract(pixels, tokens)
        encoder.embed_image(pixels)
        proposals.extract(pixels, photo.width, photo.height, proposer)

    with ThreadPoolExecutor(workers) as pool:
        started = time.perf_counter()
        list(pool.map(extract, paths))
        return time.perf_counter() - started


def use_every_model(photo: Path, scratch: Path, *, reads_text: bool) -> None:
    with Image.open(photo) as picture:
        side = min(picture.size)
    tagweave("find", "--file", photo, "--box", f"0,0,{side},{side}")
    if reads_text:
        (scratch / "album.csv").write_text(f'photo,album\n"{photo.absolute()}",one\n')
        (scratch / "words.txt").write_text("a word that is not built in\n")
        tagweave("annotate", scratch / "album.csv", "--vocabulary", scratch / "words.txt")


def main() -> bool:
    settings = Settings()
    encoder, tokens = load_encoder(settings.encoder, settings.models), load_token_encoder(settings.models)
    proposer = load_proposer(settings.models, settings.proposal_grid)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1]) if len(sys.argv) > 1 else make_photos(Path(scratch))
        paths = list(list_photos(folder).photos.values())
        print(f"{len(paths)} photos, {settings.encoder}, {settings.workers} workers")
        ratios, memory = [], []
        for _ in range(ROUNDS):
            bare = bare_seconds(paths, encoder, tokens, proposer, settings.workers)
            with tempfile.TemporaryDirectory() as data, running_stack(Path(data)) as server:
                fresh = resident_bytes(server)
                whole = tagweave("import", folder)
                use_every_model(paths[0], Path(scratch), reads_text=encoder.reads_text)
                memory.append(resident_bytes(server))
            ratios.append(bare / whole)
            rates = f"bare {len(paths) / bare:.2f} photos/s, import {len(paths) / whole:.2f} photos/s"
            print(f"{rates}; idle {fresh / 1e9:.2f} GB at the start, {memory[-1] / 1e9:.2f} GB after both jobs")
    ratio = statistics.median(ratios)
    quick = goal(f"import runs at {ratio:.0%} of the bare rate (at least {LEAST_RATIO:.0%})", ratio >= LEAST_RATIO)
    text = f"the idle stack holds at most {max(memory) / 1e9:.2f} GB (under {MOST_BYTES / 1e9} GB)"
    return goal(text, max(memory) < MOST_BYTES) and quick


if __name__ == "__main__":
    sys.exit(not main())
