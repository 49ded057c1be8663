import os

from tagweave.runtime.serving import PROCESS_ENVIRONMENT

# Before any test module imports NumPy or ONNX Runtime.
os.environ.update(PROCESS_ENVIRONMENT)
