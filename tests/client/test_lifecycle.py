"""Real clients starting, replacing and stopping real daemons."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from cstai_daemon import __version__
from cstai_daemon.client.call import call, request
from cstai_daemon.client.lifecycle import stop_daemon
from cstai_daemon.core.process import identify
from tests.support.daemon import posing_as

STARTER = Path(__file__).parents[2] / "bridge" / "start_daemon.py"


@pytest.fixture
def absent(start_daemon):
    return start_daemon(start=False)


def starter(daemon, *options):
    command = [sys.executable, STARTER, "--wait=120", *options]
    return subprocess.Popen(command, env=daemon.env, cwd=daemon.cwd, stdout=subprocess.PIPE)


def answer(process):
    output, _ = process.communicate()
    assert process.returncode == 0
    return json.loads(output)


def test_five_racing_starters_get_one_daemon_that_outlives_them(absent):
    answers = [answer(process) for process in [starter(absent) for _ in range(5)]]
    info = absent.call("daemon.info")
    assert answers == [{"ok": True, **{k: info[k] for k in ("address", "pid", "version")}}] * 5
    assert [event["event"] for event in absent.log_events()].count("daemon.started") == 1


def test_the_next_call_restarts_a_killed_daemon(daemon):
    killed = daemon.pid
    daemon.kill()
    assert call("daemon.info", home=daemon.home)["pid"] == daemon.pid != killed


def test_a_started_daemon_has_neither_the_starters_keys_nor_its_folder(start_daemon):
    env = {"DEEPSEEK_API_KEY": "k", "CST_API_TOKEN": "t", "DATABASE_URL": "u", "MAIL_KEY": "m"}
    env |= {"CSTD_LICENSE_FILE": "27000@licences", "LM_LICENSE_FILE": "27001@licences"}
    daemon = start_daemon(env | {"CST_AI_PASS_ENV": "MAIL_KEY"}, start=False)
    (daemon.cwd / "anyio.py").write_text("raise SystemExit('the starter folder was imported')")
    process = psutil.Process(answer(starter(daemon))["pid"])
    assert env.keys() & process.environ() == {"CSTD_LICENSE_FILE", "LM_LICENSE_FILE", "MAIL_KEY"}
    assert os.path.samefile(process.cwd(), daemon.home.root)


def misspell_a_setting(home):
    Path(home.settings).write_text("idle_exit = 5")


def block_a_file(home):
    os.mkdir(home.stop_marker)


def damage_the_database(home):
    Path(home.database).write_bytes(b"not a database" * 1000)


def make_the_database_newer(home):
    with closing(sqlite3.connect(home.database)) as database:
        database.execute("PRAGMA user_version = 999")


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (misspell_a_setting, "CONFIG_INVALID"),
        (block_a_file, "DAEMON_UNAVAILABLE"),
        (damage_the_database, "RUN_STORE_CORRUPT"),
        (make_the_database_newer, "UNSUPPORTED_SCHEMA_VERSION"),
    ],
)
def test_a_failure_to_start_reaches_the_client_as_itself(absent, spoil, code):
    spoil(absent.home)
    assert request("list", home=absent.home)["error_type"] == code
    assert [e["error_type"] for e in absent.log_events() if e["event"] == "daemon.failed"] == [code]


def test_a_daemon_that_cannot_even_load_is_quoted(start_daemon, tmp_path):
    (tmp_path / "anyio.py").write_text("raise ImportError('a broken installation')")
    envelope = answer(starter(start_daemon({"PYTHONPATH": tmp_path}, start=False)))
    assert envelope["error_type"] == "DAEMON_UNAVAILABLE"
    assert "a broken installation" in envelope["message"]
    assert "-m cstai_daemon.server" in envelope["hint"]


def test_a_home_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    envelope = request("list", home=tmp_path / "file" / "home")
    assert envelope["error_type"] == "DAEMON_UNAVAILABLE"
    assert "CST_AI_HOME" in envelope["hint"]


def test_a_deliberate_stop_holds_for_a_reconnecting_client_but_not_for_a_new_call(daemon):
    pid = daemon.pid
    assert stop_daemon(daemon.home) is True
    assert identify(pid) is None
    assert stop_daemon(daemon.home) is False
    assert "on purpose" in answer(starter(daemon, "--reconnect"))["message"]
    assert request("list", home=daemon.home)["ok"]
    daemon.kill()
    assert answer(starter(daemon, "--reconnect"))["ok"]


def test_a_newer_client_replaces_an_idle_older_daemon(start_daemon):
    daemon = start_daemon(command=posing_as("2.99.0"))
    older = daemon.pid
    envelope = request("list", home=daemon.home)
    assert envelope["ok"]
    assert not envelope.get("warnings")
    assert daemon.call("daemon.info")["version"] == __version__
    assert daemon.pid != older


def test_an_older_client_never_replaces_a_newer_daemon(start_daemon):
    daemon = start_daemon(command=posing_as("999.0.0"))
    newer = daemon.pid
    assert request("list", home=daemon.home)["ok"]
    assert answer(starter(daemon))["pid"] == newer
