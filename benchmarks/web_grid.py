"""How the web page's grid behaves in a large library, in headless Chromium with no GPU.

    python -m benchmarks.web_grid [--photos 10000]

The photos are a few pictures under many ids. Each id has its own thumbnail address, so none comes from a cache.
"""

import argparse
import io
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.report import goal, milliseconds, print_table
from benchmarks.stack import running_stack
from tagweave.cli.connection import connect
from tagweave.runtime.settings import Settings
from tagweave.store.catalog import contents, photos
from tagweave.store.catalog.database import Catalog
from tagweave.web.links import fresh_link

_LIBRARY = "grid"
_SAMPLES = ("astronaut.png", "coffee.png", "chelsea.png")
_ROUNDS = 3
_FRAMES = 120
_FRAME_SECONDS = 1 / 60

_SHOWN = """(last) => {
  const cells = [...document.querySelectorAll(".cell")].filter((cell) => {
    const { top, bottom } = cell.getBoundingClientRect();
    return bottom > 140 && top < innerHeight;
  });
  return cells.some((cell) => cell.ariaPosInSet == last) && cells.every((cell) => cell.querySelector(".loaded"));
}"""
_SCROLL = """async (frames) => {
  for (let frame = 0; frame < frames; frame++) {
    document.querySelector(".grid").scrollTop -= 120;
    await new Promise(requestAnimationFrame);
  }
}"""


def fill_library(count: int) -> None:
    checksums = []
    with connect() as client:
        client.libraries.create(_LIBRARY, auto_predict=False)
        for number, name in enumerate(_SAMPLES):
            file = io.BytesIO()
            Image.open(str(files("skimage") / "data" / name)).convert("RGB").resize((2048, 1536)).save(file, "JPEG")
            checksums.append(client.photos.in_library(_LIBRARY).add(f"{number:06}.jpg", file.getvalue()).checksum)
    with closing(Catalog(Settings().catalog_location)) as catalog, catalog.writing(_LIBRARY) as tx:
        stored = [each for checksum in checksums if (each := contents.by_checksum(tx, checksum, searchable=True))]
        for number in range(len(stored), count):
            photos.add(tx, f"{number:06}.jpg", stored[number % len(stored)])


def timed(act: Callable[[], object], wait: Callable[[], object]) -> float:
    started = time.perf_counter()
    act()
    wait()
    return time.perf_counter() - started


def measure(page: Page, link: str, count: int) -> dict[str, float]:
    page.add_init_script(f"localStorage.user = 'benchmark'; localStorage.library = '{_LIBRARY}'")
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def metric(name: str) -> float:
        return float(next(m["value"] for m in devtools.send("Performance.getMetrics")["metrics"] if m["name"] == name))

    def shown(place: int) -> Callable[[], object]:
        return lambda: page.wait_for_function(_SHOWN, arg=place, polling=20)

    seconds = {"first screen": timed(lambda: page.goto(link), shown(1))}
    seconds["jump to the end"] = timed(lambda: page.keyboard.press("End"), shown(count))
    before = metric("TaskDuration")
    page.evaluate(_SCROLL, _FRAMES)
    seconds["main thread, a frame of scrolling"] = (metric("TaskDuration") - before) / _FRAMES
    selected = page.get_by_text(f"{count:,} selected")
    seconds["select all"] = timed(lambda: page.keyboard.press("Control+a"), selected.wait_for)
    print(f"{page.locator('.cell').count()} cells, {metric('JSHeapUsedSize') / 2**20:.0f} MB of script heap")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=10_000)
    count = parser.parse_args().photos
    rounds = []
    with tempfile.TemporaryDirectory() as folder, running_stack(Path(folder)), sync_playwright() as playwright:
        fill_library(count)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for _ in range(_ROUNDS):
            with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
                rounds.append(measure(context.new_page(), fresh_link(Path(folder)), count))
    medians = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    print_table({f"{count:,} photos": {name: milliseconds(seconds) for name, seconds in medians.items()}})
    smooth = medians["main thread, a frame of scrolling"] < _FRAME_SECONDS
    raise SystemExit(0 if goal("scrolling leaves the main thread time for 60 frames a second", smooth) else 1)


if __name__ == "__main__":
    main()
