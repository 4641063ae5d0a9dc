"""Runs the adapter's own tests, in `node/`, on whatever Node this machine has."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from cstai_daemon import __version__

ROOT = Path(__file__).resolve().parents[2]


def check_adapter_on(node):
    files = sorted((ROOT / "tests" / "adapters" / "node").glob("*.test.js"))
    done = subprocess.run([node, "--test", *files], capture_output=True, text=True)
    assert files
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_the_adapter_passes_its_own_tests():
    check_adapter_on("node")


def test_the_bundle_has_our_version_and_needs_no_build():
    manifest = json.loads((ROOT / "package.json").read_text())
    assert manifest["version"] == __version__
    assert not [key for key in manifest if key == "scripts" or "dependencies" in key.lower()]
