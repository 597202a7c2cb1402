"""What the panels show, live and in replay."""

import json
import re
from statistics import median

import h5py
import pytest
from playwright.sync_api import expect

import dishloop
from dishloop.messages import Pulses, Stimulate
from dishloop_clients.game import GameLink
from tests.viewer.driving import (
    MARKUP,
    expect_no_markup,
    find_colour,
    picture,
    play_from_the_start,
    press,
    replay,
    see_the_ball_move,
    until,
    watch,
)


def frames_of(page, server, document, count):
    url = f"{server.client.session_url(document.id)}/frames?count={count}"
    return page.request.get(url).json()["frames"]


def scrub_to(page, window):
    page.get_by_role("slider").fill(str(window))


def test_a_learning_culture_shows_its_mind_in_words(page, lab):
    watch(page, lab, culture="intentional", speed=10)
    see_the_ball_move(page)
    for panel in ("beliefs", "choice", "learned", "elbo"):
        expect(page.locator(f".{panel} .about")).to_contain_text(re.compile(r"\w+ \w+ \w+"))
    expect(page.locator("[data-term=novelty]")).to_contain_text("How much it expects to learn")
    expect(page.locator("[data-term=policy] td").first).to_have_text(re.compile(r"\d+%"))
    for panel, name in [
        ("electrodes", "pulse"),
        ("raster", "pulse"),
        ("raster", "ink"),
        ("curve", "hit"),
        ("beliefs", "ink"),
        ("elbo", "ink"),
    ]:
        until(page, lambda panel=panel, name=name: find_colour(page, panel, name))


def test_a_learning_culture_says_what_code_it_found(page, lab):
    watch(page, lab, culture="intentional", task="cartpole", seed=0, speed=30)
    found = "Electrodes 8 to 11 carry one variable; electrodes 12 to 15 carry another."
    expect(page.locator(".beliefs .about")).to_contain_text(found)


def test_the_scrubber_shows_the_recorded_window(page, lab):
    document = replay(page, lab, culture="parked")
    scores = document.metrics.all
    expect(page.locator("[data-measure=hits] .value")).to_have_text(str(scores.hits))
    expect(page.locator("[data-measure=misses] .value")).to_have_text(str(scores.misses))
    expect(page.locator(".time")).to_have_text("1:00 / 1:00")

    frames = frames_of(page, lab, document, 2000)
    for kind in ("rest", "noise", "burst"):
        windows = [frame["window"] for frame in frames if frame.get("feedback") == kind]
        scrub_to(page, windows[0])
        expect(page.locator(".court .lamps [aria-current]")).to_have_text(kind)

    # A serve starts at the centre, and 140 windows later it is near the far wall.
    scrub_to(page, 0)
    expect(page.locator(".court .lamps [aria-current]")).to_have_text("play")
    serve_x, _ = find_colour(page, "court", "ink")
    scrub_to(page, 140)
    until(page, lambda: find_colour(page, "court", "ink")[0] > serve_x + 0.3)


def test_replay_by_keyboard_to_the_end(page, lab):
    replay(page, lab, condition="no-feedback")
    slider = page.get_by_role("slider")
    slider.press("Home")
    slider.press("Shift+ArrowRight")
    expect(page.locator(".time")).to_have_text("0:10 / 1:00")
    slider.press("Space")
    see_the_ball_move(page)
    page.get_by_label("Replay speed").select_option("30")
    expect(page.locator(".time")).to_have_text("1:00 / 1:00")
    expect(page.get_by_role("button", name="Replay")).to_be_visible()


def test_a_raster_that_scrolled_matches_one_drawn_afresh(page, lab):
    replay(page, lab, culture="spontaneous", seconds=45)
    raster = page.locator(".raster canvas")
    pixels = "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data].join()"
    until(page, lambda: find_colour(page, "raster", "pulse"))
    afresh = raster.evaluate(pixels).split(",")
    page.get_by_label("Replay speed").select_option("30")
    play_from_the_start(page)
    expect(page.locator(".time")).to_have_text("0:45 / 0:45")

    def nearly_the_same():
        scrolled = raster.evaluate(pixels).split(",")
        return sum(a != b for a, b in zip(afresh, scrolled, strict=True)) < len(afresh) / 500

    until(page, nearly_the_same)


def test_downloads(page, lab):
    document = replay(page, lab, seconds=5)
    with page.expect_download() as nwb:
        press(page, "Download NWB")
    assert nwb.value.suggested_filename == f"dishloop-{document.id}.nwb"
    with h5py.File(nwb.value.path()) as file:
        assert file.attrs["neurodata_type"] == "NWBFile"
    with page.expect_download() as report:
        press(page, "Download report")
    assert document.id in report.value.path().read_text(encoding="utf-8")


def test_a_late_joiner_gets_more_history_than_the_link_gives(page, lab):
    document = lab.client.start({"culture": "random", "condition": "no-feedback", "speed": 20})
    until(page, lambda: lab.client.get(document.id).windows > 2500)
    lab.client.update(document.id, speed=0.01)
    page.goto(f"{lab.url}/?session={document.id}")
    # The link's 500 windows fill only the last quarter of the raster.
    until(page, lambda: (find_colour(page, "raster", "pulse") or [1])[0] < 0.65)
    until(page, lambda: find_colour(page, "curve", "hit"))


@pytest.mark.parametrize("scene", [{"room": MARKUP}, {"ball": [300, 20], "paddle": MARKUP}])
def test_another_game_gets_every_panel_but_the_court(page, lab, scene):
    document = watch(page, lab, game="remote", clock="lockstep", culture="spontaneous")
    channel = document.settings["array"]["sensory"][0]
    with GameLink(lab.client.session_url(document.id)) as link:
        for window in range(30):
            event = "hit" if window == 20 else None
            link.step(Stimulate(window, Pulses([channel], [1.0]), event, scene))
        expect(page.locator(".scene pre")).to_contain_text(json.dumps(MARKUP))
        expect(page.locator(".court")).to_be_hidden()
        expect(page.locator("[data-measure=hits] .value")).to_have_text("1")
        for panel in ("electrodes", "raster", "curve", "timing"):
            expect(page.locator(f".{panel}")).to_be_visible()
        until(page, lambda: find_colour(page, "raster", "pulse"))
    expect_no_markup(page)


ODD_MINDS = [
    {"beliefs": 3, "intended": "x", "policy": {"a": 1}, "values": [[]], "elbo": "high"},
    {"beliefs": [[], None, ["a"]], "states": [1], "intended": [2], "values": [[1], 2, [None, 5]]},
    {
        "beliefs": [[1e300]],
        "risk": [None, 1e308],
        "elbo": -1e308,
        "values": [[1]],
        "blocks": [1, 2],
    },
    {
        "fired": {"a": 1},
        "neurons": {"x_um": [1, None], "y_um": 2, "count": {"toString": 1, "valueOf": 1}},
        "paths": {"sensory": [{}, 9], "first": [[1e308, -1e308], 3], "now": None},
    },
]


@pytest.mark.parametrize("odd", ODD_MINDS)
def test_a_plug_in_with_a_misshapen_mind_breaks_nothing(page, lab, odd):
    words = {"actions": [MARKUP], "value": [1.5], "about": MARKUP, "title": MARKUP}
    watch(page, lab, culture={"kind": "oddity", "telemetry": json.dumps(odd | words)})
    expect(page.locator(".choice thead th").first).to_have_text(MARKUP)
    see_the_ball_move(page)
    expect_no_markup(page)


def test_a_phone_gets_everything_without_scrolling_sideways(new_page, lab):
    page = new_page(viewport={"width": 340, "height": 700})
    overflow = "document.documentElement.scrollWidth - innerWidth"
    replay(page, lab, culture="intentional", rig="maxone", seconds=3, label="long" * 100)
    expect(page.locator(".choice")).to_be_visible()
    until(page, lambda: find_colour(page, "electrodes", "pulse"))
    assert page.evaluate(overflow) == 0
    page.goto(lab.url)
    expect(page.locator("tbody tr")).to_have_count(1)
    assert page.evaluate(overflow) == 0


def test_the_theme_repaints_a_still_picture_and_is_remembered(page, lab):
    replay(page, lab, seconds=1)
    until(page, lambda: find_colour(page, "court", "ink"))
    light = picture(page, "court")
    page.get_by_label("Theme").select_option("dark")
    until(page, lambda: picture(page, "court") != light)
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 16, 19)")


def test_the_reference_for_a_parked_paddle_is_what_one_scores(page, lab):
    page.goto(lab.url)
    shown = page.evaluate("import('./viewer/panels/references.js').then(m => m.PARKED_HIT_RATE)")
    # Long windows leave the geometry as it is, and save time.
    settings = {"culture": "parked", "condition": "rest", "window_ms": 250}
    sessions = [dishloop.run(settings | {"seed": seed}) for seed in range(60)]
    assert shown == pytest.approx(median(one.metrics.all.hit_rate for one in sessions), abs=0.025)


def test_a_spiking_cultures_neurons_fire_and_its_paths_change(page, lab):
    replay(page, lab, culture="spiking", seconds=60)
    page.locator(".paths").scroll_into_view_if_needed()
    pictures = {"neurons": set(), "paths": set()}
    for window in (100, 2900, 5900):
        page.get_by_role("slider").fill(str(window))
        for panel, seen in pictures.items():
            until(page, lambda p=panel: find_colour(page, p, "miss"))
            until(page, lambda p=panel, s=seen: picture(page, p) not in s)
            seen.add(picture(page, panel))
    for panel in ("beliefs", "choice", "learned", "elbo"):
        expect(page.locator(f".{panel}")).to_be_hidden()
    replay(page, lab, culture="intentional", seconds=20)
    expect(page.locator(".learned")).to_be_visible()
    for panel in pictures:
        expect(page.locator(f".{panel}")).to_be_hidden()
