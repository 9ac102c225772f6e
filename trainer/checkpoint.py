"""Checkpoints: tensors and plain values only, so loading one runs no code from it."""

import io
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import torch

from firmware_bridge.errors import InputError
from runtime import files
from runtime.control.actuator import ACTIONS
from runtime.policy.spec import Signs
from trainer.data.demos import Dataset, Demo
from trainer.models.network import Network
from trainer.settings import Settings
from trainer.validation import Score

FORMAT = 1


@dataclass
class Checkpoint:
    """It holds its data, so resuming and exporting need nothing else."""

    task: str
    data: Dataset
    network: Network
    optimiser: dict[str, Any] | None
    updates: int
    scores: list[Score]

    @classmethod
    def untrained(cls, task: str, data: Dataset, settings: Settings) -> "Checkpoint":
        torch.manual_seed(settings.seed)
        network = Network(settings, len(data.signs.features), (1, 1 + len(data.signs.names)), len(ACTIONS))
        return cls(task, data, network, None, 0, [])

    def carry_on(self, choices: dict[str, Any]) -> None:
        """Get ready to resume. Of the settings, only the number of updates can still change."""
        settings = self.network.settings
        for name, value in choices.items():
            if name != "updates" and value != getattr(settings, name):
                raise InputError(
                    f"the checkpoint has {name} {getattr(settings, name)}; drop either that option or --resume"
                )
        self.network.settings = msgspec.structs.replace(settings, **choices)

    def best_members(self) -> list[int]:
        """Those that passed, lowest loss first. One whose memory fades is used only if every one's does."""
        passed = [index for index, score in enumerate(self.scores) if score.passed]
        lasting = [index for index in passed if self.scores[index].lasts]
        return sorted(lasting or passed, key=lambda index: self.scores[index].loss)[: self.network.settings.keep]

    def save(self, path: Path) -> None:
        data = self.data
        facts = {"task": self.task, "settings": self.network.settings, "signs": data.signs, "scores": self.scores}
        content = msgspec.json.decode(msgspec.json.encode(facts)) | {
            "memnav_checkpoint": FORMAT,
            "updates": self.updates,
            "weights": self.network.state_dict(),
            "optimiser": self.optimiser,
            "counts": [data.recorded, data.simulated],
            "demos": [[list(map(torch.from_numpy, demo)) for demo in part] for part in (data.training, data.held_out)],
        }
        buffer = io.BytesIO()
        torch.save(content, buffer)
        files.replace(path, buffer.getvalue())

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        raw = files.read_bytes(path, "checkpoint", 1024)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                content = torch.load(io.BytesIO(raw), map_location="cpu", weights_only=True)
            files.require_format(content["memnav_checkpoint"], FORMAT, path)
            training, held_out = ([Demo(*(x.numpy() for x in demo)) for demo in part] for part in content["demos"])
            data = Dataset(msgspec.convert(content["signs"], Signs), training, held_out, *content["counts"])
            network = cls.untrained(content["task"], data, msgspec.convert(content["settings"], Settings)).network
            network.load_state_dict(content["weights"])
            scores = msgspec.convert(content["scores"], list[Score])
            return cls(content["task"], data, network, content["optimiser"], content["updates"], scores)
        except InputError:
            raise
        except Exception as error:  # A foreign file can fail anywhere in the unpickler, with any error.
            raise InputError(f"{path} is not a whole memnav checkpoint; make one with robot-train") from error
