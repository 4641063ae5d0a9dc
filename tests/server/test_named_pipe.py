"""What only Windows has. `tests/interop/test_wine.py` runs these under Wine."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cstai_daemon.client.access import describe_access
from cstai_daemon.client.call import request
from cstai_daemon.core.files import write_atomic
from cstai_daemon.core.home import Home
from tests.support.wire import serving

_winapi = pytest.importorskip("_winapi", reason="needs Windows")
security = pytest.importorskip("cstai_daemon.core.windows_security")

# From Microsoft's description of CreateNamedPipe.
FILE_FLAG_FIRST_PIPE_INSTANCE = 0x80000
PIPE_REJECT_REMOTE_CLIENTS = 0x8
EVERYONE = "S-1-1-0"
NODE_CLIENT = Path(__file__).parents[2] / "adapters" / "node" / "client.js"


def test_the_first_instance_is_claimed_and_all_reject_remote_clients(tmp_path, monkeypatch):
    calls, create = [], _winapi.CreateNamedPipe
    monkeypatch.setattr(_winapi, "CreateNamedPipe", lambda *a: calls.append(a) or create(*a))
    with serving(Home(tmp_path), {}):
        pass
    claims = [bool(open_mode & FILE_FLAG_FIRST_PIPE_INSTANCE) for _, open_mode, *_ in calls]
    assert claims == [True] + [False] * 31
    assert {pipe_mode for _, _, pipe_mode, *_ in calls} == {PIPE_REJECT_REMOTE_CLIENTS}


def test_the_access_rules_read_back_name_only_our_user(tmp_path):
    with serving(Home(tmp_path), {}):
        access = describe_access(Home(tmp_path))
    assert access.address.startswith("\\\\.\\pipe\\cstai-")
    assert access.owner_only
    assert access.rules.count("(") == 1


def test_nothing_is_written_to_another_users_pipe(tmp_path, monkeypatch):
    received = []

    async def plan(**params):
        received.append(params)

    with serving(Home(tmp_path), {"plan": plan}):
        monkeypatch.setattr("cstai_daemon.client.channel.current_user", lambda: EVERYONE)
        envelope = request("plan", home=tmp_path)
    assert f"another user ({security.current_user()})" in envelope["message"]
    assert received == []


def test_replacing_a_file_waits_for_its_reader(tmp_path):
    (path := tmp_path / "résultat.json").write_text("old")
    hold = "import sys, time; f = open(sys.argv[1]); print(flush=True); time.sleep(0.2); f.close()"
    with subprocess.Popen([sys.executable, "-c", hold, path], stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        write_atomic(path, b"new")
    assert os.listdir(tmp_path) == [path.name]
    assert path.read_text() == "new"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_node_starts_the_daemon_and_makes_twenty_calls_at_once(start_daemon, tmp_path):
    daemon = start_daemon({"CST_AI_PYTHON": sys.executable}, start=False, home=tmp_path / "家 é")
    (tmp_path / "calls.mjs").write_text(f"""
        import {{ writeFileSync }} from 'node:fs'
        import {{ request }} from '{NODE_CLIENT.as_uri()}'
        while ((await request('list', {{}})).error_type === 'DAEMON_STARTING');
        const calls = [...Array(20).keys()].map((n) => request('status', {{ run_id: `r${{n}}` }}))
        writeFileSync('answers.json', JSON.stringify(await Promise.all(calls)))
    """)
    subprocess.run(
        ["node", "calls.mjs"], env=daemon.env, cwd=tmp_path, check=True, capture_output=True
    )
    answers = json.loads((tmp_path / "answers.json").read_bytes())
    assert answers == [daemon.call("status", run_id=f"r{n}") for n in range(20)]
    assert {answer["error_type"] for answer in answers} == {"RUN_NOT_FOUND"}
