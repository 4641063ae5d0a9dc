"""Timing several subjects in turns, so that the machine's moods affect all alike."""

import statistics
import time
from collections.abc import Callable


def medians_ms(subjects: list[Callable[[], object]], rounds: int, repeats: int) -> list[float]:
    samples: list[list[float]] = [[] for _ in subjects]
    for _ in range(rounds):
        for subject, times_ms in zip(subjects, samples, strict=True):
            for _ in range(repeats):
                start = time.perf_counter()
                subject()
                times_ms.append((time.perf_counter() - start) * 1000)
    return [statistics.median(times_ms) for times_ms in samples]
