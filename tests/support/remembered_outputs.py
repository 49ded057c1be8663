"""Runs a model, or SIFT, only once on each input, for all the servers of a test session.

Tests import the same few pictures into hundreds of libraries, and describing them is most of what an import costs.
The tests of the models themselves, in tests/features, and `make chaos` do without this.
"""

import hashlib
import os
import tempfile
import threading
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from unittest.mock import patch

FOLDER = "TESTS_REMEMBERED_OUTPUTS"  # the variable that names it

_loading = threading.Lock()


def environment():
    """What a server needs in order to remember, in a test session."""
    if FOLDER not in os.environ:
        return {}
    paths = [str(Path(__file__).with_name("site")), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {FOLDER: os.environ[FOLDER], "PYTHONPATH": os.pathsep.join(paths)}


def remembering():
    """From now until the returned context ends, SIFT and the models that this process loads remember."""
    import numpy as np  # not before the session has limited its threads

    from tagweave.domain.vision.local_features import LocalFeatures
    from tagweave.features import rootsift, token_grid
    from tagweave.features.encoders import dinov2, encoder, towers

    folder, loaded, extract = Path(os.environ[FOLDER]), cache(towers.Tower), rootsift._features

    def remembered(work, values, compute):
        file = folder / hashlib.sha256(f"{work} {values.shape}".encode() + values.tobytes()).hexdigest()
        if file.exists():
            with np.load(file) as outputs:
                return list(outputs.values())
        outputs = compute()
        with suppress(OSError):  # a test may have limited the size of this process's files
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                np.savez(draft, *outputs)
            Path(draft.name).replace(file)
        return outputs

    class RememberingTower(towers.Tower):
        """Its graph is loaded for the first input that is new."""

        def __init__(self, graph):
            self._graph = graph

        def run(self, values):
            def compute():
                with _loading:
                    tower = loaded(self._graph)
                return tower.run(values)

            return remembered(self._graph, values, compute)

    def local_features(pixels, *how):
        return LocalFeatures(*remembered(how, pixels, lambda: vars(extract(pixels, *how)).values()))

    def as_for_tokens(pixels, *_):
        """DINOv2 embeds a picture from the patches of its token grid, so that one run gives both."""
        return dinov2.patch_grid(pixels, *token_grid.shape(pixels))

    patches = ExitStack()
    for module, name, replacement in (
        (encoder, "Tower", RememberingTower),
        (towers, "Tower", RememberingTower),
        (rootsift, "_features", local_features),
        (dinov2, "patches", as_for_tokens),
    ):
        patches.enter_context(patch.object(module, name, replacement))
    return patches
