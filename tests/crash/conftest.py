import pytest

from tests.crash.tripwire import WIRED


@pytest.fixture
def wired(start_daemon, cst):
    """A daemon that is attached to `cst` and obeys `tripwire`."""
    # Without bytecode, compiling would be most of the work of each restart.
    return start_daemon(env=cst.env | {"PYTHONDONTWRITEBYTECODE": ""}, command=WIRED)
