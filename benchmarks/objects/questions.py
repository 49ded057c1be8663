"""Times five answers and the next questions against one search, and the relearning that goes on behind them."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.objects.trials import Truth
from benchmarks.report import goal, milliseconds
from benchmarks.stack import resident_bytes, running_stack, tagweave, wait_until_quiet
from tagweave.cli.connection import connect
from tagweave.domain.vision.box import Box
from tagweave.evaluation.folder_set import read_folder_set

_OBJECTS, _ANSWERS = 3, 5
_MOST = 3  # times one search


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with photos/, queries.csv and truth.csv")
    parser.add_argument("--keep", type=Path, help="a data folder with that set imported; it gains tags")
    arguments = parser.parse_args()
    labels = read_folder_set(arguments.set)
    truth, queries = Truth(labels.truth), list({query.object: query for query in labels.queries}.values())[:_OBJECTS]
    searching = asking = relearning = 0.0
    with tempfile.TemporaryDirectory() as scratch, running_stack(arguments.keep or Path(scratch)) as server:
        tagweave("import", arguments.set / "photos")
        with connect() as client:
            for query in queries:
                client.operations.wait(client.objects.propagate(query.photo, query.object, query.box))
                client.standing_objects.wait()
                asked = client.tags.questions(_ANSWERS, tag=query.object)
                boxes = (Box(each.box.x0, each.box.y0, each.box.x1, each.box.y1) for each in asked)
                wrong = [
                    each
                    for each, box in zip(asked, boxes, strict=True)
                    if truth.is_wrong(query.object, each.photo_id, box)
                ]
                wait_until_quiet(server)
                started = time.perf_counter()
                client.objects.find(query.photo, query.box)
                searched = time.perf_counter()
                client.tags.review(accept=[each for each in asked if each not in wrong], reject=wrong)
                client.tags.questions(_ANSWERS, tag=query.object)
                ready = time.perf_counter()
                client.standing_objects.wait()
                searching, asking = searching + searched - started, asking + ready - searched
                relearning += time.perf_counter() - ready
        wait_until_quiet(server)
        print(f"the idle stack then holds {resident_bytes(server) / 1e9:.2f} GB")
    print(f"relearning takes {relearning / len(queries):.1f} s for an object")
    ours, theirs = (milliseconds(each / len(queries)) for each in (asking, searching))
    text = f"answers and questions take {ours}, and a search {theirs}"
    return goal(f"{text} (at most {_MOST} times that)", asking <= _MOST * searching)


if __name__ == "__main__":
    sys.exit(not main())
