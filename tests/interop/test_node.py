import pytest

from tests.adapters.test_node import check_adapter_on
from tests.interop import toolbox

pytestmark = pytest.mark.interop


@pytest.mark.parametrize("major", toolbox.NODE_VERSIONS)
def test_the_adapter_passes_its_own_tests(major):
    check_adapter_on(toolbox.node(major))
