"""Starting, listing, comparing, stopping and erasing."""

import re

from playwright.sync_api import expect

from tests.server.peers import link
from tests.viewer.driving import (
    MARKUP,
    expect_no_markup,
    expect_state,
    play_from_the_start,
    press,
    record,
    see_the_ball_move,
    until,
    watch,
)


def field(page, path):
    return page.locator(f'[name="{path}"]')


def choose_culture(page, name):
    page.get_by_role("combobox", name=re.compile("^Culture")).select_option(name)


def test_start_watch_speed_up_and_stop(page, lab):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(lab.url)
    expect(page.get_by_text("No sessions yet")).to_be_visible()
    choose_culture(page, "random")
    field(page, "condition").select_option("no-feedback")
    field(page, "seed").fill(str(2**64 - 1))
    field(page, "seed").press("Enter")

    expect_state(page, "running")
    see_the_ball_move(page)
    [document] = lab.client.sessions()
    assert (document.settings["seed"], document.settings["condition"]) == (2**64 - 1, "no-feedback")
    expect(page.locator(".facts")).to_contain_text(str(2**64 - 1))

    page.get_by_label("Speed").select_option("5")
    until(page, lambda: lab.client.get(document.id).settings["speed"] == 5)
    press(page, "Stop")
    expect_state(page, "stopped early")
    expect(page.get_by_role("slider")).to_be_visible()
    assert all(url.startswith(lab.url) for url in requested), "the page must work offline"

    press(page, "Run again")
    expect_state(page, "running")
    assert [one.settings["seed"] for one in lab.client.sessions()] == [2**64 - 1] * 2


def test_the_form_follows_presets_and_plug_ins(page, lab):
    page.goto(lab.url)
    field(page, "label").fill("kept")
    field(page, "preset").select_option("paper-easy")
    expect(field(page, "seconds")).to_have_attribute("placeholder", "256")
    choose_culture(page, "oddity")
    expect(page.get_by_text("Fires on one electrode")).to_be_visible()
    page.get_by_text("Culture's settings").click()
    expect(page.get_by_text("The one that fires.")).to_be_visible()
    page.get_by_text("All settings").click()
    page.locator("summary", has_text="Court").click()
    field(page, "court.rows").fill("5")
    field(page, "culture.electrode").fill("7")
    press(page, "Start")

    see_the_ball_move(page)
    settings = lab.client.sessions()[0].settings
    assert settings["culture"]["electrode"] == 7
    assert settings["court"] == {"kind": "grid", "columns": 5, "rows": 5}
    assert (settings["label"], settings["seconds"], settings["window_ms"]) == ("kept", 256, 250)


def test_a_bad_setting_is_named_and_starts_nothing(new_page, lab):
    page = new_page(allowed=["422"])
    page.goto(lab.url)
    field(page, "speed").fill("1,5")
    press(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text("speed: ")
    field(page, "speed").fill("")
    page.get_by_text("All settings").click()
    field(page, "phases").fill("[{seconds")
    press(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text("phases: write this as JSON")
    assert lab.client.sessions() == []


def test_a_twin_differs_in_one_thing_and_plays_beside_it(page, lab):
    page.goto(lab.url)
    choose_culture(page, "random")
    page.get_by_label("Beside it").select_option(label="twin: no-feedback")
    press(page, "Start")

    views = page.locator(".session")
    expect(views.locator("h1")).to_have_text(["random · stimulus", "random · no-feedback"])
    for view in views.all():
        see_the_ball_move(page, view)
    left, right = (view.bounding_box() for view in views.all())
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    second, first = (document.settings for document in lab.client.sessions())
    assert second == first | {"condition": "no-feedback"}

    press(views.last, "Stop")
    expect_state(views.last, "stopped early")
    expect_state(views.first, "running")


def test_compare_from_a_session_and_from_the_list(page, lab):
    earlier = record(lab, label="earlier", seconds=5)
    watch(page, lab, label="now")
    press(page, "Compare")
    page.get_by_label("Second session").select_option(earlier.id)
    press(page, "Show both")
    expect(page.locator("h1")).to_have_text(["now", "earlier"])

    page.get_by_role("link", name="Sessions").click()
    page.get_by_label("Compare earlier").check()
    page.get_by_label("Compare now").check()
    press(page, "Compare side by side")
    expect(page.locator("h1")).to_have_text(["earlier", "now"])


def test_two_replays_keep_to_the_same_moment(page, lab):
    first, second = record(lab, seconds=30), record(lab, seconds=20, window_ms=20)
    page.goto(f"{lab.url}/?session={first.id}&beside={second.id}")
    page.get_by_role("slider").first.fill("1199")
    expect(page.locator(".time")).to_have_text(["0:12 / 0:30", "0:12 / 0:20"])
    page.get_by_label("Replay speed").last.select_option("10")
    press(page.locator(".session").last, "Play")
    expect(page.locator(".time")).to_have_text(["0:30 / 0:30", "0:20 / 0:20"])


def test_relabel_stop_and_erase_with_markup_as_the_label(page, lab):
    document = watch(page, lab)
    press(page, "Label")
    page.keyboard.type(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect_no_markup(page)
    assert lab.client.get(document.id).settings["label"] == MARKUP

    page.goto(lab.url)
    expect(page.get_by_role("link", name=MARKUP)).to_be_visible()
    press(page, "Stop")
    press(page, "Erase")
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    expect_no_markup(page)
    press(page, "Cancel")
    assert len(lab.client.sessions()) == 1
    press(page, "Erase")
    press(page, "Erase for good")
    expect(page.get_by_text("No sessions yet")).to_be_visible()
    assert lab.client.sessions() == []


def test_the_list_turns_pages(page, lab):
    for number in range(21):
        record(lab, seconds=0.01, label=f"number {number}")
    page.goto(lab.url)
    expect(page.locator("tbody tr")).to_have_count(20)
    press(page, "Older")
    expect(page.locator("tbody a")).to_have_text(["number 0"])
    press(page, "Erase")
    press(page, "Erase for good")
    expect(page.locator("tbody tr")).to_have_count(20)


def test_a_session_that_was_stopped_early_says_so_everywhere(page, lab):
    document = watch(page, lab, seconds=600, game="remote", clock="lockstep")
    with link(lab, document.id, "loop") as game:
        for window in range(16_200):
            game.stimulate(window)
            if window % 500 == 499 or window == 16_199:
                game.until(lambda recording, window=window: recording["window"] == window)
        lab.client.stop(document.id)
    expect_state(page, "stopped early")
    expect(page.locator(".notice")).to_contain_text("late scores cover 0:12 of 7:30")
    expect(page.locator(".time")).to_have_text("2:42 / 2:42 of 10:00")
    page.goto(lab.url)
    expect(page.locator(".state")).to_have_text("stopped early")


def test_a_session_and_its_twin_are_named_by_the_conditions_that_ran(page, lab):
    phases = [{"seconds": 1, "condition": name} for name in ("rest", "stimulus")]
    page.goto(f"{lab.url}/?session={record(lab, phases=phases, seconds=2).id}")
    press(page, "Compare")
    page.get_by_label("Second session").select_option(label="twin: no-feedback")
    press(page, "Show both")
    titles = ["random · rest then stimulus", "random · rest then no-feedback"]
    expect(page.locator(".session h1")).to_have_text(titles)


def test_erasing_says_first_who_started_from_the_culture(page, lab):
    first = record(lab, culture="intentional", seconds=1)
    record(lab, culture="intentional", seconds=1, start_from=first.id)
    page.goto(f"{lab.url}/?session={first.id}")
    press(page, "Erase")
    expect(page.get_by_role("dialog")).to_contain_text("started from that culture: 1")


def test_a_replay_whose_frames_come_in_parts_plays_to_its_end(page, lab):
    document = lab.client.start({"game": "remote", "clock": "lockstep", "seconds": 15})
    with link(lab, document.id, "loop") as game:
        for window in range(1500):
            game.step(window, scene={"n": window, "filler": "x" * 15_000})
    lab.wait_for(document.id, "finished")
    page.goto(f"{lab.url}/?session={document.id}")
    expect(page.locator(".scene")).to_contain_text("1499")
    page.get_by_label("Replay speed").select_option("30")
    play_from_the_start(page)
    expect(page.locator(".scene")).to_contain_text("1499")
