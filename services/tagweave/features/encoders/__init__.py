"""Pretrained image and text encoders, run as int8 ONNX graphs."""

import os

# ONNX Runtime reports to its maker unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
