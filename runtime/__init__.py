"""What runs on the robot: camera, sign detector, ONNX policy, safety gate, control loop and episode log."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from runtime.policy.session import Decision, Policy

__all__ = ["Decision", "Policy"]

# Importing onnxruntime would otherwise start a thread that reports to Microsoft, and store a device identifier.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    # Imported on first use, so that commands which run no policy do not wait for onnxruntime.
    if name not in __all__:
        raise AttributeError(name)
    from runtime.policy import session

    return getattr(session, name)
