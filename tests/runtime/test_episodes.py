"""The episode file: what survives a crash or a bad disk, and what other tools make of it."""

import dataclasses
import errno
import os
import random
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from logs import rewrite
from mcap.reader import make_reader
from mcap.writer import Writer
from msgspec import structs
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from firmware_bridge.errors import InputError
from runtime.control.gate import State
from runtime.episodes import messages, reader, writer
from runtime.episodes.writer import EpisodeWriter
from runtime.vision import photos
from runtime.vision.camera import Frame

IMAGE = np.full((8, 8, 3), 128, np.uint8)


@pytest.fixture(scope="module")
def run(logged):
    return reader.read(logged.right)


def catch_up(log):
    """Wait for the writer's thread, as a robot's clock does by being slow."""
    done = threading.Event()
    log._jobs.put(done.set)
    assert done.wait(60)


def feed(log, run, steps, after_each=lambda step: None):
    """Give a writer the start of a run again, with tiny frames."""
    ticks = {tick.time_s: tick for tick in run.ticks}
    for step in run.steps[:steps]:
        if tick := ticks.get(step.inputs.now_s):
            log.on_tick(tick, Frame(tick.frame_s, IMAGE))
        log.on_step(step.inputs, State(step.state), (step.speed_m_s, step.turn_rad_s))
        after_each(step)


@pytest.fixture(scope="module")
def growing(run, tmp_path_factory):
    """Three seconds of a log, and how many bytes were in the file at each step."""
    path, sizes = tmp_path_factory.mktemp("growing") / "log.mcap", []
    log = EpisodeWriter(path, run.header, run.policy)
    feed(log, run, 150, lambda step: (catch_up(log), sizes.append(path.stat().st_size)))
    assert log.close("right") == ""
    return path.read_bytes(), sizes


def test_what_is_written_is_read_back(run, tmp_path, policy):
    assert run.whole and run.policy == policy.model and run.verdict == "right"
    assert len(run.ticks) == run.outcome.ticks == len(list(run.frames()))
    again = reader.read(rewrite(run, tmp_path / "a b.mcap"))
    assert dataclasses.replace(again, path=run.path) == run
    lean = reader.read(run.path, steps=False, internals=False)
    assert run.ticks[-1].memory and lean.ticks == [structs.replace(t, samples=[], memory=[]) for t in run.ticks]


def test_killed_at_any_step_the_file_lacks_less_than_a_second(run, growing, tmp_path):
    data, sizes = growing
    for size in set(sizes):
        (tmp_path / "killed.mcap").write_bytes(data[:size])
        episode = reader.read(tmp_path / "killed.mcap")
        killed_s = max(step.inputs.now_s for step, its in zip(run.steps, sizes, strict=False) if its == size)
        assert killed_s - max([run.header.start_s] + [step.inputs.now_s for step in episode.steps]) < 1
        assert all(tick in episode.ticks for tick in run.ticks if tick.time_s <= killed_s - 1)


@pytest.mark.parametrize("zeros", [False, True], ids=["cut", "zero-filled"])
def test_a_cut_at_any_byte_loses_at_most_the_last_second_and_nothing_earlier(run, growing, tmp_path, zeros):
    data, sizes = growing
    path = tmp_path / "cut.mcap"
    # Every byte of one chunk's head and of the file's end, and a sample of the others.
    chunk = sorted(set(sizes))[1]
    cuts = {*range(chunk - 4, chunk + 64), *range(len(data) - 40, len(data))}
    cuts |= set(random.Random(0).sample(range(len(data)), 120))
    for cut in sorted(cuts):
        path.write_bytes(data[:cut] + bytes(min(len(data) - cut, 20_000) * zeros))
        # The step at which this byte reached the file.
        now_s = run.steps[next((i for i, size in enumerate(sizes) if size > cut), len(sizes) - 1)].inputs.now_s
        try:
            episode = reader.read(path)
        except InputError as error:
            assert cut < sizes[0] and str(path) in str(error)
            continue
        assert episode.header == run.header and episode.policy in (None, run.policy)
        assert episode.steps == run.steps[: len(episode.steps)] and episode.ticks == run.ticks[: len(episode.ticks)]
        assert len(episode.steps) >= sum(step.inputs.now_s <= now_s - 1 for step in run.steps)
        assert len(episode.ticks) >= sum(tick.time_s <= now_s - 1 for tick in run.ticks)
        assert episode.policy or not episode.ticks
        assert not episode.whole or episode.verdict == "right"


def test_a_changed_byte_ends_the_episode_there(run, growing, tmp_path):
    data, sizes = growing
    damaged = bytearray(data)
    damaged[sizes[100] + 200] ^= 1
    (tmp_path / "log.mcap").write_bytes(damaged)
    episode = reader.read(tmp_path / "log.mcap")
    assert not episode.whole and 50 < len(episode.steps) <= 101 and episode.steps == run.steps[: len(episode.steps)]


def test_other_files_are_refused_by_name(run, tmp_path):
    (tmp_path / "empty.mcap").touch()
    (tmp_path / "text.mcap").write_text("not an episode")
    (tmp_path / "folder.mcap").mkdir()
    bag = Writer(str(tmp_path / "bag.mcap"))
    bag.start()
    bag.add_message(
        bag.register_channel("/scan", "json", bag.register_schema("Scan", "jsonschema", b"{}")), 0, b"{}", 0
    )
    bag.finish()
    for path in [*tmp_path.iterdir(), tmp_path / "missing.mcap"]:
        with pytest.raises(InputError, match=path.name):
            reader.read(path)
    EpisodeWriter(tmp_path / "newer.mcap", structs.replace(run.header, format=2), None).close()
    with pytest.raises(InputError, match=r"format 2.*upgrade"):
        reader.read(tmp_path / "newer.mcap")


def test_rosbags_reads_every_topic_and_ros_2s_own_types_decode_the_standard_ones(run):
    ros, found = get_typestore(Stores.ROS2_HUMBLE), {topic: [] for topic in messages.TYPES}
    with AnyReader([run.path]) as bag:
        for connection, _, data in bag.messages():
            kind = connection.msgtype
            found[connection.topic].append((bag.deserialize if "memnav" in kind else ros.deserialize_cdr)(data, kind))
    assert all(found.values())
    assert [tick.action for tick in found[messages.TICK]] == [tick.action for tick in run.ticks]
    assert len(found[messages.STEP]) == len(run.steps)
    last, pose = found[messages.ODOMETRY][-1], run.ticks[-1].pose
    assert (last.pose.pose.position.x, last.pose.pose.position.y) == pose[:2]
    assert 2 * np.arctan2(last.pose.pose.orientation.z, last.pose.pose.orientation.w) == pytest.approx(pose.heading_rad)
    assert last.header.stamp.sec + last.header.stamp.nanosec / 1e9 == pytest.approx(run.ticks[-1].time_s)
    assert found[messages.ODOMETRY][40].twist.twist.linear.x == pytest.approx(0.3, abs=0.02)
    assert min(twist.angular.z for twist in found[messages.VELOCITY]) == -1
    assert photos.decode(found[messages.IMAGE][0].data.tobytes()).shape == (480, 640, 3)


def test_the_standard_types_are_defined_as_ros_2_defines_them(run):
    ros = get_typestore(Stores.ROS2_HUMBLE)
    with run.path.open("rb") as file:
        schemas = [s for s in make_reader(file).get_summary().schemas.values() if not s.name.startswith("memnav")]
    assert len(schemas) == 4
    for schema in schemas:
        for name, definition in get_types_from_msg(schema.data.decode(), schema.name).items():
            assert definition == ros.fielddefs[name]


def test_a_stalled_disk_blocks_no_caller_and_frames_are_lost_first(run, tmp_path, monkeypatch):
    answers = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: answers.wait(60))
    log = EpisodeWriter(tmp_path / "log.mcap", run.header, run.policy)
    feed(log, run, 300)
    assert log._jobs_done == 0  # All those calls returned while the first write was still waiting.
    answers.set()
    lost = log.close()
    episode = reader.read(log.path)
    assert episode.steps == run.steps[:300] and episode.ticks == run.ticks[: len(episode.ticks)]
    missing = len(episode.ticks) - len(list(episode.frames()))
    assert missing > 0 and lost == episode.closing.lost == f"{missing} frames were lost to a slow disk"


def test_a_long_stall_fills_a_bounded_queue_and_the_loss_is_counted(run, tmp_path, monkeypatch):
    answers = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: answers.wait(60))
    monkeypatch.setattr(writer, "_MOST_WAITING_RECORDS", 50)
    log = EpisodeWriter(tmp_path / "log.mcap", run.header, None)
    feed(log, run, 100)
    answers.set()
    lost = log.close()
    episode = reader.read(log.path)
    offered = 100 + sum(tick.time_s <= run.steps[99].inputs.now_s for tick in run.ticks)
    assert len(episode.steps) <= 50 and f"{offered - len(episode.steps) - len(episode.ticks)} records" in lost


def test_a_disk_that_never_answers_is_given_up(run, tmp_path, monkeypatch):
    answers = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: answers.wait(60))
    monkeypatch.setattr(writer, "_CLOSE_PATIENCE_S", 0.05)
    log = EpisodeWriter(tmp_path / "log.mcap", run.header, None)
    assert log.close() == "everything after 0.0 s was lost: the disk does not answer"
    answers.set()


def test_a_disk_that_fills_keeps_what_came_before_and_says_how_much(run, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    log = EpisodeWriter(tmp_path / "log.mcap", run.header, run.policy)
    feed(log, run, 100, lambda _: catch_up(log))
    monkeypatch.setattr(os, "fsync", full)
    feed(log, dataclasses.replace(run, steps=run.steps[100:]), 100)
    lost = log.close()
    episode, kept_s = reader.read(log.path), float(lost.split()[2])
    assert "No space left" in lost and not episode.whole and 1 < kept_s <= 2
    assert episode.steps[-1].inputs.now_s - run.header.start_s >= kept_s - 0.05


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
def test_a_disk_that_is_full_from_the_start_is_reported(run):
    log = EpisodeWriter(Path("/dev/full"), run.header, run.policy)
    feed(log, run, 100)
    assert log.close() == "everything after 0.0 s was lost: No space left on device"


def test_the_writer_keeps_only_an_index_which_is_under_12_mb_for_an_hour(run, tmp_path, monkeypatch):
    """It grows with the chunks and not with what is in them, so a tick every half second stands for a busy log."""
    monkeypatch.setattr(os, "fsync", lambda _: None)
    log, tick, step = EpisodeWriter(tmp_path / "log.mcap", run.header, None), run.ticks[0], run.steps[0]
    used = []
    tracemalloc.start()
    for index in range(1, 301):
        now_s = index / 2
        log.on_tick(structs.replace(tick, index=index, time_s=now_s), Frame(now_s, IMAGE))
        log.on_step(step.inputs._replace(now_s=now_s), State.DRIVING, (0.3, index / 1000))
        catch_up(log)
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert log.close() == ""
    assert (used[-1] - used[99]) / 200 * 3600 / writer._FLUSH_S < 12e6
