"""Ordinary tests, run by Windows builds of Python and Node on a real named pipe."""

from xml.etree import ElementTree

import pytest

from tests.interop.wine import Wine, windows_path

pytestmark = [pytest.mark.interop, pytest.mark.timeout(1800)]

# Each file, with the number of its tests that may be skipped as needing POSIX.
FILES = {
    "tests/core/test_process.py": 0,
    "tests/core/test_files.py": 0,
    "tests/server/test_rpc.py": 0,
    "tests/server/test_connections.py": 1,
    "tests/server/test_logs.py": 0,
    "tests/server/test_named_pipe.py": 0,
    "tests/server/test_daemon.py": 4,
    "tests/client/test_call.py": 1,
    "tests/client/test_lifecycle.py": 0,
    "tests/client/test_waiting.py": 0,
    "tests/bridge/test_cst_ai_tool.py": 0,
    "tests/cli/test_logs.py": 0,
    "tests/cli/test_terminal.py": 5,
}


@pytest.fixture(scope="module")
def wine():
    with Wine() as running:
        yield running


@pytest.mark.parametrize("file", FILES)
def test_on_windows(wine, file, tmp_path):
    report = tmp_path / "report.xml"
    options = [f"--basetemp={windows_path(tmp_path / 't')}", f"--junitxml={windows_path(report)}"]
    status, output = wine.run(wine.python, "-m", "pytest", "-pno:cacheprovider", *options, file)
    assert status == 0, output
    assert int(ElementTree.parse(report).find("testsuite").get("skipped")) == FILES[file], output
