"""Waiting, failing, reconnecting and access: each state says what to do next."""

from playwright.sync_api import expect

from dishloop.messages import NO_PULSES, Stimulate
from dishloop_clients.game import GameLink
from tests.serving import serve
from tests.viewer.driving import (
    expect_state,
    play_from_the_start,
    press,
    replay,
    see_the_ball_move,
    until,
    watch,
)

TOKEN = "a-token-for-these-tests-only"


def test_waiting_and_paused_give_the_command_to_run(page, lab):
    document = watch(page, lab, game="remote", clock="lockstep", grace_s=600)
    url = lab.client.session_url(document.id)
    notice = page.locator(".notice")
    expect(notice).to_contain_text("Waiting to start")
    expect(notice.locator("code")).to_have_text(f"dishloop play {url}")
    with GameLink(url) as link:
        link.step(Stimulate(0, NO_PULSES))
        expect(notice).to_have_count(0)
    expect(notice).to_contain_text("Paused")
    expect(notice.locator("code")).to_have_text(f"dishloop play {url}")


def test_stopping_a_device_asks_first(page, lab):
    document = watch(page, lab, culture="device")
    expect(page.locator(".notice code")).to_contain_text("dishloop device mock")
    press(page, "Stop")
    expect(page.get_by_role("dialog")).to_be_visible()
    assert lab.client.get(document.id).state == "waiting"
    press(page, "Stop the session")
    expect(page.locator(".notice")).to_contain_text("Nothing was recorded")


def test_a_failed_session_gives_its_cause_and_its_recording(page, lab):
    replay(page, lab, culture={"kind": "oddity", "fail_after": 301})
    expect(page.get_by_role("alert")).to_contain_text("the incubator is cold")
    expect(page.locator(".time")).to_have_text("0:03 / 0:03 of 1:00")


def test_an_unknown_session_leads_to_the_list(new_page, lab):
    page = new_page(allowed=["404"])
    page.goto(f"{lab.url}/?session=0123456789ab")
    page.get_by_role("link", name="See the sessions on this server").click()
    expect(page.get_by_text("No sessions yet")).to_be_visible()


def test_a_dropped_link_comes_back_by_itself(page, lab):
    watch(page, lab, condition="no-feedback")
    see_the_ball_move(page)
    page.evaluate("sockets.at(-1).close()")
    until(page, lambda: page.evaluate("sockets.length > 1 && sockets.at(-1).readyState == 1"))
    expect_state(page, "running")
    see_the_ball_move(page)


def test_the_page_outlives_a_crash_of_the_server(new_page, tmp_path):
    page = new_page(allowed=["net::ERR_", "WebSocket connection"])
    with serve(tmp_path) as server:
        watch(page, server)
        see_the_ball_move(page)
        server.process.kill()
    expect(page.get_by_role("alert")).to_contain_text("dishloop serve")
    expect_state(page, "offline")
    with serve(tmp_path, "--port", server.url.rpartition(":")[2]):
        expect_state(page, "interrupted")
        expect(page.get_by_role("alert")).to_contain_text("The session was interrupted")
        page.close()


def test_a_token_gives_control_and_a_shared_link_only_a_view(new_page, tmp_path):
    with serve(tmp_path, env={"DISHLOOP_TOKEN": TOKEN}) as server:
        other = server.client.start({"culture": "parked", "speed": 0.01})
        owner = new_page(allowed=["401"])
        document = watch(owner, server, condition="no-feedback")
        owner.get_by_label("Token").fill("wrong")
        press(owner, "Log in")
        expect(owner.get_by_role("alert")).to_contain_text("not this server's token")
        owner.get_by_label("Token").fill(TOKEN)
        press(owner, "Log in")
        press(owner, "Share")
        link = owner.get_by_label("Watch-only link").input_value()
        assert TOKEN not in link
        owner.close()

        guest = new_page()
        guest.goto(link)
        see_the_ball_move(guest)
        assert guest.url == f"{server.url}/?session={document.id}"
        guest.reload()
        expect_state(guest, "running")
        expect(guest.get_by_text("Watch only")).to_be_visible()
        expect(guest.get_by_role("button")).to_have_count(0)
        server.client.stop(document.id)
        play_from_the_start(guest)
        guest.goto(f"{server.url}/?session={other.id}")
        expect(guest.get_by_text("This server needs a token")).to_be_visible()

        guest.goto(f"{server.url}/#token={TOKEN}")
        expect(guest.locator("tbody tr")).to_have_count(2)
        assert guest.url == f"{server.url}/"
        guest.close()
