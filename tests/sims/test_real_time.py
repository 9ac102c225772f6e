"""robot-run as its own process, over a pseudo-terminal and an MJPEG stream. Times belong to the benchmarks."""

from pathlib import Path

import cv2
import pytest
from support import SHIPPED, command, refusal, simulated

from runtime.episodes import reader
from runtime.vision import photos
from runtime.vision.calibration import BUILT_IN
from runtime.vision.detector import Detector

RUN = ("robot-run", "--policy", SHIPPED, "--json", "--countdown", 0)


@pytest.mark.parametrize(("cue", "side"), [("green", 1), ("blue", -1)])
def test_the_robot_really_goes_where_the_cue_says(tmp_path, cue, side):
    report = simulated(tmp_path, f"--cue {cue} --seed 11", *RUN)
    assert (report["exit_status"], report["output"]["outcome"]) == (0, "finished")
    assert report["y_m"] * side >= 0.7 and report["success"] and not report["collision"]
    assert report["bad_checksums"] == 0
    episode = reader.read(tmp_path / report["output"]["log"])
    assert episode.whole and len(episode.ticks) == report["output"]["ticks"]
    # Swapped channels would turn a blue card into the marker.
    assert {s.name for s in episode.ticks[0].sightings} == {"red", cue}
    assert {s.name for s in Detector(BUILT_IN)(photos.decode(next(episode.frames())[1]))} == {"red", cue}


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ("bumper", "bumper"),
        ("sigint", "signal"),
        ("sigterm", "signal"),
        ("sighup", "signal"),
        ("exception", "error"),
        ("guardian", "guardian"),
        ("freeze", "frozen"),
        ("hang", "hung"),
        ("nan", "nan"),
        ("camera-lost", "camera_lost"),
        ("unplug", "cable"),
        ("distance-limit", "distance_limit"),
    ],
)
def test_a_fault_ends_the_run_with_status_3_and_a_whole_log(tmp_path, fault, named):
    report = simulated(tmp_path, f"--fault {fault} --fault-after 0.2", *RUN)
    assert (report["exit_status"], report["output"]["fault"]) == (3, named)
    assert report["fault"]["drove_on_ms"] is None
    assert 0 < report["travelled_m"] < 0.6
    episode = reader.read(tmp_path / report["output"]["log"])
    assert episode.whole and episode.outcome.fault == named


@pytest.mark.parametrize(("fault", "status"), [("kill", 137), ("segfault", 139)])
def test_a_dead_runtime_leaves_stopped_wheels_and_a_log_that_opens(tmp_path, fault, status):
    report = simulated(tmp_path, f"--fault {fault} --fault-after 1.5", *RUN)
    assert report["exit_status"] == status
    assert report["travelled_m"] < 0.8  # The firmware's own timeout would allow 1.3 m.
    episode = reader.read(tmp_path / "episodes/episode-0001.mcap")
    assert not episode.whole and episode.steps[-1].speed_m_s > 0


@pytest.mark.parametrize("fault", ["camera-gap", "feedback-gap"])
def test_the_robot_holds_through_a_short_gap_and_drives_on(tmp_path, fault):
    report = simulated(tmp_path, f"--fault {fault} --fault-after 0.2", *RUN, "--max-distance", 0.4)
    assert report["output"]["fault"] == "distance_limit"
    assert report["fault"]["stop_ms"] < report["fault"]["drove_on_ms"]


def test_a_full_disk_stops_no_run_and_is_reported(tmp_path):
    report = simulated(tmp_path, "--fault disk-full --fault-after 0", *RUN, "--max-distance", 0.3)
    assert report["output"]["fault"] == "distance_limit"
    assert "No space left" in report["output"]["log_lost"] and "No space left" in report["stderr"]


def test_a_stalled_disk_holds_up_no_tick_and_the_lost_frames_are_reported(tmp_path):
    report = simulated(tmp_path, "--fault disk-slow --fault-after 0", *RUN, "--max-distance", 1.4)
    assert report["output"]["fault"] == "distance_limit"
    assert "frames were lost to a slow disk" in report["output"]["log_lost"]
    assert len(reader.read(tmp_path / report["output"]["log"]).ticks) == report["output"]["ticks"]


@pytest.mark.parametrize("fault", ["battery", "charger"])
def test_an_unfit_robot_refuses_to_start(tmp_path, fault):
    report = simulated(tmp_path, f"--fault {fault}", *RUN)
    assert (report["exit_status"], report["travelled_m"]) == (2, 0)
    assert fault in report["stderr"]


def test_a_dry_run_moves_nothing_and_the_video_shows_it(tmp_path):
    report = simulated(tmp_path, "--video run.mp4", *RUN, "--dry-run", "--max-time", 1)
    assert report["travelled_m"] == 0 and report["output"]["ticks"] > 3
    video = cv2.VideoCapture(str(tmp_path / "run.mp4"))
    video.set(cv2.CAP_PROP_POS_FRAMES, video.get(cv2.CAP_PROP_FRAME_COUNT) - 1)
    assert {s.name for s in Detector(BUILT_IN)(video.read()[1][55:415, 326:806])} == {"red", "green"}


def test_a_command_that_does_not_exist_is_refused():
    assert "cannot run" in refusal(command("robot-sim", "tmaze", "--", Path("/no/such/command")))
