"""A quicker import of Keras, for a process that is Tracemend's own. A caller's process is left as it is."""

import gc
import os
import sys

from tracemend.methods import Method

_UNUSED = ("matplotlib", "scipy.signal", "sklearn", "jax")
"""Keras and TensorFlow spend seconds on importing these if they are installed, and do without them if not."""


def preload(method: Method) -> None:
    backend = os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    hidden = [name for name in _UNUSED if name != backend and name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    gc.disable()  # importing makes a million objects, and none of them is garbage
    try:
        method.load()
    finally:
        gc.freeze()
        gc.enable()
        for name in hidden:
            del sys.modules[name]
