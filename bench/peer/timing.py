"""How the peers time a step, which is as measure.tfs does."""

import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Step = Callable[[], Any]


def data(shape: list[int], scale: float = 1.0) -> Any:
    return (np.sin((np.arange(math.prod(shape)) % 1009).astype(np.float32)) * np.float32(scale)).reshape(shape)


def measure(step: Step) -> float:
    def seconds_per_step(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            step()
        return (time.perf_counter() - start) / steps

    step()
    steps = 1
    while seconds_per_step(steps) * steps < 0.04:
        steps *= 2
    return statistics.median(seconds_per_step(steps) for _ in range(9))
