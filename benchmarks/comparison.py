"""One line of the benchmark table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Comparison:
    """Our figure beside a baseline from the same run. Smaller is better for both."""

    what: str
    ours: float
    baseline: float
    baseline_name: str
    unit: str
    max_ratio: float | None
    """The target for ours / baseline; None only reports it."""

    @property
    def ratio(self) -> float:
        return self.ours / self.baseline

    @property
    def met(self) -> bool:
        return self.max_ratio is None or self.ratio <= self.max_ratio
