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
from trainer import tasks
from trainer.courses.course import Course, Score
from trainer.models.network import Network
from trainer.settings import Settings

FORMAT = 1
LIMIT_MB = 1024


@dataclass
class Checkpoint:
    """It holds its data, so resuming and exporting need nothing else."""

    task: str
    course: Course
    network: Network
    optimiser: dict[str, Any] | None
    updates: int
    scores: list[Score]

    @classmethod
    def untrained(cls, task: str, course: Course, settings: Settings) -> Checkpoint:
        torch.manual_seed(settings.seed)
        return cls(task, course, Network(settings, len(course.features), course.flags, course.outputs), None, 0, [])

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

    def best_member(self) -> int:
        """Even if none passed."""
        return (self.best_members() or [min(range(len(self.scores)), key=lambda index: self.scores[index].loss)])[0]

    def save(self, path: Path) -> None:
        facts = {"task": self.task, "settings": self.network.settings, "scores": self.scores}
        content = msgspec.json.decode(msgspec.json.encode(facts)) | {
            "memnav_checkpoint": FORMAT,
            "updates": self.updates,
            "weights": self.network.state_dict(),
            "optimiser": self.optimiser,
            **self.course.stored(),
        }
        buffer = io.BytesIO()
        torch.save(content, buffer)
        files.replace(path, buffer.getvalue())

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        raw = files.read_bytes(path, "checkpoint", LIMIT_MB)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                content = torch.load(io.BytesIO(raw), map_location="cpu", weights_only=True)
            files.require_format(content["memnav_checkpoint"], FORMAT, path)
            course = tasks.restore(content)
            network = cls.untrained(content["task"], course, msgspec.convert(content["settings"], Settings)).network
            network.load_state_dict(content["weights"])
            scores = msgspec.convert(content["scores"], list[Score])
            return cls(content["task"], course, network, content["optimiser"], content["updates"], scores)
        except InputError:
            raise
        except Exception as error:  # A foreign file can fail anywhere in the unpickler, with any error.
            raise InputError(
                f"{path} is not a whole memnav checkpoint; give the .pt file that robot-train wrote"
            ) from error
