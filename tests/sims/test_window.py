"""Windows on a virtual screen, with real key presses."""

import subprocess
import time

from support import BIN, command, refusal

from runtime.control.actuator import FINISH, FORWARD, LEFT, PAUSE
from runtime.episodes import reader
from sims.worlds import plays
from sims.worlds.catalogue import world
from sims.worlds.world import Episode


def test_a_demonstration_is_recorded_from_the_keyboard(screen, tmp_path):
    record = ["robot-record", "demos", "--episodes", "1", "--max-time", "30"]
    words = ["timeout", "60", BIN / "robot-sim", "tmaze", "--window", "--", *record]
    with subprocess.Popen(words, cwd=tmp_path, env=screen, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as sim:

        def after(prompt, keys):
            assert any(prompt in line.decode() for line in sim.stderr)
            time.sleep(0.2)
            subprocess.run(["xdotool", *keys.split()], env=screen, check=True)

        after("line the robot up", "mousemove 700 450 key Return")
        after("pad: pause", "keydown space sleep 0.5 keydown Up")
        after("pad: forward", "keyup Up keydown Left")
        after("pad: left", "keyup Left key f keyup space")
        after("Keep it?", "key y")
        assert sim.wait() == 0
    actions = [tick.action for tick in reader.read(tmp_path / "demos/episode-0001.mcap").ticks]
    assert list(dict.fromkeys(actions)) == [PAUSE, FORWARD, LEFT, FINISH]


def test_a_world_is_driven_from_the_keyboard_and_only_a_success_is_kept(screen, tmp_path):
    place = world("tmaze-radar")
    episode, seen, actions = Episode(place, place.make(), seed=1), [], []
    while episode.running:
        seen.append(episode.features.tolist())
        actions.append(episode.expert())
        episode.step(actions[-1])
    taps = [word for action in actions for word in ("key", ("Up", "Left", "Right", "space")[action], "sleep", "0.25")]
    words = ["timeout", "90", BIN / "robot-play", "tmaze-radar", "my plays", "--episodes", "1"]
    with subprocess.Popen(words, cwd=tmp_path, env=screen, stderr=subprocess.PIPE, text=True) as game:
        for prompt, keys in (("seed 0", ["mousemove", "700", "450", "sleep", "0.5", "key", "space"]), ("seed 1", taps)):
            assert any(prompt in line for line in game.stderr)
            subprocess.run(["xdotool", *keys], env=screen, check=True)
        assert game.wait() == 0
    (play,) = plays.read_all([tmp_path / "my plays"], place, print)
    assert (play.actions, play.features, plays.next_seed(tmp_path / "my plays")) == (actions, seen, 2)


def test_with_no_display_playing_is_refused(tmp_path):
    assert "window" in refusal(command("robot-play", "grid", "plays", cwd=tmp_path, env={"SDL_VIDEODRIVER": "x11"}))
