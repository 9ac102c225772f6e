import pytest
import torch

from trainer import machine


@pytest.fixture(scope="module", autouse=True)
def prepared_machine():
    """Flushing denormals holds for the whole process, and the property tests elsewhere draw them."""
    machine.prepare()
    yield
    torch.set_flush_denormal(False)
