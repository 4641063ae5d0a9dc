import pytest

from cstai_daemon.engines.cst.host import CstEngine
from tests.engines.driver import Driver
from tests.support.cst import DIPOLE


@pytest.fixture
async def driver(cst, use_cst, tmp_path):
    """The CST engine on a stand-in, which at the end must have seen nothing careless."""
    use_cst(cst)
    driver = Driver(CstEngine, tmp_path, DIPOLE)
    yield driver
    await driver.engine.aclose()
    assert cst.violations() == []


@pytest.fixture
def impatient(driver):
    """The same, but a blocked call needs attention at once."""
    driver.configure(cst_call_deadline_s=0.2)
    return driver
