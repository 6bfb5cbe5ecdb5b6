"""The only code that knows which back end Keras runs on, and on which device."""

import os
import threading
from collections.abc import Callable
from contextlib import nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import replace
from functools import cache, wraps
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # XLA does the arithmetic; this only adds a banner
# Workers share a GPU, so none may claim all of its memory at the start.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import keras
from keras import ops

from tracemend.errors import SettingsError
from tracemend.methods import Suggest
from tracemend.methods.events import Events
from tracemend.methods.findings import Findings
from tracemend.progress import Progress, Report
from tracemend.settings import Settings

__all__ = ["Tensor", "compiled", "for_device", "keras", "on_device", "on_this_device", "ops", "require_device"]

Tensor = Any

_GPU_FACTOR = 4
_chosen = ContextVar("device", default="auto")


@cache
def _gpu() -> str:
    """The name of the first GPU that the back end sees; "" if it sees none."""
    if keras.backend.backend() == "jax":
        import jax

        return next((found.device_kind for found in jax.devices() if found.platform == "gpu"), "")
    import tensorflow as tf

    for gpu in tf.config.list_physical_devices("GPU"):
        return tf.config.experimental.get_device_details(gpu).get("device_name", gpu.name)
    return ""


def _gpu_in_use() -> str:
    return "" if _chosen.get() == "cpu" else _gpu()


def for_device(size: int) -> int:
    """How much to hand over in one call, given what suits a CPU. A GPU waits for calls, and not for arithmetic."""
    return size * _GPU_FACTOR if _gpu_in_use() else size


def require_device(device: str) -> None:
    if (backend := keras.backend.backend()) not in ("tensorflow", "jax"):
        raise SettingsError("The networks run on TensorFlow or on JAX. Set KERAS_BACKEND to tensorflow or jax.")
    if device == "gpu" and not _gpu():
        raise SettingsError(
            f"A GPU was asked for, but Keras's {backend} back end sees none. It needs an NVIDIA driver and CUDA, "
            "which Tracemend's gpu extra adds to TensorFlow on Linux. To use the CPU, set the device to auto."
        )


def on_device(suggest: Suggest) -> Suggest:
    """Run a method on the device that its settings ask for, and name that in its progress and its findings."""

    @wraps(suggest)
    def run(events: Events, settings: Settings, report: Report) -> Findings:
        require_device(settings.device)
        _chosen.set(settings.device)
        name = f"GPU ({_gpu()})" if _gpu_in_use() else "CPU"
        report(Progress("Preparing the network", 0.03, device=name))
        found = on_this_device(suggest)(events, settings, lambda progress: report(replace(progress, device=name)))
        return replace(found, device=name)

    return run


def on_this_device[Result](job: Callable[..., Result]) -> Callable[..., Result]:
    """The job, bound to the calling thread's device. Another thread would start on the back end's default."""
    context = copy_context()

    def placed(*arguments: Any) -> Result:
        with keras.device("cpu:0") if _chosen.get() == "cpu" else nullcontext():
            return job(*arguments)

    return lambda *arguments: context.copy().run(placed, *arguments)


def compiled(function: Callable[..., Any], fused: bool) -> Callable[..., Any]:
    """A pure function of tensors, compiled once for each shape of its arguments. Threads may share it.

    A `fused` one goes through XLA, which runs a training step three times as fast but takes four times as long to
    compile. JAX has no other way.
    """
    if keras.backend.backend() == "jax":
        import jax

        return jax.jit(function)
    import tensorflow as tf

    traced = tf.function(function, jit_compile=fused, autograph=False)
    ready: dict[tuple[Any, ...], Callable[..., Any]] = {}
    tracing = threading.Lock()

    def call(*arguments: Any) -> Any:
        tensors = tf.nest.map_structure(tf.convert_to_tensor, arguments)
        shapes = (_gpu_in_use(), *(tuple(tensor.shape) for tensor in tf.nest.flatten(tensors)))
        with tracing:
            if shapes not in ready:
                ready[shapes] = traced.get_concrete_function(*tensors)
        return ready[shapes](*tensors)

    return call
