"""Runs a model only once on each input, for all the servers of a test session.

Tests import the same few pictures into hundreds of libraries, and the models are most of what an import costs.
The tests of the models themselves, in tests/features, and the chaos suite do without this.
"""

import hashlib
import os
import tempfile
from pathlib import Path
from unittest.mock import patch

FOLDER = "TESTS_REMEMBERED_OUTPUTS"  # the variable that names it


def environment():
    """What a server needs in order to remember, in a test session."""
    if FOLDER not in os.environ:
        return {}
    paths = [str(Path(__file__).with_name("site")), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {FOLDER: os.environ[FOLDER], "PYTHONPATH": os.pathsep.join(paths)}


def remembering():
    """A patch, under which the image models that this process loads remember."""
    import numpy as np  # not before the session has limited its threads

    from tagweave.features.encoders import encoder, towers

    class RememberingTower(towers.Tower):
        def __init__(self, graph):
            super().__init__(graph)
            self._graph, self._folder = graph, Path(os.environ[FOLDER])

        def run(self, values):
            digest = hashlib.sha256(f"{self._graph} {values.shape}".encode() + values.tobytes())
            file = self._folder / digest.hexdigest()
            if file.exists():
                with np.load(file) as outputs:
                    return list(outputs.values())
            outputs = super().run(values)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                np.savez(draft, *outputs)
            Path(draft.name).replace(file)
            return outputs

    return patch.object(encoder, "Tower", RememberingTower)
