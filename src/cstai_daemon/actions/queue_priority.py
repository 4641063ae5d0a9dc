"""`queue.priority`: move a run up or down the line."""

from cstai_daemon.actions import run_fields
from cstai_daemon.actions.envelope import Envelope
from cstai_daemon.actions.parameters import RunRequest
from cstai_daemon.runs import lifecycle
from cstai_daemon.runs.runtime import Runtime
from cstai_daemon.tasks.request import Priority


class PriorityRequest(RunRequest, frozen=True, kw_only=True):
    priority: Priority


async def queue_priority(runtime: Runtime, request: PriorityRequest) -> Envelope:
    run_id = request.find(runtime).id
    await runtime.store.write(lifecycle.set_priority, run_id, request.priority)
    return run_fields.standing(runtime, runtime.get_run(run_id))
