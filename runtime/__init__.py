"""What runs on the robot: camera, sign detector, ONNX policy, safety gate, control loop and episode log."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from runtime.policy.session import Decision, Policy

__all__ = ["Decision", "Policy"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that commands which run no policy do not wait for onnxruntime.
    if name not in __all__:
        raise AttributeError(name)
    from runtime.policy import session

    return getattr(session, name)
