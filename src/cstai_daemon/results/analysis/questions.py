"""The user's own columns: `spec.measures` and `spec.requirements`."""

import math

import numpy as np

from cstai_daemon.results.analysis import curves
from cstai_daemon.results.analysis.circuit import spot_value
from cstai_daemon.results.analysis.quantities import quantity_of
from cstai_daemon.results.analysis.view import View
from cstai_daemon.results.arrays import Columns, Reals, finite
from cstai_daemon.results.columns import covers
from cstai_daemon.tasks.analysis import POWER_QUANTITIES, AnalysisSpec, Measure, Probe, Requirement
from cstai_daemon.tasks.channels import ChannelId, parse_channel


def answer(view: View | None, spec: AnalysisSpec, columns: Columns) -> tuple[Columns, list[str]]:
    """The new columns, and a note for each that has no value. Such a requirement fails."""
    answers: Columns = {each.name: view and _measure(view, each) for each in spec.measures}
    notes = [f"{name} cannot be had from this result" for name, v in answers.items() if v is None]
    for name, requirement in spec.named_requirements:
        margin = _margin(view, requirement, columns | answers)
        answers[f"{name}_pass"] = margin is not None and margin >= 0
        answers[f"{name}_margin"] = margin
        if margin is None:
            notes.append(f"{name} fails because its value cannot be had from this result")
    if spec.requirements:
        verdicts = [answers[f"{name}_pass"] for name, _ in spec.named_requirements]
        answers["requirements_pass"] = all(verdicts)
    return answers, notes


def _measure(view: View, measure: Measure) -> float | None:
    if measure.frequency_ghz is not None:
        return spot_value(
            view.whole, _channel(view, measure), measure.quantity, measure.span_ghz[0]
        )
    frequency_ghz, values = _over_band(view, measure)
    if measure.statistic == "mean":
        return finite(float(np.trapezoid(values, frequency_ghz) / np.ptp(frequency_ghz)))
    return finite(values.min() if measure.statistic == "min" else values.max())


def _margin(view: View | None, requirement: Requirement, columns: Columns) -> float | None:
    """How far the worst value is inside the bounds, in the quantity's own unit."""
    if requirement.column is not None:
        values = np.array([columns.get(requirement.column)], dtype=float)
    elif view is None:
        return None
    elif requirement.frequency_ghz is not None:
        channel, at_ghz = _channel(view, requirement), requirement.frequency_ghz
        values = np.array([spot_value(view.whole, channel, requirement.quantity, at_ghz)], float)
    else:
        _, values = _over_band(view, requirement)
    above = math.inf if requirement.min is None else values.min() - requirement.min
    below = math.inf if requirement.max is None else requirement.max - values.max()
    return finite(np.minimum(above, below))


def _over_band(view: View, probe: Probe) -> tuple[Reals, Reals]:
    frequency_ghz = view.whole.frequency_ghz
    values = quantity_of(view.whole, _channel(view, probe), probe.quantity)
    if not covers((frequency_ghz[0], frequency_ghz[-1]), probe.span_ghz):
        values = values * np.nan
    return curves.stretch(frequency_ghz, values, *probe.span_ghz)


def _channel(view: View, probe: Probe) -> ChannelId:
    if probe.channel:
        return parse_channel(probe.channel)
    if probe.quantity in POWER_QUANTITIES and view.incident:
        return view.whole.driven_by(view.incident)[0]
    return view.channel
