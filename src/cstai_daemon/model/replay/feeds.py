"""Ports and lumped elements placed among the final solids, in metres."""

import json
import math
from collections.abc import Sequence
from typing import Literal

from cstai_daemon.model import shapes, vectors
from cstai_daemon.model.findings import Unbuildable
from cstai_daemon.model.geometry import (
    Box,
    DiscretePort,
    Face,
    FloquetPort,
    LumpedElement,
    Shape,
    Vector,
    WaveguidePort,
)
from cstai_daemon.model.replay import picked, setup
from cstai_daemon.model.replay.calls import Form
from cstai_daemon.model.replay.state import Model, Record, built
from cstai_daemon.model.source import ResolvedPort
from cstai_daemon.model.vba.values import quote, to_text
from cstai_daemon.model.vectors import scale, with_component


class Feeds:
    """`conductors` are in project units. `resolved` is where CST last put the ports, and
    `is_current` says that no parameter has changed since."""

    def __init__(
        self,
        model: Model,
        conductors: Sequence[Shape],
        unit_m: float,
        resolved: dict[int, ResolvedPort],
        *,
        is_current: bool,
    ) -> None:
        self._model = model
        self._conductors = conductors
        self._unit_m = unit_m
        self._resolved = resolved
        self._is_current = is_current

    def discrete_port(self, number: int, record: Record) -> DiscretePort:
        form = record.form
        if form.keyword("type", "sparameter") != "sparameter":
            raise form["type"].refusal("only S-parameter ports are built")
        if (impedance_ohm := form.number("impedance", 50.0)) <= 0:
            raise form["impedance"].refusal("the impedance must be positive")
        ends = self._ends(
            record, self._resolved_place(number, record), form.flag("localcoordinates")
        )
        if ends is None:
            raise _stale(record, f"port {number}", _discrete_block(number, record))
        if record.kind == "face":
            self._model.findings.approximate(
                f"the face port {number} is a narrow sheet between the middles of its two edges"
            )
        start, end = ends[::-1] if form.flag("invertdirection") else ends
        radius_m = form.number("radius", 0.0) * self._unit_m
        return DiscretePort(
            number=number, start_m=start, end_m=end, impedance_ohm=impedance_ohm, radius_m=radius_m
        )

    def lumped_element(self, name: str, record: Record) -> LumpedElement:
        form = record.form
        circuit = form.keyword("settype", "rlcserial")
        if circuit not in ("rlcserial", "rlcparallel"):
            raise form["settype"].refusal("only RLCSerial and RLCParallel are built")
        if (ends := self._ends(record, None, is_local=True)) is None:
            raise _stale(record, f"the element {quote(name)}", None)
        return LumpedElement(
            name=name,
            start_m=ends[0],
            end_m=ends[1],
            circuit="series" if circuit == "rlcserial" else "parallel",
            resistance_ohm=form.number("setr", 0.0),
            inductance_h=form.number("setl", 0.0),
            capacitance_f=form.number("setc", 0.0),
        )

    def waveguide_port(self, number: int, record: Record, domain: Box) -> WaveguidePort:
        """`domain` is CST's calculation box, in project units."""
        form = record.form
        form.require_known()
        form.require_off("singleended")
        if form.flag("adjustpolarization"):
            raise form["adjustpolarization"].refusal("a mode's polarisation cannot be chosen")
        if form.keyword("shield", "none") != "none":
            self._model.findings.approximate(f"the shield of port {number} is not built")
        if form.keyword("coordinates", "free") == "picks":
            face, area = self._picked_area(number, record)
        else:
            face, area = _stated_area(record, domain)
        if sum(low == high for low, high in zip(area.low_m, area.high_m, strict=True)) != 1:
            raise form.refusal(f"port {number} has no area")
        return WaveguidePort(
            number=number,
            face=face,
            low_m=scale(area.low_m, self._unit_m),
            high_m=scale(area.high_m, self._unit_m),
            modes=max(1, round(form.number("numberofmodes", 1.0))),
            reference_plane_m=form.number("referenceplanedistance", 0.0) * self._unit_m,
        )

    def floquet_port(self, face: Literal["zmin", "zmax"]) -> FloquetPort:
        form = setup.floquet_settings(self._model, face)
        form.require_off("setcustomizedlistflag", "setusecircularpolarization")
        if (fixed := form.latest.get("setpolarizationindependentofscananglephi")) and fixed.flag(1):
            raise fixed.refusal("TE and TM always follow the scan angle")
        modes = round(form.number("setnumberofmodesconsidered", 2.0))
        if modes > 2:
            self._model.findings.approximate(
                f"the Floquet port {face.title()} has TE(0,0) and TM(0,0) only, not {modes} modes"
            )
        distance_m = form.number("setdistancetoreferenceplane", 0.0) * self._unit_m
        return FloquetPort(face=face, modes=min(max(modes, 1), 2), reference_plane_m=distance_m)

    def _resolved_place(self, number: int, record: Record) -> ResolvedPort | None:
        place = None if record.is_edit else self._resolved.get(number)
        return place if place and (place.face is None) == (record.kind != "waveguide") else None

    def _ends(
        self, record: Record, resolved: ResolvedPort | None, is_local: bool
    ) -> tuple[Vector, Vector] | None:
        """In metres. None if an end was picked and its place is not sure."""
        form = record.form
        form.require_known()
        if form.text("wire", ""):
            raise form["wire"].refusal("its place is given by a wire")
        frame = built(record.frame.placement) if is_local else vectors.IDENTITY
        (first_picked, first), (second_picked, second) = _end(form, 1), _end(form, 2)
        ends: tuple[Vector, Vector] | None = frame.point(first), frame.point(second)
        if first_picked or second_picked:
            stated = [(first, second)]
            if resolved and first_picked and second_picked:
                stated.insert(0, (resolved.first, resolved.second))
            else:
                resolved = None
            candidates = [(frame.point(a), frame.point(b)) for a, b in stated]
            sure = (c for c in candidates if self._holds(record, c, (first_picked, second_picked)))
            ends = candidates[0] if resolved and self._is_current else next(sure, None)
        if ends and ends[0] == ends[1]:
            raise form.refusal("its two ends are the same point")
        return ends and (scale(ends[0], self._unit_m), scale(ends[1], self._unit_m))

    def _holds(self, record: Record, ends: tuple[Vector, Vector], flags: tuple[bool, bool]) -> bool:
        tolerance = 1e-5 * math.dist(*ends)
        return all(
            picked.bridges(self._conductors, end, other)
            and picked.marks_point(self._model, record.picks[-2:], end, tolerance)
            for end, other, is_picked in zip(ends, ends[::-1], flags, strict=True)
            if is_picked
        )

    def _picked_area(self, number: int, record: Record) -> tuple[Face, Box]:
        form, resolved = record.form, self._resolved_place(number, record)
        saved = [shapes.box_around((resolved.first, resolved.second))] if resolved else []
        if resolved and resolved.face and self._is_current and not any(map(any, _margins(form))):
            return resolved.face, saved[0]
        for area in (*saved, _ranges(form)):
            face = _facing(record, area)
            if face and picked.marks_rectangle(self._model, record.picks, area):
                return face, _widened(form, face, area)
        raise _stale(record, f"port {number}", _waveguide_block(number, record))


def _end(form: Form, which: int) -> tuple[bool, Vector]:
    """Whether the end was picked, and its numbers. Old releases write `Point1`."""
    call = form.last(f"setp{which}", f"point{which}") or form[f"setp{which}"]
    if call.method.startswith("setp"):
        return call.flag(0), call.point(1)
    return form.flag("usepickedpoints"), call.point()


def _ranges(form: Form) -> Box:
    spans = (form.span(f"{axis}range") for axis in "xyz")
    return shapes.box_around(map(vectors.vector, zip(*spans, strict=True)))


def _margins(form: Form) -> list[tuple[float, float]]:
    return [form.span(f"{axis}rangeadd", (0.0, 0.0)) for axis in "xyz"]


def _widened(form: Form, face: Face, area: Box) -> Box:
    margins = _margins(form)
    margins["xyz".index(face[0])] = (0.0, 0.0)
    below, above = map(vectors.vector, zip(*margins, strict=True))
    return Box(vectors.subtract(area.low_m, below), vectors.add(area.high_m, above))


def _facing(record: Record, area: Box) -> Face | None:
    """A picked port fires into the solid whose face was picked, unless it is "negative"."""
    solids = list(filter(None, map(picked.picked_shape, record.picks)))
    tolerance = 1e-6 * math.dist(area.low_m, area.high_m)
    flat = [i for i in range(3) if area.high_m[i] - area.low_m[i] <= tolerance]
    if len(flat) != 1 or not solids:
        return None
    (axis,), box = flat, shapes.bounding_box(*solids)
    at_low, at_high = (
        abs(s[axis] - area.low_m[axis]) <= tolerance for s in (box.low_m, box.high_m)
    )
    if at_low == at_high:
        return None
    is_reversed = record.form.keyword("orientation", "positive") == "negative"
    return setup.FACES[2 * axis + (at_high != is_reversed)]


def _stated_area(record: Record, domain: Box) -> tuple[Face, Box]:
    form = record.form
    face = next((face for face in setup.FACES if face == form.keyword("orientation")), None)
    if face is None:
        reason = "a port by coordinates needs xmin ... zmax; CST would silently take zmin"
        raise form["orientation"].refusal(reason)
    axis, is_max = divmod(setup.FACES.index(face), 2)
    on_bound = (domain.high_m if is_max else domain.low_m)[axis]
    coordinates = form.keyword("coordinates", "free")
    if coordinates == "full":
        area, plane = domain, on_bound
    elif coordinates != "free":
        raise form["coordinates"].refusal()
    elif record.frame.placement != vectors.IDENTITY:
        hint = 'Define the port after WCS.ActivateWCS "global".'
        raise form.refusal("releases differ on whether its ranges follow the active WCS", hint)
    elif any(map(any, _margins(form))):
        raise form.refusal("RangeAdd belongs to picked ports", "Widen the ranges themselves.")
    else:
        default = {axis: (on_bound, on_bound)}
        spans = [form.span(f"{name}range", default.get(i)) for i, name in enumerate("xyz")]
        area = shapes.box_around(map(vectors.vector, zip(*spans, strict=True)))
        plane = (area.high_m if is_max else area.low_m)[axis]
        plane = on_bound if form.flag("portonbound") else plane
    return face, Box(
        with_component(area.low_m, axis, plane), with_component(area.high_m, axis, plane)
    )


def _stale(record: Record, what: str, block: str | None) -> Unbuildable:
    reason = f"{what} was picked, and the coordinates recorded then no longer surely fit the model"
    spans = {
        f"{quote(pick.name)} now spans {_point_text(box.low_m)} to {_point_text(box.high_m)}": None
        for pick in record.picks
        if pick.name
        and (shape := picked.picked_shape(pick))
        and (box := shapes.bounding_box(shape))
    }
    hint = "Delete it and define it by coordinates in `spec.extra_blocks`"
    if block:
        example = json.dumps({"extra_blocks": {f"redefine {what}": block}})
        hint += f", with these recorded numbers corrected: {example}"
    return record.form.refusal("; ".join((reason, *spans)), hint)


def _point_text(point: Vector) -> str:
    return "(" + ", ".join(f"{part + 0.0:g}" for part in point) + ")"


def _quoted(numbers: Sequence[float]) -> str:
    return ", ".join(f'"{to_text(round(number, 12))}"' for number in numbers)


def _redefinition(number: int, kind: str, settings: list[str]) -> str:
    lines = [".Reset", f'.PortNumber "{number}"', *settings, ".Create"]
    return "\n".join(
        (f'Port.Delete "{number}"', 'WCS.ActivateWCS "global"', f"With {kind}", *lines, "End With")
    )


def _discrete_block(number: int, record: Record) -> str:
    form = record.form
    frame = built(record.frame.placement) if form.flag("localcoordinates") else vectors.IDENTITY
    settings = [
        '.Type "SParameter"',
        f".Impedance {_quoted([form.number('impedance', 50.0)])}",
        *(f'.SetP{n} "False", {_quoted(frame.point(_end(form, n)[1]))}' for n in (1, 2)),
        f'.InvertDirection "{form.flag("invertdirection")}"',
    ]
    return _redefinition(number, "DiscretePort", settings)


def _waveguide_block(number: int, record: Record) -> str:
    form, area = record.form, _ranges(record.form)
    size = vectors.subtract(area.high_m, area.low_m)
    axis = size.index(min(size))
    solids = list(filter(None, map(picked.picked_shape, record.picks)))
    box = shapes.bounding_box(*solids) if solids else area
    face = setup.FACES[
        2 * axis + (area.low_m[axis] > vectors.midpoint(box.low_m, box.high_m)[axis])
    ]
    area = _widened(form, face, area)
    settings = [
        f".NumberOfModes {_quoted([form.number('numberofmodes', 1.0)])}",
        f".ReferencePlaneDistance {_quoted([form.number('referenceplanedistance', 0.0)])}",
        '.Coordinates "Free"',
        f'.Orientation "{face}"',
        '.PortOnBound "False"',
        *(f".{n}range {_quoted((area.low_m[i], area.high_m[i]))}" for i, n in enumerate("XYZ")),
    ]
    return _redefinition(number, "Port", settings)
