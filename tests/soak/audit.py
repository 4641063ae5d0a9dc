"""Holds the ledger, the clients' answers and the stand-in's own log against each other."""

import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

from tests.support.cst import dipole_ghz

_SAMPLE_STEP_GHZ = 0.02


def audit(daemon, cst, clients, stand_in_kills):
    """Each fault that is found, in words."""
    with closing(sqlite3.connect(daemon.home.database)) as db:
        ledger = dict(db.execute("SELECT folder, state FROM attempts"))
        [(run_count,)] = db.execute("SELECT count(*) FROM runs")
    print(f"ledger: {dict(Counter(ledger.values()))}; stand-in: {len(cst.solves())} solves")
    yield from _audit_answers(clients, Counter(ledger.values()), run_count)
    yield from _audit_solves(cst, ledger, clients, stand_in_kills)
    yield from (f"the stand-in objects: {violation}" for violation in cst.violations())
    yield from (f"{project} is still open" for project in cst.state()["open_projects"])
    yield from (each["problem"] for each in daemon.call("store.verify")["problems"])
    if daemon.call("daemon.info")["pending_work"]:
        yield "the daemon still has work"
    yield from (f"logged: {e}" for e in daemon.log_events() if {"exception", "traceback"} & set(e))


def _audit_answers(clients, states, run_count):
    usage = Counter()
    for client in clients:
        for lengths, answer in zip(client.sweeps, client.answers, strict=True):
            usage.update(answer.get("solve_usage"))
            if answer.get("execution_status") != "COMPLETED":
                yield f"{answer['run_id']}: {answer['error_type']}: {answer['message']}"
                continue
            for length, row in zip(lengths, answer["results"], strict=True):
                if abs(row["s11_min_ghz"] - dipole_ghz(length)) > _SAMPLE_STEP_GHZ:
                    yield f"{answer['run_id']} has {row['s11_min_ghz']} GHz for {length} mm"
    if run_count != (asked := sum(len(client.sweeps) for client in clients)):
        yield f"{asked} sweeps made {run_count} runs"
    if (usage["performed"], usage["interrupted"]) != (states["succeeded"], states["lost"]):
        yield f"the clients were told {dict(usage)}"


def _audit_solves(cst, ledger, clients, stand_in_kills):
    solves = cst.solves()
    times_solved = Counter(Path(solve["project"]).parent.name for solve in solves)
    allowed = {"succeeded": (1,), "lost": (0, 1), "abandoned": (0,)}
    for folder in ledger | times_solved:
        if times_solved[folder] not in allowed.get(state := ledger.get(folder), ()):
            yield f"attempt {folder} is {state}, and was solved {times_solved[folder]} time(s)"
    kept = (s for s in solves if ledger.get(Path(s["project"]).parent.name) == "succeeded")
    wanted = {length for client in clients for sweep in client.sweeps for length in sweep}
    if sorted(solve["parameters"]["length"] for solve in kept) != sorted(wanted):
        yield "not every length was paid for exactly once"
    # Only CST's own death may cost a solve.
    if (lost := list(ledger.values()).count("lost")) > stand_in_kills:
        yield f"{lost} solves were lost to {stand_in_kills} kills of the stand-in"
