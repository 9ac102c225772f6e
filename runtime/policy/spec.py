"""A policy file's metadata: all that the runtime knows about the graph inside."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

FORMAT = 1
METADATA_KEY = "memnav"


class Action(Struct, frozen=True):
    name: str
    speed_m_s: float = 0.0
    turn_rad_s: float = 0.0
    ends_run: bool = False


class Input(Struct, frozen=True):
    """A tensor that the caller supplies on each tick. A named axis may have any size."""

    name: str
    shape: tuple[int | str, ...]
    features: tuple[str, ...] = ()


class State(Struct, frozen=True):
    """A tensor carried between ticks: the output `next_<name>` is the next tick's input `<name>`."""

    name: str
    shape: tuple[int, ...]
    start: tuple[float, ...]  # broadcast to `shape` from `start_shape`
    start_shape: tuple[int, ...]
    is_memory: bool


class Noise(Struct, frozen=True):
    """A random input. Dropout masks have mean 1 and drop rate `amount`; `additive` has deviation `amount`."""

    name: str
    shape: tuple[int, ...]
    kind: Literal["bernoulli", "gaussian", "additive"]
    amount: Annotated[float, Meta(ge=0, lt=1)]
    every_tick: bool = False


class Signs(Struct, frozen=True):
    """The observer that turns the camera and odometry into features."""

    names: tuple[str, ...]
    marker: str

    @property
    def features(self) -> tuple[str, ...]:
        seen = (f"{name}_seen" for name in self.names)
        return ("marker_distance_m", *seen, "heading_rad", "distance_since_turn_m")


class Doubt(Struct, frozen=True):
    score: str
    threshold: Annotated[float, Meta(gt=0)]
    method: str


class PolicySpec(Struct, frozen=True):
    format: int
    task: str
    model: str
    samples: int
    rate_hz: Annotated[float, Meta(ge=1, le=50)]
    inputs: Annotated[tuple[Input, ...], Meta(min_length=1)]
    states: tuple[State, ...]
    noise: tuple[Noise, ...]
    action_kind: Literal["velocity", "index"]
    actions: tuple[Action, ...]
    observer: Signs | None
    doubt: Doubt
    training: dict[str, Any]
