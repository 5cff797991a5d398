import pytest

import kernelgate


@pytest.fixture(autouse=True)
def gpu():
    kernelgate.require_gpu()
