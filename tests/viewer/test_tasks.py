"""Tasks other than Pong: their form, their drawing and their scores."""

from playwright.sync_api import expect

from dishloop import Pulses, Stimulate
from dishloop_clients.game import GameLink
from tests.viewer.driving import MARKUP, expect_no_markup, find_colour, press, replay, until, watch


def test_the_form_starts_a_presets_task_with_a_changed_setting(page, lab):
    page.goto(lab.url)
    page.locator("[name=preset]").select_option("organoid")
    expect(page.get_by_text("Balance a pole")).to_be_visible()
    page.get_by_text("Task's settings").click()
    expect(page.locator("[name='task.fall_deg']")).to_have_attribute("placeholder", "16")
    page.locator("[name='task.decoder']").fill("winner")
    press(page, "Start")
    expect(page.locator(".pole")).to_be_visible()
    task = lab.client.sessions()[0].settings["task"]
    assert (task["decoder"], task["code"]["kind"]) == ({"kind": "winner"}, "rate")


def test_the_pole_is_drawn_as_it_leans_and_its_score_is_plotted(page, lab):
    document = replay(page, lab, task="cartpole", seconds=120)
    with lab.recording(document.id) as recording:
        angles = {f.window: f.scene["angle_deg"] for f in recording.frames() if f.scene}
    for side in (-1, 1):
        window = next(window for window, angle in angles.items() if 9 < side * angle < 12)
        page.get_by_role("slider").fill(str(window))
        until(
            page, lambda s=side: s * ((find_colour(page, "pole", "ink") or [0.5])[0] - 0.5) > 0.03
        )
    for panel in ("court", "scene"):
        expect(page.locator(f".{panel}")).to_be_hidden()
    mean = document.scores["episode_length"].all
    expect(page.locator("[data-measure=episode_length] .value")).to_have_text(f"{mean:.3g}")
    expect(page.get_by_role("img", name="The episode length over the session")).to_be_visible()
    page.get_by_label("Measure").select_option("hit_rate")
    expect(page.get_by_role("img", name="The hit rate over the session")).to_be_visible()


def test_any_scenes_numbers_are_plotted_and_its_text_stays_text(page, lab):
    document = watch(page, lab, game="remote", clock="lockstep", array={"motor": []})
    with GameLink(lab.client.session_url(document.id)) as link:
        for window in range(400):
            scene = {MARKUP: {"x": [window]}, "note": MARKUP, "huge": (-1) ** window * 1e308}
            link.step(Stimulate(window, Pulses([], []), None, scene, {"constructor": 2}))
        expect(page.locator(".scene").get_by_role("img", name=".x[0] 399")).to_be_visible()
        until(page, lambda: find_colour(page, "scene", "hit"))
        expect(page.locator(".scene pre")).to_contain_text("note: ")
        expect(page.locator("[data-measure=constructor] .value")).to_have_text("2")
        expect(page.locator("[data-measure=aces]")).to_have_count(0)
    expect_no_markup(page)
