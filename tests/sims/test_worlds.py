"""One suite over every built-in world, then what is particular to each."""

import json
import math
import random
from itertools import pairwise

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from minigrid.envs.memory import MemoryEnv
from support import command, refusal

from firmware_bridge.errors import InputError
from sims.streets import car, town
from sims.streets.env import MOST_TURNS
from sims.worlds import plays
from sims.worlds.catalogue import world
from sims.worlds.names import MINIGRID_SCENARIOS, STREET_SCENARIOS, STREETS
from sims.worlds.world import Episode, World

CASES = [(name, scenario) for name in STREETS for scenario in STREET_SCENARIOS]
CASES += [("minigrid-memory", scenario) for scenario in MINIGRID_SCENARIOS]


def drive(place, seed, choose=Episode.expert):
    episode, paints = Episode(place, place.make(), seed), ""
    while episode.running:
        before = episode.features
        episode.step(choose(episode))
        paints += "".join(p for p, old, new in zip("gbry", before, episode.features, strict=False) if new > old)
    return episode, paints


@pytest.mark.filterwarnings("ignore:.*(different from the unwrapped|Not able to test alternative render)")
@pytest.mark.parametrize(("name", "scenario"), CASES)
def test_it_is_a_gymnasium_environment_that_its_expert_solves(name, scenario):
    place = world(name, None, scenario)
    check_env(place.make(), skip_render_check=True)
    assert all(drive(place, seed)[0].success for seed in range(10))


@pytest.mark.parametrize("turns", [16, MOST_TURNS])
def test_a_long_route_gets_out_of_every_loop_and_drives_no_street_twice(turns):
    for seed in range(1000):
        route = town.build("grid", turns, 1, True, random.Random(seed)).route
        assert len({frozenset((a[0], b[0])) for a, b in pairwise(route)}) == turns


@pytest.mark.parametrize(("name", "order"), [("grid", "sr" * 5 + "y"), ("grid-memory", "s" * 5 + "r" * 5 + "y")])
def test_size_is_the_number_of_turns_and_green_means_left(name, order):
    for seed in range(5):
        episode, paints = drive(world(name, 5), seed)
        assert paints.replace("g", "s").replace("b", "s") == order
        net_turn_rad = (paints.count("g") - paints.count("b")) * math.pi / 2
        assert episode.env.path[-1].heading_rad == pytest.approx(net_turn_rad, abs=0.6)


def test_the_car_crashes_and_stopping_early_is_no_success():
    crashed, stopped = (drive(world("tmaze-radar"), 0, lambda _, a=a: a)[0] for a in (car.FORWARD, car.STOP))
    assert (crashed.collision, crashed.success, stopped.collision, stopped.success) == (True, False, False, False)


@given(st.floats(-0.4, 0.4, allow_subnormal=False), st.floats(0.8, 2.3))
def test_the_radar_measures_to_the_wall(left, angle):
    town = Episode(place := world("tmaze-radar"), place.make(), 0).env.town
    assert town.range(-3, left, angle, 3) == pytest.approx((0.5 - left) / math.sin(angle))


def test_each_randomisation_varies_only_its_own_part():
    def variety(scenario):
        envs = [Episode(place := world("tmaze-radar", None, scenario), place.make(), seed).env for seed in range(5)]
        return len({env.path[0] for env in envs}), len({env.town.route[0].stripes[0].start for env in envs})

    assert list(map(variety, ("standard", "start-varied", "signal-varied"))) == [(5, 5), (5, 1), (1, 5)]


def test_minigrid_is_the_packages_own_environment():
    theirs, place = gymnasium.make("MiniGrid-MemoryS17Random-v0"), world("minigrid-memory")
    assert isinstance(theirs.unwrapped, MemoryEnv)
    for seed in range(5):
        theirs.reset(seed=seed)
        episode = Episode(place, place.make(), seed)
        while episode.running:
            seen, reward, *_ = theirs.step(action := episode.expert())
            episode.step(action)
            assert episode.features[:49].tolist() == (seen["image"][..., 0].ravel() == 5).tolist()
        assert episode.reward == reward > 0


def test_a_world_that_cannot_be_cloned_is_refused():
    with pytest.raises(InputError, match="Discrete"):
        World("pendulum", lambda: gymnasium.make("Pendulum-v1"), int).describe()


@pytest.mark.parametrize(
    ("options", "least", "most"),
    [
        ("grid", 0.9, 1),
        ("grid-memory --size 16", 0.9, 1),
        ("grid-memory --wipe-memory --ignore-doubt", 0, 0.3),
        ("grid --max-steps 5", 0, 0),
    ],
)
def test_the_shipped_policies_drive_by_their_memory(options, least, most, tmp_path):
    result = command(
        "robot-eval", "--policy", *options.split(), "--episodes", 10, "--json", "--plot", tmp_path / "p.png"
    )
    assert least <= json.loads(result.stdout)["success"] <= most and (tmp_path / "p.png").exists()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("robot-eval --policy grid --size 1000", "at most 100"),
        ("robot-eval --policy grid --scenario no-cue", "long-streets"),
        ("robot-eval --policy grid --room 1", "--room"),
        ("robot-eval --policy tmaze --size 3", "--size"),
        ("robot-eval --policy tmaze --task grid", "other senses"),
        ("robot-eval --policy grid --task minigrid-memory --size 8", "odd"),
        ("robot-run --policy grid", "no robot"),
        ("robot-sim tmaze robot-run --policy tmaze", "Put --"),
    ],
)
def test_what_does_not_fit_is_refused(words, said):
    assert said in refusal(command(*words.split()))


@given(st.binary(max_size=3), st.integers(0, 120))
def test_a_damaged_recording_is_named_or_still_fits_the_world(tmp_path_factory, junk, at):
    folder, place, said = tmp_path_factory.mktemp("plays"), world("grid"), []
    play = plays.Play(plays.FORMAT, "grid", 0, True, [[0.5] * 11], [3])
    good, bad = plays.save(play, folder), plays.save(play, folder)
    bad.write_bytes(good.read_bytes()[:at] + junk + good.read_bytes()[at + 1 :])
    found = plays.read_all([folder], place, said.append)
    assert found[0] == play and len(found) + len(said) == 2 and all(bad.name in line for line in said)
    assert all(len(each.features[0]) == 11 and each.actions[0] in range(4) for each in found)
