"""robot-replay: the same log gives the same run, and a change is found at its tick."""

import dataclasses
import json
import math

import onnx
import pytest
from logs import record, rewrite
from msgspec import structs
from support import SHIPPED, command, refusal, simulated

from firmware_bridge.errors import InputError
from runtime import Policy
from runtime.control.actuator import FORWARD, RIGHT
from runtime.control.console import Console
from runtime.control.gate import STILL
from runtime.episodes import playback, reader
from runtime.episodes.playback import Command, Playback
from runtime.episodes.replay import first_difference, replay
from runtime.policy.spec import METADATA_KEY
from runtime.vision import calibration
from runtime.vision.calibration import BUILT_IN
from sims.lockstep import Lockstep
from sims.stage import Stage
from sims.tmaze.choices import Layout

SWAPPED = structs.replace(
    BUILT_IN, signs=BUILT_IN.signs | {"green": BUILT_IN.signs["blue"], "blue": BUILT_IN.signs["green"]}
)


@pytest.fixture
def run(logged):
    return reader.read(logged.right, internals=False)


def variant(edit):
    """The shipped policy with other metadata."""
    model = onnx.load(SHIPPED)
    (entry,) = (entry for entry in model.metadata_props if entry.key == METADATA_KEY)
    spec = json.loads(entry.value)
    edit(spec)
    entry.value = json.dumps(spec)
    return model.SerializeToString()


def first_tick(episode, action):
    return next(tick.index for tick in episode.ticks if tick.action == action)


@pytest.mark.parametrize("name", ["right", "doubt", "takeover", "demonstration"])
def test_a_log_replays_without_a_difference(logged, name):
    episode = reader.read(logged.demonstrations[0] if name == "demonstration" else getattr(logged, name))
    checks = replay(episode)
    assert first_difference(checks) is None
    assert [check.compared for check in checks] == [len(episode.ticks), len(episode.ticks), len(episode.steps)]


@pytest.mark.parametrize("field", ["features", "probabilities", "variance", "speed_m_s", "action"])
def test_one_changed_number_is_found_at_its_tick(run, field):
    value = getattr(run.ticks[30], field)
    change = [value[0] + 0.001, *value[1:]] if isinstance(value, list) else value + (1 if field == "action" else 0.001)
    setattr(run.ticks[30], field, change)
    run.frames = list  # The detector is not under test, and takes most of the time.
    policy = replay(run)[1]
    assert (policy.differing, policy.first.stage, policy.first.tick) == (1, "policy", 30)


def test_a_gate_that_would_decide_otherwise_is_found(run):
    run.header = structs.replace(run.header, limits=structs.replace(run.header.limits, distance_m=0.5))
    run.frames = list
    first = first_difference(replay(run))
    assert first.stage == "gate" and first.replayed.startswith("stopped")
    assert run.ticks[first.tick].pose.travelled_m == pytest.approx(0.485, abs=0.025)


@pytest.mark.parametrize(("scale", "differs"), [(1.03, False), (1.2, True)])
def test_the_detector_may_differ_only_within_its_tolerance(run, scale, differs):
    run.ticks[60].sightings = [structs.replace(s, distance_m=s.distance_m * scale) for s in run.ticks[60].sightings]
    detector = replay(run)[0]
    assert (detector.differing, detector.first and detector.first.tick) == ((1, 60) if differs else (0, None))


def test_another_calibration_differs_first_in_the_detector_then_at_the_junction(run):
    detector, policy, gate = replay(run, calibration=SWAPPED)
    assert detector.first.tick == 0 and "blue" in detector.first.logged and "green" in detector.first.replayed
    assert policy.first.tick == pytest.approx(first_tick(run, RIGHT), abs=5) and gate.first is None
    assert policy.differing >= 10


def test_a_calibration_that_sees_the_same_makes_no_difference(run):
    spare = structs.replace(BUILT_IN.signs["green"], hue=(290, 300))
    assert (
        first_difference(replay(run, calibration=structs.replace(BUILT_IN, signs=BUILT_IN.signs | {"x": spare})))
        is None
    )


def test_a_policy_is_held_against_a_demonstrator(logged, policy):
    good, _, slip = (replay(reader.read(path), policy)[1] for path in logged.demonstrations)
    assert good.stage == "policy" and good.differing < good.compared / 4 and slip.differing > good.differing


def test_frames_lost_to_a_slow_disk_are_skipped_but_bar_another_calibration(run, tmp_path):
    episode = reader.read(rewrite(run, tmp_path / "blind.mcap", frames=False))
    assert [check.compared for check in replay(episode)] == [0, len(run.ticks), len(run.steps)]
    with pytest.raises(InputError, match="lacks the frame of tick 0"):
        replay(episode, calibration=SWAPPED)


def test_what_cannot_be_replayed_says_why(run):
    for change, reason in [
        ({"ticks": []}, "first tick"),
        ({"ticks": run.ticks[::2]}, "lost"),
        ({"policy": None}, "--policy"),
    ]:
        with pytest.raises(InputError, match=reason):
            replay(dataclasses.replace(run, **change))
    with pytest.raises(InputError, match="20 Hz"):
        replay(run, Policy(variant(lambda spec: spec.update(rate_hz=20))))
    with pytest.raises(InputError, match="lacks the sign green"):
        replay(run, calibration=structs.replace(BUILT_IN, signs={"red": BUILT_IN.signs["red"]}))


def test_the_command_agrees_with_a_cut_log_and_opens_no_device(run, tmp_path):
    (tmp_path / "a cut log.mcap").write_bytes(run.path.read_bytes()[:1_500_000])
    result = command("robot-replay", tmp_path / "a cut log.mcap", "--json", env={"ROBOT_PORT": str(tmp_path / "none")})
    document = json.loads(result.stdout)
    assert result.returncode == 0 and document["same"] and document["ticks"] > 10 and "was cut" in result.stderr


def test_the_command_shows_where_another_policy_or_calibration_departs(run, tmp_path):
    (tmp_path / "a mirror.onnx").write_bytes(variant(lambda spec: spec["actions"].insert(1, spec["actions"].pop(2))))
    result = command("robot-replay", run.path, "--policy", tmp_path / "a mirror.onnx")
    assert result.returncode == 1
    assert f"tick {first_tick(run, RIGHT)}: the log has right, the replay left" in result.stdout
    calibration.save(SWAPPED, tmp_path / "my room.toml")
    result = command("robot-replay", run.path, "--calibration", tmp_path / "my room.toml", "--json")
    assert result.returncode == 1 and json.loads(result.stdout)["first_difference"]["stage"] == "detector"


def test_the_command_refuses_bad_input(run, tmp_path):
    assert "cannot read" in refusal(command("robot-replay", tmp_path / "none.mcap"))
    assert "only for --drive" in refusal(command("robot-replay", run.path, "--port", tmp_path / "none"))
    assert "no --policy" in refusal(command("robot-replay", run.path, "--drive", "--policy", "tmaze"))


class Floor:
    """Another emulated base, in the maze of the logged run."""

    def __init__(self):
        self.stage = Stage(Layout(cue="blue"), seed=1)
        self.stage.body.__init__(seed=5)
        self.stage.body.place(self.stage.maze.scene, self.stage.maze.start)
        self.sim = Lockstep(self.stage)
        self.stage.picture = list  # A playback looks at no picture.
        self.moved_s = []
        self.stage.watchers.append(
            lambda: any(self.stage.firmware.targets_mm_s) and self.moved_s.append(self.sim.now_s)
        )

    def between(self, start_s, end_s, target, name, value):
        self.stage.watchers.append(lambda: setattr(target, name, value * (start_s <= self.sim.now_s < end_s)))

    def play(self, commands, countdown_s=0.0):
        self.pilot, console = Playback(commands), Console()
        outcome = playback.play(self.sim.robot(BUILT_IN), self.pilot, countdown_s, console)
        console.close()
        assert self.stage.firmware.targets_mm_s == (0, 0)
        return outcome


def test_a_playback_follows_the_logged_path_after_a_countdown(run):
    floor = Floor()
    assert floor.play(playback.commands_in(run), countdown_s=2).outcome == "finished"
    assert floor.moved_s[0] > 2 and floor.stage.firmware.beeps == 2 and floor.stage.result()["success"]
    check, gap_m, _ = playback.compare(run, floor.pilot)
    assert (check.compared, check.differing) == (len(run.ticks), 0) and 0 < gap_m < 0.3


def test_a_playback_waits_while_the_gate_holds_and_skips_no_turn(run):
    floor, turn_s = Floor(), run.ticks[first_tick(run, RIGHT)].time_s
    floor.between(turn_s - 0.5, turn_s + 2, floor.sim, "camera_stalled", True)
    assert floor.play(playback.commands_in(run)).outcome == "finished"
    assert floor.stage.body.pose.heading_rad == pytest.approx(-math.pi / 2, abs=0.3)


def test_a_base_that_goes_elsewhere_is_found_out(run):
    floor = Floor()
    floor.stage.body._grip[0] -= 0.04
    floor.play(playback.commands_in(run))
    first = playback.compare(run, floor.pilot).check.first
    assert first.stage == "odometry" and first_tick(run, FORWARD) + 10 < first.tick < first_tick(run, RIGHT)


def test_a_playback_obeys_the_gate(run):
    floor = Floor()
    floor.between(1.5, 2, floor.stage.firmware.switches, "cliff", 2)
    fastest = []
    floor.stage.watchers.append(lambda: fastest.append(max(floor.stage.firmware.targets_mm_s)))
    assert floor.play([Command(0, (5.0, 0.0)), Command(9, STILL)]).fault == "cliff"
    assert max(fastest) == 500 and floor.moved_s[-1] < 1.55
    assert 0 < playback.compare(run, floor.pilot).check.compared < 20


def test_a_playback_ends_at_a_gap_in_the_log_instead_of_driving_on(run):
    del run.steps[100:400]
    floor = Floor()
    floor.play(playback.commands_in(run))
    assert floor.stage.body.pose.travelled_m < 0.7


def test_a_dry_run_replays_but_has_nothing_to_drive(policy, tmp_path):
    episode = reader.read(record(tmp_path, "judge", 1, policy, dry_run=True, time_s=1)[0])
    assert first_difference(replay(episode)) is None
    with pytest.raises(InputError, match="never moved"):
        playback.commands_in(episode)


def test_the_command_drives_the_emulated_base(policy, tmp_path):
    (log,) = record(tmp_path, "judge", 1, policy, time_s=1.5)
    report = simulated(tmp_path, "", "robot-replay", log, "--drive", "--countdown", 0, "--json")
    assert (report["exit_status"], report["output"]["outcome"], report["output"]["same"]) == (0, "finished", True)
    assert report["travelled_m"] == pytest.approx(reader.read(log).ticks[-1].pose.travelled_m, abs=0.2)
