"""Python runs this as it starts, in each process of a test's server. See ../remembered_outputs.py."""

import sys

if sys.orig_argv[-2:] == ["serve", "features"]:
    import os
    import runpy
    from pathlib import Path

    from tagweave.runtime.rpc.serving import PROCESS_ENVIRONMENT

    os.environ.update(PROCESS_ENVIRONMENT)  # as the service does before it imports ONNX Runtime
    runpy.run_path(str(Path(__file__).parents[1] / "remembered_outputs.py"))["remembering"]()
