"""What a check of the hardware found."""

from typing import Literal, NamedTuple

from firmware_bridge.errors import InputError


class Finding(NamedTuple):
    name: str
    status: Literal["ok", "warning", "failed", "skipped"]  # Only a failure keeps the robot from driving.
    detail: str
    remedy: str = ""

    @classmethod
    def failure(cls, name: str, error: InputError | str, separator: str = "; ") -> Finding:
        """From a message of the usual form: the cause, then the remedy."""
        cause, _, remedy = str(error).partition(separator)
        return cls(name, "failed", cause, remedy)

    def describe(self) -> str:
        line = f"{self.status.upper() if self.status == 'failed' else self.status:8} {self.name:12} {self.detail}"
        return f"{line}\n{'':22}-> {self.remedy}" if self.remedy else line
