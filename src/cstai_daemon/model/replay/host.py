"""Stands in for CST while a history runs: routes each call, and answers getters."""

import functools
import re
from collections.abc import Container

from cstai_daemon.core.spelling import did_you_mean
from cstai_daemon.model import guard
from cstai_daemon.model.findings import Findings, Unbuildable
from cstai_daemon.model.parameters import NAME, Parameters
from cstai_daemon.model.replay import (
    curves,
    frames,
    ignored,
    materials,
    monitors,
    ports,
    setup,
    solids,
    sweeps,
    transforms,
    units,
)
from cstai_daemon.model.replay.calls import Call, Form, methods
from cstai_daemon.model.replay.getters import getter_value
from cstai_daemon.model.replay.state import CstObject, FormHandler, Handler, Model
from cstai_daemon.model.vba.functions import CONSTANTS
from cstai_daemon.model.vba.limits import Steps
from cstai_daemon.model.vba.syntax import Invoke, Place, Reference
from cstai_daemon.model.vba.values import Unknown, Value, VbaError, quote, to_number

_MODULES = curves, frames, materials, monitors, ports, setup, solids, sweeps, transforms, units
_OBJECTS = {name: each for module in _MODULES for name, each in module.OBJECTS.items()}

# Settings that hold only expressions. They are checked even where we build nothing from them.
_NUMERIC = methods(
    "Xrange Yrange Zrange XrangeAdd YrangeAdd ZrangeAdd OuterRadius InnerRadius Radius Xcenter "
    "Ycenter Zcenter CenterRadius TopRadius BottomRadius Center Height Thickness Width Vector Angle "
    "Point LineTo RLine X1 Y1 X2 Y2 Repetitions FrequencyRange Impedance Epsilon TanD Sigma Kappa "
    "MonitorValue SetP1 SetP2 SetR SetL SetC SetPeriodicBoundaryAngles ReferencePlaneDistance"
)
_STORING = methods("StoreParameter StoreDoubleParameter StoreParameterWithDescription")
_NOT_IN_HISTORY = {
    **dict.fromkeys(
        methods("Rebuild RebuildOnParametricChange RebuildForParametricChange"),
        "CST cannot rebuild from inside its history, and may hang",
    ),
    **dict.fromkeys(
        methods("RunSolver Solver.Start FDSolver.Start EigenmodeSolver.Start IESolver.Start")
        | methods("ParameterSweep.Start Optimizer.Start"),
        "it would solve at every rebuild, outside the queue and the budget",
    ),
    **dict.fromkeys(
        methods("MsgBox InputBox Dialog GetFilePath Stop"), "CST would wait for a person to answer"
    ),
    "deleteresults": "CST does not allow it there; the daemon deletes old results itself",
}
# Objects that we do not build, but that are known to make neither ports nor parameters.
_ONLY_SHAPES = methods(
    "SAT STEP IGES STL OBJ DXF GERBER GDSII Solid Component Curve Face Align BlendCurve "
    "ChamferCurve TrimCurves EdgeCurve Bending WCS Group"
)
_FILE_SETTINGS = methods("FileName SourceFileName CircuitFileName")


class Replay:
    """The interpreter's host. `saved_by_cst` says that CST has accepted the model's own blocks."""

    def __init__(self, formulas: dict[str, str], findings: Findings, *, saved_by_cst: bool) -> None:
        self.steps = Steps()
        self.place = Place("", 0)
        self.errors_handled = False
        self.local_names: Container[str] = ()
        parameters = Parameters(formulas, self.steps, self._look_up_in_text)
        self.model = Model(parameters, findings, self.steps, knows_names=not saved_by_cst)
        self._saved_by_cst = saved_by_cst

    def call(self, statement: Invoke, arguments: tuple[Value, ...], reads: set[str]) -> None:
        handle = _route(statement.target, statement.method)
        if handle is None:
            return
        call = Call(
            statement.method, statement.written, arguments, self.place, reads, self._compute
        )
        if statement.constants is None:
            self._guard_texts(arguments)
        try:
            if statement.method in _NUMERIC:
                for argument in arguments:
                    self._compute(call, argument)
            if statement.method in _FILE_SETTINGS and call.text():
                self.model.imports.setdefault(call.text(), call)
            if statement.method in _STORING and not statement.target:
                self._store_parameter(call)
            else:
                handle(self.model, call)
        except Unbuildable as refusal:
            self.model.findings.refuse(refusal)
            self.model.depends |= call.depends | self.model.forms[statement.target].depends
            self.model.knows_names = False

    def may_call(self, statement: Invoke, condition: Unknown) -> None:
        handle = _route(statement.target, statement.method)
        if handle is None or handle is _note_hint:
            return
        reason = f"only CST knows whether {statement.written} runs: it depends on "
        reason += quote(condition.origin)
        self.model.knows_parameters = False
        if statement.target == "monitor":
            self.model.findings.warn(None, "only CST knows which monitors this history makes")
        else:
            self._lose_track(statement.written, Unbuildable(self.place, reason))

    def cannot_follow(self, text: str) -> None:
        message = f"cannot follow {quote(text.partition(chr(10))[0])}"
        self.model.findings.warn(self.place, f"{message}; it goes to CST unchecked")
        self.model.knows_parameters = False
        self._lose_track(text, Unbuildable(self.place, message))

    def fault(self, message: str) -> None:
        self._fault_at(self.place, message)

    def look_up(self, reference: Reference, arguments: list[Value]) -> Value:
        name, parameters = reference.name, self.model.parameters
        if name in parameters.spelling and not arguments:
            return parameters.value(name)
        if name in CONSTANTS:
            return CONSTANTS[name]
        if name in _NOT_IN_HISTORY:
            raise VbaError(f"{reference.written} must not be in a history: {_NOT_IN_HISTORY[name]}")
        self._guard_texts(tuple(arguments))
        if _is_plain(reference) and not name.startswith("vb"):
            # VBA takes an undeclared name for an empty variable, so CST goes on.
            self.model.findings.warn(self.place, self._undefined(reference))
        return getter_value(self.model, reference, arguments)

    def _look_up_in_text(self, reference: Reference, arguments: list[Value]) -> Value:
        """A name in a quoted expression. CST opens a dialog for one that it does not know."""
        if reference.name in CONSTANTS:
            return CONSTANTS[reference.name]
        if not _is_plain(reference):
            is_units = reference.name.startswith("units.")
            return (
                getter_value(self.model, reference, []) if is_units else Unknown(reference.written)
            )
        if self.model.knows_parameters and reference.name not in self.local_names:
            raise VbaError(self._undefined(reference))
        return Unknown(reference.written)

    def _undefined(self, reference: Reference) -> str:
        self.steps.spend(len(self.model.parameters.spelling) // 10)
        suggestion = did_you_mean(reference.written, self.model.parameters.spelling.values())
        return f"{quote(reference.written)} is not a parameter of the model.{suggestion}"

    def _compute(self, call: Call, value: Value) -> float | Unknown:
        try:
            if isinstance(value, str):
                return self.model.parameters.compute(value) if value.strip() else Unknown("nothing")
            return value if isinstance(value, Unknown) else to_number(value)
        except VbaError as error:
            self._fault_at(call.place, f"{call.written}: {error}")
            return Unknown(str(value))

    def _fault_at(self, place: Place, message: str) -> None:
        if self.errors_handled:
            self.model.findings.warn(place, f"{message} (On Error lets CST go on)")
            self._lose_track("", Unbuildable(place, message))
        else:
            self.model.findings.fault(place, message)
            self.model.knows_names = False

    def _guard_texts(self, arguments: tuple[Value, ...]) -> None:
        """The guard has seen the literals, but not what the history puts together from them."""
        for text in arguments:
            if isinstance(text, str) and (name := guard.reach_in_argument(text)):
                self.model.findings.reach(self.place, f"{name} reaches outside the model")

    def _lose_track(self, text: str, refusal: Unbuildable) -> None:
        model, lowered = self.model, text.lower()
        model.findings.refuse(refusal)
        model.knows_names = False
        model.knows_ports &= not re.search("port|boundary|solver|script|macro", lowered)
        model.knows_units &= "units" not in lowered
        if "frequencyrange" in lowered:
            model.forms["solver"].latest.pop("frequencyrange", None)

    def _store_parameter(self, call: Call) -> None:
        message = f"{call.written} must not be in a history, where it would undo every override"
        if self._saved_by_cst and not self.model.in_edits:
            self.model.findings.warn(call.place, message)
            self.model.findings.refuse(call.refusal("only CST knows which value then holds"))
        else:
            hint = "Put the value in the fixture's `parameters`, or use MakeSureParameterExists."
            self.model.findings.fault(call.place, message, hint)
        _ensure_parameter(self.model, call)


def _is_plain(reference: Reference) -> bool:
    """It is not a function, an object's member or one of CST's global getters."""
    return not (reference.arguments or "." in reference.name or reference.name.startswith("get"))


@functools.lru_cache(maxsize=4096)
def _route(target: str, method: str) -> Handler | None:
    """What a statement does to the model. None is nothing at all."""
    if reason := _NOT_IN_HISTORY.get(f"{target}.{method}".lstrip(".")):
        return functools.partial(_forbid, reason)
    if ignored.is_cosmetic(target, method):
        return None
    if ignored.is_solver_hint(target, method):
        return _note_hint
    cst_object = _GLOBAL if not target else _OBJECTS.get(target, CstObject())
    if method in cst_object.statements:
        return cst_object.statements[method]
    if method in cst_object.actions:
        return _on_form(target, functools.partial(_act, cst_object.actions[method]))
    if cst_object.without_effect(method):
        return None
    if method == "reset" and target in _OBJECTS:
        return _on_form(target, _reset)
    if cst_object.settings(method):
        return lambda model, call: model.forms[target].set(call)
    if cst_object.actions:
        return _on_form(target, _note_strange)
    return cst_object.otherwise or functools.partial(_unknown_statement, target)


def _on_form(target: str, handle: FormHandler) -> Handler:
    return lambda model, call: handle(model, model.forms[target], call)


def _act(action: FormHandler, model: Model, form: Form, call: Call) -> None:
    model.steps.spend(len(form.calls) // 100)
    form.action = call
    action(model, form, call)
    form.strange = None


def _note_strange(model: Model, form: Form, call: Call) -> None:
    """It is a setting of whatever is created next, or else a statement in its own right."""
    model.depends |= call.depends
    if form.action or not form.calls:
        _unknown_statement(call.written.lower().rpartition(".")[0], model, call)
    form.strange = form.strange or call


def _reset(model: Model, form: Form, call: Call) -> None:
    strange = form.strange
    form.calls, form.latest, form.strange, form.action = [], {}, None, None
    if strange:
        raise strange.refusal()


def _forbid(reason: str, model: Model, call: Call) -> None:
    raise VbaError(f"{call.written} must not be in a history: {reason}")


def _note_hint(model: Model, call: Call) -> None:
    model.depends |= call.depends


def _ensure_parameter(model: Model, call: Call) -> None:
    if not NAME.fullmatch(name := call.text()):
        raise VbaError(f"{quote(name)} cannot be the name of a parameter")
    model.parameters.ensure(name, call.text(1))


def _unknown_statement(target: str, model: Model, call: Call) -> None:
    """It may use any solid or curve, so whatever shapes them counts from now on."""
    model.steps.spend((len(model.solids) + len(model.curves)) // 100)
    things = (*model.solids.values(), *model.curves.values(), model.frame)
    model.depends.update(model.take_picks()[1], *(thing.depends for thing in things))
    model.knows_ports &= target in _ONLY_SHAPES or (target in _OBJECTS and "port" not in target)
    model.knows_parameters &= bool(target) and (target in _ONLY_SHAPES or target in _OBJECTS)
    if target in _OBJECTS or not target:
        raise call.refusal()
    # One refusal for the object, not one for each of its settings.
    first = model.forms[target].latest.setdefault(call.place.block, call)
    raise Unbuildable(first.place, f"EMerge cannot build {call.written.rpartition('.')[0][:80]}")


_GLOBAL = CstObject({**setup.GLOBALS, "makesureparameterexists": _ensure_parameter})
