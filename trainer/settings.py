"""Everything that decides how a policy is trained. A checkpoint keeps a copy."""

from typing import Literal

from msgspec import Struct

SIMULATED = 300  # scripted demonstrations, when there are no recordings


class Settings(Struct, frozen=True):
    seed: int = 0
    model: str = "ntm"
    hidden: int = 32
    slots: int = 16
    width: int = 8
    read_heads: int = 1
    write_heads: int = 1
    shift_range: int = 1
    dropout: Literal["bernoulli", "gaussian"] = "gaussian"
    dropout_rate: float = 0.02
    observation_noise: float = 0.01  # in standard deviations of each continuous feature
    members: int = 6  # trained side by side, since a start can be unlucky
    keep: int = 4  # of those that pass, the best this many are exported
    updates: int = 600
    updates_per_round: int = 100  # between validations and checkpoints
    batch: int = 16
    learning_rate: float = 0.01
    fidget_cost: float = 0.3  # favours writing when a cue is new and keeping still otherwise, so that a memory lasts
