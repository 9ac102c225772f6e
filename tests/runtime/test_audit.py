"""What is said about a set of demonstrations, and the folder that holds them."""

import dataclasses

import numpy as np
import pytest
from logs import gather, rewrite
from msgspec import structs

from firmware_bridge.errors import InputError
from runtime.control.actuator import FINISH, FORWARD, LEFT, PAUSE, RIGHT
from runtime.episodes import folder, reader
from runtime.episodes.audit import audit
from runtime.episodes.route import Route, outline
from runtime.policy.spec import Signs
from runtime.vision.calibration import BUILT_IN


def changed(path, target, header=None, tick=lambda tick: tick, **fields):
    episode = reader.read(path, steps=False)
    ticks = [new for new in map(tick, episode.ticks) if new]
    header = structs.replace(episode.header, **header or {})
    return rewrite(dataclasses.replace(episode, header=header, ticks=ticks, **fields), target, frames=False)


def without_cues(tick):
    return structs.replace(tick, features=tick.features and [*tick.features[:2], 0.0, 0.0, *tick.features[4:]])


def test_good_demonstrations_raise_nothing_and_pauses_are_not_taught(logged):
    report = audit(logged.demonstrations[:2])
    assert report.findings() == [] and all(entry.trains and entry.finished for entry in report.entries)
    assert [str(entry.route) for entry in report.entries] == ["blue → right", "green → left"]
    for entry in report.entries:
        assert PAUSE in entry.actions and entry.taught == [action != PAUSE for action in entry.actions]


def test_half_written_and_foreign_files_are_named_and_the_others_train(logged, tmp_path):
    blue, green, _ = logged.demonstrations
    gather(tmp_path, blue, green)
    data = blue.read_bytes()
    (tmp_path / "half.mcap").write_bytes(data[: len(data) // 2])
    (tmp_path / "begun.mcap").write_bytes(data[:100])
    (tmp_path / "holiday.MCAP").write_text("no episode")
    (tmp_path / "._episode-0001.mcap").write_text("left by macOS")
    report = audit(folder.episodes(tmp_path))
    assert [entry.trains and entry.finished for entry in report.entries] == [True, True, False]
    begun, holiday, cut, unfinished = report.findings()
    assert "begun.mcap" in begun and "holiday.MCAP" in holiday
    assert "half.mcap: the file was cut" in cut and "half.mcap: finish was never pressed" in unfinished


def test_demonstrations_that_all_turn_left_are_pointed_out(logged):
    (warning,) = audit(logged.demonstrations[1:]).findings()
    assert warning.startswith("all demonstrations turn left")


def test_blue_followed_by_both_turns_is_pointed_out(logged):
    report = audit(logged.demonstrations)
    assert report.warnings[0].startswith("blue is followed by right (1×) and by left (1×): set the wrong ones aside")
    assert [bool(entry.flags) for entry in report.entries] == [True, False, True]


def test_one_slip_among_many_is_left_out(logged):
    blue, green, slip = logged.demonstrations
    report = audit([blue, blue, slip, blue, green])
    assert [entry.trains for entry in report.entries] == [True, True, False, True, True]
    assert report.entries[2].flags == ["blue → left, where 3 others have blue → right (not trained on)"]


def test_the_odd_demonstration_that_missed_its_cue_is_left_out(logged, tmp_path):
    blue, green, _ = logged.demonstrations
    *others, blind = audit([blue, green] * 3 + [changed(blue, tmp_path / "a.mcap", tick=without_cues)]).entries
    assert all(entry.trains for entry in others) and not blind.trains and "no cue was seen" in blind.flags[-1]


@pytest.mark.parametrize(
    ("change", "flag"),
    [
        ({"tick": lambda tick: None}, "nothing was commanded"),
        ({"tick": lambda tick: structs.replace(tick, action=PAUSE)}, "nothing was commanded"),
        ({"tick": lambda tick: None if tick.index == 20 else tick}, "some ticks are missing"),
        ({"header": {"dry_run": True}}, "a dry run"),
        ({"header": {"signs": Signs(("red", "pink", "blue"), "red")}}, "its signs (red, pink, blue)"),
        ({"fault": "bumper"}, "into a bumper stop"),
    ],
)
def test_an_unfit_demonstration_is_named_and_left_out(logged, tmp_path, change, flag):
    blue, green, _ = logged.demonstrations
    if "fault" in change:
        change = {"outcome": structs.replace(reader.read(blue, steps=False).outcome, outcome="stopped", **change)}
    *others, unfit = audit([blue, green, changed(blue, tmp_path / "a.mcap", **change)]).entries
    assert all(entry.trains for entry in others) and not unfit.trains and flag in unfit.flags[-1]


def test_a_run_teaches_only_where_the_gamepad_took_over(logged):
    alone, helped = audit([logged.right, logged.takeover]).entries
    assert not alone.trains and not alone.flags
    first = helped.taught.index(True)
    assert helped.trains and first > 30 and FORWARD in helped.actions[:first]


def test_a_new_calibration_gives_features_for_its_own_signs(logged):
    signs = {"wall": BUILT_IN.signs["red"], "sky": BUILT_IN.signs["blue"]}
    room = structs.replace(BUILT_IN, signs=signs, marker=structs.replace(BUILT_IN.marker, sign="wall", height_m=0.1))
    (old,), (new,) = (audit(logged.demonstrations[:1], each).entries for each in (None, room))
    assert new.route == Route(("sky",), ("right",)) and new.actions == old.actions
    assert new.features[0, 0] == pytest.approx(old.features[0, 0] / 2, rel=0.06)


def test_a_route_ignores_corrections_pauses_and_flicker():
    script = [(FORWARD, 1), (FORWARD, 0), (FORWARD, 1), (RIGHT, 0), (FORWARD, 0), *[(LEFT, 0), (PAUSE, 0)] * 4]
    script += [(FORWARD, 1), *[(RIGHT, 0)] * 4, (FINISH, 0)]
    features, heading = [], 0.0
    for action, seen in script:
        features.append([2.0, 1, seen, heading, 0.0])
        heading += {LEFT: 0.15, RIGHT: -0.15}.get(action, 0)
    route = outline(np.array(features, np.float32), [action for action, _ in script], Signs(("red", "cue"), "red"))
    assert route == Route(("cue", "cue"), ("left", "right"))
    assert str(Route((), ("left",) * 50)) == "no cue → left, left, left, left, left, left and 44 more"


def test_numbers_are_never_used_twice_even_when_set_aside(tmp_path):
    first, second = folder.claim(tmp_path / "a b"), folder.claim(tmp_path / "a b")
    aside = folder.set_aside(second)
    third = folder.claim(tmp_path / "a b")
    assert [folder.number(path) for path in (first, aside, third)] == [1, 2, 3]
    assert folder.episodes(tmp_path) == [first, third] and folder.episodes_aside(tmp_path) == [aside]
    assert folder.restore(aside) == second and folder.episodes(tmp_path) == [first, second, third]


def test_a_move_overwrites_nothing_and_stays_in_its_folder(tmp_path):
    path = folder.claim(tmp_path)
    aside = folder.set_aside(path)
    path.write_text("a namesake")
    for move, source in [(folder.set_aside, path), (folder.set_aside, aside), (folder.restore, aside)]:
        with pytest.raises(InputError):
            move(source)
    with pytest.raises(InputError, match="not set aside"):
        folder.restore(path)
    assert (path.read_text(), aside.read_text()) == ("a namesake", "")


def test_episodes_are_chosen_by_number_name_or_path_and_never_guessed(tmp_path):
    one, two, below = folder.claim(tmp_path), folder.claim(tmp_path), folder.claim(tmp_path / "monday")
    assert folder.choose(tmp_path, ["2", "episode-0002", str(two)], aside=False) == [two]
    assert folder.choose(tmp_path, [one.name, "monday/episode-0001.mcap"], aside=False) == [one, below]
    assert folder.choose(tmp_path, ["all"], aside=False) == [one, two, below]
    for name, aside, message in [("1", False, "several"), ("3", False, "no episode 3"), ("2", True, "no episode 2")]:
        with pytest.raises(InputError, match=message):
            folder.choose(tmp_path, [name], aside)
