"""`show`: the summary and plots of any supported file, with no task written."""

from typing import Any

from cstai_daemon.actions.envelope import Envelope
from cstai_daemon.actions.look import look
from cstai_daemon.runs.jobs.viewing import show_file
from cstai_daemon.runs.runtime import Runtime
from cstai_daemon.tasks import spec
from cstai_daemon.tasks.analysis import AnalysisSpec
from cstai_daemon.tasks.findings import Findings
from cstai_daemon.tasks.paths import resolve
from cstai_daemon.tasks.request import Request


class ShowRequest(Request, frozen=True, kw_only=True):
    path: str
    spec: dict[str, Any] = {}
    """The analysis keys of a task's `spec`."""
    fixture: bool = False
    """Also return a model as an editable fixture, which can be megabytes long."""


async def show(runtime: Runtime, request: ShowRequest) -> Envelope:
    findings = Findings()
    given = spec.clean(request.spec, AnalysisSpec.__struct_fields__, "spec", findings)
    analysis = spec.typed(given, AnalysisSpec, "spec", findings)
    path = resolve(request.path, request.cwd, "path")
    seen = await look(runtime, findings, show_file, path, analysis)
    return {key: value for key, value in seen.items() if key != "fixture" or request.fixture}
