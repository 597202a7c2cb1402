"""A person in the place of the tissue."""

from playwright.sync_api import expect

from tests.viewer.driving import expect_state, press, until

LIT = "[...document.querySelectorAll('.lights span')].some(light => light.getAnimations().length)"


def begin(page, lab):
    page.goto(f"{lab.url}/?play")
    page.get_by_label("Length").select_option("600")
    press(page, "Begin")
    until(page, lambda: page.evaluate(LIT))
    return lab.client.sessions()[0]


def fired(page, lab, document):
    """List the motor regions that have spiked so far."""
    url = f"{lab.client.session_url(document.id)}/frames?count=2000"
    frames = page.request.get(url).json()["frames"]
    channels = {channel for frame in frames for channel in frame["spikes"]["channel"]}
    motor = document.settings["array"]["motor"]
    return [side for side, region in enumerate(motor) if channels.intersection(region)]


def test_lights_in_and_two_keys_out(new_page, lab):
    page = new_page(has_touch=True)
    document = begin(page, lab)
    expect(page.locator(".lights span")).to_have_count(8)
    assert page.evaluate("sockets.map(socket => socket.url)") == [lab.link(document.id, "device")]
    expect(page.locator("canvas")).to_have_count(0)
    assert fired(page, lab, document) == []

    page.keyboard.press("f")
    until(page, lambda: fired(page, lab, document) == [0])
    page.evaluate("sockets.at(-1).close()")
    page.get_by_role("button", name="Key J").tap()
    until(page, lambda: fired(page, lab, document) == [0, 1])
    until(page, lambda: page.evaluate("sockets.length > 1 && sockets.at(-1).readyState == 1"))

    press(page, "Finish")
    expect(page.get_by_text("It was Pong")).to_be_visible()
    assert lab.client.get(document.id).timing.refused_messages == 0
    page.get_by_role("link", name="Replay it with the court").click()
    expect_state(page, "stopped early")
    expect(page.locator(".facts")).to_contain_text("a person")
    expect(page.locator(".timing")).to_contain_text("Latency, median")


def test_leaving_the_page_stops_the_session(page, lab):
    document = begin(page, lab)
    page.get_by_role("link", name="Sessions").click()
    until(page, lambda: lab.client.get(document.id).state == "finished")
