import pytest
import torch
from msgspec import structs

from trainer import machine, tasks
from trainer.checkpoint import Checkpoint
from trainer.fit import fit
from trainer.settings import RECIPES

needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def untrained(task, **changes):
    settings = structs.replace(RECIPES[task], members=2, updates=2, learning_rate=1e-5, **changes)
    return Checkpoint.untrained(task, tasks.prepare(task, 0, simulated=None if task == "copy" else 20), settings)


def gradients(checkpoint, device, path=None):
    fit(checkpoint, path, machine.prepare(device), print)
    return torch.cat([parameter.grad.flatten() for parameter in checkpoint.network.parameters()])


@needs_a_gpu
@pytest.mark.parametrize(
    ("task", "changes"),
    [*((task, {}) for task in RECIPES), ("grid", {"controller": "lstm"}), ("grid", {"model": "gru"})],
)
def test_a_gpu_trains_as_the_processor_does(task, changes):
    here, there = (gradients(untrained(task, **changes), device) for device in ("cpu", "cuda"))
    assert here.norm() > 0.1 and (here - there).norm() < 0.01 * here.norm()


@needs_a_gpu
@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_resumes_on_the_other_device(tmp_path, first, second):
    def resumed(device):
        checkpoint = Checkpoint.load(tmp_path / "copy.pt")
        checkpoint.carry_on({"updates": 4})
        return gradients(checkpoint, device)

    gradients(untrained("copy"), first, tmp_path / "copy.pt")
    assert torch.allclose(resumed(first), resumed(second), atol=1e-3)
