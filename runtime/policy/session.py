"""Running a policy file. Nothing here knows any one architecture."""

import hashlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray

import exported
from firmware_bridge.errors import InputError
from runtime import files
from runtime.policy.spec import FORMAT, METADATA_KEY, Noise, PolicySpec

Floats = NDArray[np.float32]
OUTPUTS = ("probabilities", "variance", "probability_variance", "sample_probabilities")
_LIMIT_MB = 64
_ZIP = b"PK\x03\x04"
_SHIPPED = Path(exported.__file__).parent


class Decision(NamedTuple):
    action: int  # an index into `Policy.actions`
    probabilities: Floats  # (actions,), the mean over samples
    variance: float  # what the gate compares with `Policy.threshold`
    probability_variance: Floats  # (actions,), across samples
    sample_probabilities: Floats  # (samples, actions)


class Policy:
    """All N samples of a policy, advanced together one tick at a time."""

    def __init__(self, model: bytes, seed: int = 0, name: str = "the policy") -> None:
        self.model = model
        self.name = name
        self.seed = seed
        self._session, self.spec = _open(model, name)
        self.features = self.spec.inputs[0].features
        self.actions = tuple(action.name for action in self.spec.actions)
        self.threshold = self.spec.doubt.threshold
        self._state_names = [state.name for state in self.spec.states]
        self._outputs = [*OUTPUTS, *(f"next_{name}" for name in self._state_names)]
        self._tick_noise = [noise for noise in self.spec.noise if noise.every_tick]
        try:
            self._start = {
                s.name: np.broadcast_to(np.array(s.start, np.float32).reshape(s.start_shape), s.shape).copy()
                for s in self.spec.states
            }
            self.reset()
            # A trial tick proves that graph and metadata agree, and takes the first call's delay before any motion.
            blank = {i.name: np.zeros([n if isinstance(n, int) else 8 for n in i.shape]) for i in self.spec.inputs}
            self.step(blank).probabilities.reshape(len(self.actions))
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InputError(f"{name} does not match its own metadata; export it again") from error
        self.reset()

    @classmethod
    def load(cls, path: str | Path, seed: int = 0) -> Policy:
        """Open a policy file, or a shipped policy by name."""
        shipped = {file.stem: file for file in _SHIPPED.glob("*.onnx")}
        file = Path(path)
        if not file.is_file() and str(path) in shipped:
            file = shipped[str(path)]
        if not file.exists():
            raise InputError(f"there is no policy {path}; give an .onnx file or one of: {', '.join(sorted(shipped))}")
        return cls(files.read_bytes(file, "policy", _LIMIT_MB), seed, str(path))

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.model).hexdigest()

    @property
    def memory(self) -> Floats:
        """The first sample's memory, for display: (slots, width)."""
        return self.state("memory") if "memory" in self._feed else np.zeros((0, 0), np.float32)

    @property
    def states(self) -> dict[str, Floats]:
        """Each of `spec.states`, for every sample."""
        return {name: self._feed[name] for name in self._state_names}

    def state(self, name: str) -> Floats:
        """The first sample's part of one of `spec.states`."""
        return self._feed[name][0, ..., 0]

    def reset(self, seed: int | None = None) -> None:
        """Start an episode. The same seed gives the same noise, so the same inputs give the same decisions."""
        self.seed = self.seed if seed is None else seed
        # NumPy freezes this generator's streams, and no other's: old logs go on replaying exactly.
        self._random = np.random.RandomState(self.seed % 2**32)
        self._feed = self._start | {noise.name: draw(noise, self._random) for noise in self.spec.noise}

    def forget(self) -> None:
        """Wipe the memory and the heads' weightings, to measure what depends on them."""
        self._feed.update({state.name: self._start[state.name] for state in self.spec.states if state.is_memory})

    def step(self, values: ArrayLike | Mapping[str, ArrayLike]) -> Decision:
        """One tick. `values` is a vector in the order of `features`, or maps input or feature names to values."""
        feed = self._feed
        feed.update(self._inputs(values))
        probabilities, variance, spread, samples, *states = self._session.run(self._outputs, feed)
        feed.update(zip(self._state_names, states, strict=True))
        for noise in self._tick_noise:
            feed[noise.name] = draw(noise, self._random)
        return Decision(int(probabilities.argmax()), probabilities, variance.item(), spread, samples)

    def _inputs(self, values: ArrayLike | Mapping[str, ArrayLike]) -> dict[str, Floats]:
        named = values if isinstance(values, Mapping) else {self.spec.inputs[0].name: values}
        arrays = {}
        for spec in self.spec.inputs:
            if spec.name in named:
                array = np.asarray(named[spec.name], np.float32)
            elif spec.features and all(feature in named for feature in spec.features):
                array = np.array([named[feature] for feature in spec.features], np.float32)
            else:
                raise InputError(f"{self.name} needs the input {spec.name!r} or its features {spec.features}")
            if array.shape != spec.shape and not _fits(array.shape, spec.shape):
                raise InputError(f"{spec.name} must have shape {spec.shape} for {spec.features}, not {array.shape}")
            # The graph clamps its inputs, which would turn a NaN into a plausible number.
            if not math.isfinite(array.sum()):
                raise InputError(f"{spec.name} must be finite numbers, not {array.tolist()}")
            arrays[spec.name] = array
        return arrays


def _fits(shape: tuple[int, ...], wanted: tuple[int | str, ...]) -> bool:
    return len(shape) == len(wanted) and all(isinstance(w, str) or w == n for n, w in zip(shape, wanted, strict=True))


def draw(noise: Noise, random: np.random.RandomState) -> Floats:
    """One value of a noise input. Training draws its noise here too."""
    p = noise.amount
    if noise.kind == "bernoulli":
        values = (random.random_sample(noise.shape) >= p) / (1 - p)
    elif noise.kind == "gaussian":
        values = random.normal(1, math.sqrt(p / (1 - p)), noise.shape)
    else:
        values = random.normal(0, p, noise.shape)
    return np.asarray(values, np.float32)


class _Versioned(msgspec.Struct):
    format: int


def _open(model: bytes, name: str) -> tuple[onnxruntime.InferenceSession, PolicySpec]:
    if model.startswith(_ZIP):
        raise InputError(f"{name} is an archive, not a policy; if it is a checkpoint, run robot-export on it")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise InputError(f"{name} is not a whole ONNX file; copy it again, or make one with robot-export") from error
    metadata = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
    if metadata is None:
        raise InputError(f"{name} is an ONNX file but not a memnav policy; make one with robot-export")
    try:
        files.require_format(msgspec.json.decode(metadata, type=_Versioned).format, FORMAT, name)
        return session, msgspec.json.decode(metadata, type=PolicySpec)
    except msgspec.DecodeError as error:
        raise InputError(f"{name} has damaged metadata ({error}); export it again") from error
