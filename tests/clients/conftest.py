import pytest

from support import needs
from support.offline import Offline


@pytest.fixture
def offline(processes, home):
    needs.real_clients()
    return Offline(processes, home)
