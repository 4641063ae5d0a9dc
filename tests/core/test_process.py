import os
import subprocess
import sys

import psutil
import pytest

from cstai_daemon.core.process import ProcessId, identify, is_alive, kill, spawn_detached

SLEEP = [sys.executable, "-c", "import time; time.sleep(300)"]


def python(code):
    command = [sys.executable, "-c", f"from cstai_daemon.core.process import *; {code}"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def sleeper():
    child = spawn_detached(SLEEP)
    yield child
    child.kill()
    child.wait()


def test_a_killed_process_is_dead_before_anyone_reaps_it(sleeper):
    process = identify(sleeper.pid)
    assert is_alive(process)
    kill(process)
    assert identify(sleeper.pid) is None
    kill(process)
    assert sleeper.wait(30) != 0


def test_a_reused_pid_is_neither_ours_nor_killed(sleeper):
    earlier_holder = ProcessId(sleeper.pid, "an earlier birth")
    assert not is_alive(earlier_holder)
    kill(earlier_holder)
    assert sleeper.poll() is None


def test_a_process_has_one_identity_for_all_observers():
    assert python(f"print(identify({os.getpid()}).started)").strip() == identify(os.getpid())[1]


@pytest.mark.parametrize("pid", [0, -1, 2**31 - 1, 2**70])
def test_an_impossible_pid_is_nobody(pid):
    assert identify(pid) is None


def test_a_detached_process_outlives_its_starter():
    process = identify(int(python(f"print(spawn_detached({SLEEP!r}).pid)")))
    assert process is not None
    kill(process)
    assert not is_alive(process)


def test_output_is_appended_to_the_named_file(tmp_path):
    log = tmp_path / "журнал 日志.txt"
    log.write_text("before ")
    code = "import sys; print('out', flush=True); sys.exit('err')"
    spawn_detached([sys.executable, "-c", code], output=log).wait(60)
    assert log.read_text().split() == ["before", "out", "err"]


def test_priority_is_lowered_once_however_often_it_is_asked():
    code = "lower_priority(); lower_priority(); import psutil; print(int(psutil.Process().nice()))"
    expected = psutil.BELOW_NORMAL_PRIORITY_CLASS if os.name == "nt" else max(10, os.nice(0))
    assert int(python(code)) == expected
