"""Everything that decides how a policy is trained, and each task's recipe. A checkpoint keeps a copy."""

from typing import Literal

from msgspec import Struct, structs

SIMULATED = 300  # scripted demonstrations of the robot's T-maze, when there are no recordings
MODELS = ("ntm", "lstm", "gru", "feedforward")


class Start(Struct, frozen=True):
    """The heads' habits before training, as logits. All are learned from there on."""

    read_shifts: tuple[float, float, float] = (0.0, 3.0, 0.0)  # to move back, to stay, to move forward
    write_shifts: tuple[float, float, float] = (0.0, 3.0, 0.0)
    write_nudge: float = 0.0  # to move forward when a flag rises, with `nudges`
    write_slot: int = 0  # not a logit, and not learned. The read heads start on slot 0.
    sharpening: float = 1.0
    look_up: float = -3.0  # to go by content


class Settings(Struct, frozen=True):
    """The defaults are the recipe for the robot."""

    seed: int = 0
    model: str = "ntm"  # The others are baselines: a controller with no external memory.
    controller: Literal["feedforward", "lstm", "gru"] = "feedforward"  # the NTM's
    hidden: int = 32
    slots: int = 16
    run_slots: int = 0  # If more than `slots`, the memory is enlarged after training. No weight depends on its size.
    width: int = 8
    read_heads: int = 1
    write_heads: int = 1
    shift_range: int = 1
    nudges: bool = False  # learned weights from each flag's rise and fall straight to each head's forward shift
    start: Start = Start()
    flag_gain: float = 1.0  # scales the flags' first weights, where one flag among hundreds would go unnoticed
    time_scale: float = 100.0  # the longest, in ticks, with which an LSTM's or a GRU's units start
    dropout: Literal["bernoulli", "gaussian"] = "gaussian"
    dropout_rate: float = 0.02
    observation_noise: float = 0.01  # in standard deviations of each continuous feature
    members: int = 6  # trained side by side, since a start can be unlucky
    keep: int = 4  # of those that pass, the best this many are exported
    enough: int = 0  # Training ends early once this many pass every exam. With 0 it never does.
    updates: int = 600
    updates_per_round: int = 100  # between validations and checkpoints
    batch: int = 16
    learning_rate: float = 0.01
    fidget_cost: float = 0.3  # favours writing when a cue is new and keeping still otherwise, so that a memory lasts
    # The rest are for worlds, and mean nothing to the robot.
    overwrite_cost: float = 0.0  # favours a fresh slot for each write
    manoeuvre_ticks: int = 0  # Also learn to foresee the next uncommon action that is held this long.
    pace: tuple[float, float] = (1.0, 1.0)  # Each sequence is stretched in time by a factor in this range.


_STREETS = Settings(slots=10, manoeuvre_ticks=4, pace=(0.1, 0.4))
RECIPES = {
    "tmaze": Settings(),
    "copy": Settings(
        slots=24,
        run_slots=128,
        width=12,
        start=Start((-8, 2, 0), (-8, 0, 4), write_slot=-1, sharpening=-3, look_up=-9),
        dropout_rate=0.001,
        observation_noise=0,
        members=16,  # About one start in four learns to copy at any length.
        keep=1,
        enough=1,
        updates=1000,
    ),
    "tmaze-radar": _STREETS,
    "grid": _STREETS,
    # A head that sharpens or looks up from the start gets no gradient towards stepping, and never finds the queue.
    "grid-memory": structs.replace(
        _STREETS,
        run_slots=32,
        nudges=True,
        start=Start((-6, 4, 0), (-6, 4, 0), write_nudge=5, write_slot=-1, sharpening=-4, look_up=-7),
        overwrite_cost=0.1,
    ),
    "minigrid-memory": Settings(
        slots=8, flag_gain=25, observation_noise=0, batch=32, fidget_cost=0.1, manoeuvre_ticks=1, pace=(0.5, 1.5)
    ),
}
