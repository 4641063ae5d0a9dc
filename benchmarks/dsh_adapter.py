"""A `status` through the DSH tool, beside the least that a CST_AI 2.0 call costs.

Ours is the tool's own `execute` in a running Node 24, connection included, on a finished run: the
median of 500 calls. CST_AI 2.0 starts PowerShell, which starts Python, for every call; the baseline
is the median of 11 such starts with nothing to do. Both programs are installed under `.tools/`.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.comparison import Comparison
from tests.interop import shell, toolbox
from tests.support.daemon import Daemon
from tests.support.tasks import load_task, write_resonator

_TIME_STATUS = """
const [, row, run_id] = process.argv
const tools = {}
;(await import(row)).apply({ tools: { register: (tool) => (tools[tool.name] = tool) } })
const timesMs = []
while (timesMs.length < 500) {
  const start = performance.now()
  const { execution_status } = await tools.get_cst_ai_run_status.execute({ run_id })
  timesMs.push(performance.now() - start)
  if (execution_status !== 'COMPLETED') process.exit(1)
}
console.log(JSON.stringify(timesMs))
"""


def measure() -> list[Comparison]:
    with tempfile.TemporaryDirectory() as folder, Daemon(Path(folder, "home"), folder) as daemon:
        ours_ms = _status_ms(daemon.start())
        baseline_ms = statistics.median(_empty_python_ms(daemon) for _ in range(11))
    baseline = "PowerShell starting an empty Python"
    return [Comparison("`status` from the DSH adapter", ours_ms, baseline_ms, baseline, "ms", 0.01)]


def _status_ms(daemon: Daemon) -> float:
    task = load_task(write_resonator(daemon.cwd / "resonator.s1p"))
    run_id = daemon.call("run", task=task)["run_id"]
    row = (toolbox.ROOT / "adapters" / "node" / "index.js").as_uri()
    command = [toolbox.node(), "--input-type=module", "--eval", _TIME_STATUS, row, run_id]
    return statistics.median(json.loads(subprocess.check_output(command, env=daemon.env)))


def _empty_python_ms(daemon: Daemon) -> float:
    toolbox.powershell()  # Installing it is no part of the time.
    start = time.perf_counter()
    shell.powershell(daemon, "-Command", f"& '{sys.executable}' -c pass").check_returncode()
    return (time.perf_counter() - start) * 1000
