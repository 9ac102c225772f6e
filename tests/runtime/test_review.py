"""robot-review in the terminal, and its report in a real browser."""

import dataclasses
import json
import os
import shutil
import sys
from subprocess import run

import pytest
from logs import gather, rewrite
from msgspec import structs
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from support import command, refusal

from runtime.episodes import folder, reader
from runtime.policy.spec import Signs
from runtime.review import report, table
from runtime.review.summary import summarise
from runtime.review.timeline import timeline

MARKUP = "</script><img src=x onerror=document.title=1><!--$data&amp;"


@pytest.fixture(scope="module")
def trials(logged, tmp_path_factory):
    path = tmp_path_factory.mktemp("review") / "my trials"
    gather(path, logged.right, logged.right, logged.wrong, logged.doubt, logged.takeover)
    (path / "episode-0006.mcap").write_bytes(logged.right.read_bytes()[:1_000_000])
    (path / "episode-0007.mcap").write_text("not an episode")
    return path


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not (chromium and (driver := shutil.which("chromedriver"))):
        pytest.skip("no browser is installed; on Debian: apt-get install chromium chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in [*flags.split(), "disable-sync", "window-size=1400,1400", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


class Page:
    def __init__(self, browser, path, html):
        report.write(*summarise(path), html)
        browser.get(html.as_uri())
        self.browser = browser

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def text(self, selector):
        return self.all(selector)[0].text

    def picture(self, selector):
        return self.browser.execute_script("return arguments[0].toDataURL()", self.all(selector)[0])

    def shows(self, canvas, colour):
        """Whether a canvas has pixels near a colour."""
        script = """const [canvas, colour] = arguments;
            const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            return data.some((_, i) => i % 4 == 0 && colour.every((part, c) => Math.abs(data[i + c] - part) < 25));"""
        return self.browser.execute_script(script, canvas, colour)

    def charts(self):
        return {c.text.partition("\n")[0]: c.find_element("tag name", "canvas") for c in self.all(".chart")}

    def errors(self):
        """Anything that the page tried to fetch is among them, since its policy forbids that."""
        return [entry["message"] for entry in self.browser.get_log("browser") if entry["level"] == "SEVERE"]


def test_trials_are_tallied_and_bad_files_named(trials):
    result = command("robot-review", trials, "--json")
    document = json.loads(result.stdout)
    results = [row["result"] for row in document["episodes"]]
    assert result.returncode == 0 and results == ["right", "right", "wrong", "stopped", "wrong", "stopped"]
    (tally,) = document["tally"]
    assert [tally[key] for key in ("trials", "right", "wrong", "stopped", "takeovers")] == [6, 2, 2, 2, 1]
    assert tally["faults"] == {"doubt": 1, "cut": 1}
    assert "episode-0007.mcap" in document["unreadable"][0] and "was cut" in document["episodes"][5]["flags"][0]
    assert [row["peak_variance"] > row["threshold"] for row in document["episodes"][2:4]] == [False, True]


def test_each_policy_has_its_own_tally_and_dry_runs_none(logged, tmp_path):
    episode = reader.read(gather(tmp_path, logged.right)[0], steps=False)
    for name, change in {"other": {"policy_sha256": "0" * 64}, "dry": {"dry_run": True}}.items():
        other = dataclasses.replace(episode, header=structs.replace(episode.header, **change), closing=None)
        rewrite(other, tmp_path / f"{name}.mcap", frames=False)
    assert [(t.trials, t.right, t.unmarked) for t in summarise(tmp_path)[0].tally] == [(1, 1, 0), (1, 0, 1)]


def test_a_flagged_demonstration_is_set_aside_and_brought_back(logged, tmp_path):
    paths = gather(tmp_path / "my demos", *logged.demonstrations)
    before = command("robot-review", "my demos", cwd=tmp_path).stdout
    assert "blue → left" in before.splitlines()[4] and "! others with the same cues" in before.splitlines()[5]
    after = command("robot-review", "my demos", "--set-aside", 3, cwd=tmp_path).stdout
    assert "Warning" in before and "Warning" not in after and "Set aside: aside/episode-0003.mcap" in after
    assert folder.episodes(tmp_path) == paths[:2]
    assert "no episode 9" in refusal(command("robot-review", paths[0].parent, "--set-aside", 1, "--restore", 9))
    assert command("robot-review", "my demos", "--restore", "all", cwd=tmp_path).stdout == before


def test_one_file_is_reviewed_with_its_reason_and_without_warnings_about_a_set(logged):
    assert "unsure whether" in "\n".join(table.lines(summarise(logged.doubt)[0]))
    assert summarise(logged.demonstrations[0])[0].warnings == []


def test_bad_input_is_refused_and_no_episode_is_overwritten(trials, tmp_path):
    assert "no episodes" in refusal(command("robot-review", tmp_path))
    assert "not a memnav episode" in refusal(command("robot-review", trials / "episode-0007.mcap"))
    assert ".html" in refusal(command("robot-review", trials, "--html", trials / "episode-0007.mcap"))
    assert "not a folder" in refusal(command("robot-review", trials / "episode-0007.mcap", "--set-aside", 7))


def test_control_codes_and_stray_bytes_in_a_name_do_not_reach_the_terminal(logged, tmp_path):
    os.link(logged.doubt, tmp_path / os.fsdecode(b"\x1b[2J\xe9.mcap"))
    result = command("robot-review", tmp_path, "--html", tmp_path / "report.html")
    assert result.returncode == 0 and "?[2J?.mcap" in result.stdout


@pytest.mark.parametrize("words", [["review", "--html", "report.html"], ["replay"]], ids=["review", "replay"])
def test_a_base_install_is_enough(logged, tmp_path, words):
    absent = dict.fromkeys(["matplotlib", "pygame", "torch", "onnx", "gymnasium", "tqdm", "sims", "trainer"])
    script = f"import sys; sys.modules.update({absent}); from runtime.cli.{words[0]} import main; main()"
    assert run([sys.executable, "-c", script, logged.doubt, *words[1:]], cwd=tmp_path).returncode == 0


def test_the_report_shows_the_tally_and_overlays_the_paths(browser, trials, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "_FRAMES", 0)
    page = Page(browser, trials, tmp_path / "a report.html")
    assert "6 trials: 2 right, 2 wrong, 2 stopped" in page.text("#totals") and "0007" in page.text("#problems")
    assert page.text("#name") == "episode-0003.mcap: wrong"
    for row, colour in [(0, (27, 138, 75)), (2, (198, 40, 40)), (3, (224, 138, 0))]:
        page.all("tbody tr")[row].click()
        assert page.shows(page.all("#paths")[0], colour) and page.text("#name").startswith(f"episode-000{row + 1}")
    for row in page.all("tbody tr")[4:]:
        row.click()
    assert "was cut" in page.text("#flags") and page.errors() == []


def test_the_report_opens_where_doubt_began_and_the_scrubber_moves_every_view(browser, logged, tmp_path):
    episode = reader.read(logged.doubt)
    doubt = next(tick for tick in episode.ticks if episode.header.in_doubt(tick))
    page = Page(browser, logged.doubt, tmp_path / "report.html")
    assert page.text("#now").startswith(f"tick {doubt.index} ") and "unsure whether" in page.text("#about")
    assert f"{doubt.variance:.2f}, over" in page.text("#readout")
    charts = page.charts()
    assert page.shows(charts["variance"], (198, 40, 40)) and page.shows(charts["marker distance, m"], (28, 36, 48))
    assert page.shows(charts["red seen"], (195, 34, 45)) and not page.shows(charts["blue seen"], (34, 77, 195))

    def views():
        return page.all("#frame")[0].get_attribute("src"), page.picture("#path"), page.text("#memory-caption")

    at_doubt = views()
    page.all("#scrubber")[0].send_keys(Keys.HOME)
    assert page.text("#now").startswith("tick 0 ") and all(a != b for a, b in zip(at_doubt, views(), strict=True))
    assert page.all("#frame")[0].get_property("naturalWidth") == 320
    assert page.text("#boxes") == episode.ticks[0].sightings[0].describe("red")
    ActionChains(browser).send_keys(Keys.ARROW_RIGHT * 3).perform()
    assert page.text("#now").startswith("tick 3 ") and f"{episode.ticks[3].features[0]:.2f} m" in page.text("#readout")
    charts["action"].click()
    assert int(page.text("#now").split()[1]) == pytest.approx(len(episode.ticks) / 2, abs=2)
    next(button for button in page.all("#events button") if "in doubt" in button.text).click()
    assert views() == at_doubt and page.errors() == []


def test_a_hold_between_two_ticks_is_shown(logged, tmp_path):
    episode = reader.read(logged.right)
    held = next(i for i, step in enumerate(episode.steps) if step.inputs.now_s > episode.ticks[40].time_s)
    episode.steps[held] = structs.replace(episode.steps[held], state="holding", speed_m_s=0.0)
    (entry,) = summarise(rewrite(episode, tmp_path / "held.mcap", frames=False))[1]
    shown = timeline(entry, 8, 8)
    assert shown["gate"][39:42] == ["driving", "holding", "driving"] and (40, "the gate holds") in shown["events"]


def test_a_long_episode_keeps_the_frames_of_its_events(browser, logged, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "_FRAMES", 14)
    page = Page(browser, logged.right, tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count('"jpeg"') <= 14
    page.all("#scrubber")[0].send_keys(Keys.HOME)
    blank = page.picture("#memory")
    page.all("#scrubber")[0].send_keys(Keys.END)
    assert page.picture("#memory") != blank
    assert page.shows(page.charts()["memory writes, by slot"], (28, 36, 48))
    assert "blue seen" in page.text("#events") and "turns right" in page.text("#events")
    for button in page.all("#events button"):
        button.click()
        assert page.text("#frame-caption").startswith(f"Frame of tick {button.text.split(':')[0]},")


def test_markup_in_any_name_stays_text(browser, logged, tmp_path):
    episode, name = reader.read(logged.right), MARKUP.replace("/", "")
    room, path = episode.header.calibration, tmp_path / name
    path.mkdir()
    (path / f"foreign {name}.mcap").touch()
    episode.header = structs.replace(
        episode.header,
        policy=f"policy {MARKUP}",
        signs=Signs(("red", "green", MARKUP), "red"),
        calibration=structs.replace(room, signs=room.signs | {MARKUP: room.signs["blue"]}),
    )
    episode.outcome = structs.replace(episode.outcome, reason=f"reason {MARKUP}", traceback=f"traceback {MARKUP}")
    for tick in episode.ticks:
        tick.sightings = [structs.replace(s, name=MARKUP) if s.name == "blue" else s for s in tick.sightings]
    os.link(rewrite(episode, path / f"{name}.mcap"), path / "twin.mcap")
    page = Page(browser, path, tmp_path / "report.html")
    for selector in ("#totals", "tbody", "#about", "#flags", "#events", "#boxes", "#readout", "#charts"):
        assert MARKUP in page.text(selector), selector
    assert all(name in text for text in (browser.title, page.text("#name"), page.text("#problems")))
    assert len(page.all("img")) == 1 and page.errors() == []


def test_demonstrations_and_episodes_with_nothing_in_them_are_shown(browser, logged, tmp_path, monkeypatch):
    episode = reader.read(gather(tmp_path, *logged.demonstrations)[0])
    rewrite(dataclasses.replace(episode, ticks=[], steps=[], outcome=None), tmp_path / "no ticks.mcap")
    rewrite(dataclasses.replace(episode, ticks=episode.ticks[:1], steps=[]), tmp_path / "one tick.mcap", frames=False)
    monkeypatch.setattr(report, "_FRAMES", 0)
    page = Page(browser, tmp_path, tmp_path / "report.html")
    assert "blue is followed by" in page.text("#problems") and "same cues" in page.text("#flags")
    assert "action" in page.charts() and "variance" not in page.charts()
    for row in page.all("tbody tr")[3:]:
        row.click()
        assert "nothing was commanded" in page.text("#flags")
    assert page.errors() == []
