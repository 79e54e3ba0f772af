"""Lets the core load ONNX Runtime from the onnxruntime package."""

import importlib.util
import os

from . import _core


def register_package() -> None:
    """Give the core the directory of the package's C library, if it is installed, without importing the package."""
    try:
        spec = importlib.util.find_spec("onnxruntime")
    except ValueError:  # sys.modules holds a stand-in that has no __spec__.
        return
    if spec is not None and spec.origin is not None:
        _core.set_onnx_runtime_directory(os.fsencode(os.path.join(os.path.dirname(spec.origin), "capi")))
