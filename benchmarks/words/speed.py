"""Times the tagging of a stored photo against 1,000 words, from reading its blobs to choosing its tags."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.report import goal, milliseconds
from benchmarks.words.samples import Sampler
from tagweave.annotator.tagging import AlbumScorer, Words, choose_tags
from tagweave.contexts.words.calibration import calibration_for
from tagweave.contexts.words.scoring import WordModel
from tagweave.domain.encoders import DEFAULT_ENCODER
from tagweave.domain.tags.vocabulary import built_in_vocabulary
from tagweave.domain.vision.proposals import Proposals
from tagweave.store.blobs.arrays import packed
from tagweave.store.blobs.storage import Blobs

_PHOTOS, _WORDS, _OTHER_WORDS = 50, 1000, 100
_GOAL_SECONDS = 0.01


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG files")
    parser.add_argument("--keep", type=Path, default=Path("build/words"), help="for what the models make of each photo")
    args = parser.parse_args()

    sampler, built_in = Sampler(DEFAULT_ENCODER, args.keep), built_in_vocabulary()
    others = [f"red {word}" for word in built_in[:_OTHER_WORDS]]
    words = Words(WordModel(sampler.words(built_in), calibration_for(DEFAULT_ENCODER)), sampler.words(others))
    scorer = AlbumScorer(None, words, [*built_in[: _WORDS - len(others)], *others])
    paths = sorted(args.photos.rglob("*.jpg"))[:_PHOTOS]
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        blobs = Blobs(Path(folder))
        for number, sample in enumerate(map(sampler.photo, paths)):
            blobs.write(f"{number}/embedding", packed({"embedding": sample.embedding}))
            blobs.write(f"{number}/proposals", packed(vars(sample.proposals)))
        blobs, before = Blobs(Path(folder)), time.process_time()  # anew, so that nothing comes from its memory
        for number in range(len(paths)):
            embedding = blobs.read_arrays(f"{number}/embedding")["embedding"]
            [scores] = scorer.scores(embedding[None], [Proposals(**blobs.read_arrays(f"{number}/proposals"))])
            choose_tags(scores.chances, None)
        seconds = (time.process_time() - before) / len(paths)
    text = f"a photo takes {milliseconds(seconds)} of processor time, against a goal of {milliseconds(_GOAL_SECONDS)}"
    sys.exit(not goal(text, seconds < _GOAL_SECONDS))


if __name__ == "__main__":
    main()
