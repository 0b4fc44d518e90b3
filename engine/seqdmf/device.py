"""Where training runs, and how each kind of device is kept busy."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

import torch
from torch import Tensor

from engine.errors import SeqrecError

_EAGER_CALLS = 3


def choose_device(name: Literal["auto", "cpu", "cuda"]) -> torch.device:
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise SeqrecError(
            "PyTorch finds no CUDA device. Check the driver with nvidia-smi, "
            "or train with --device cpu."
        )
    return torch.device("cpu")


@contextmanager
def fast_math(threads: int) -> Iterator[None]:
    """Use at most `threads`, and let float32 products round where the hardware gains by it.

    On a CPU this also moves them to oneDNN, which is twice as fast as MKL on AMD. It keeps a
    kernel for each shape that it meets, so it is for loops whose shapes repeat.
    """
    cpu, cuda = torch.backends.mkldnn.matmul, torch.backends.cuda.matmul  # type: ignore[attr-defined]
    before = cpu.fp32_precision, cuda.fp32_precision, torch.get_num_threads()
    cpu.fp32_precision, cuda.fp32_precision = "bf16", "tf32"
    torch.set_num_threads(min(threads, before[2]))
    try:
        yield
    finally:
        cpu.fp32_precision, cuda.fp32_precision = before[:2]
        torch.set_num_threads(before[2])


def step_runner(device: torch.device) -> Callable[..., None]:
    """Call it with a step, the same each time, and the step's inputs."""
    return Graphed() if device.type == "cuda" else operator.call


class Graphed:
    """Runs a step as one CUDA graph, since launching its small kernels costs more than they do.

    The step must keep its shapes, never wait for the host, and change its state in place.

    It is not kept here, as its owner would then be in a cycle. The garbage collector could free
    that cycle's graph in the middle of a later capture, when CUDA forbids such calls.
    """

    def __init__(self) -> None:
        self._calls = 0
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        self._graph = torch.cuda.CUDAGraph()
        self._inputs: list[Tensor] = []

    def __call__(self, step: Callable[..., None], *inputs: Tensor) -> None:
        self._calls += 1
        if self._calls <= _EAGER_CALLS:
            self._warm_up(step, *inputs)
            return
        if not self._inputs:
            self._inputs = [tensor.clone() for tensor in inputs]
            with torch.cuda.graph(self._graph, stream=self._stream):
                step(*self._inputs)  # recorded, not run
        for held, tensor in zip(self._inputs, inputs, strict=True):
            held.copy_(tensor)
        self._graph.replay()

    def _warm_up(self, step: Callable[..., None], *inputs: Tensor) -> None:
        """Libraries set up their workspaces on first use of a stream, which capture forbids."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            step(*inputs)
        torch.cuda.current_stream().wait_stream(self._stream)
