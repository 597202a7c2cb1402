import json
import subprocess

import httpx
import jsonschema
import pytest

import dishloop
from dishloop.errors import DishloopError
from tests.server.peers import link, session
from tests.serving import DISHLOOP, eventually


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server.url, timeout=120) as client:
        yield client


def test_a_session_from_start_to_erasure(http):
    created = http.post("/v1/sessions", json={})
    document = created.json()
    path = f"/v1/sessions/{document['id']}"
    assert created.status_code == 201
    assert document["state"] == "running"
    assert document["settings"]["preset"] == "dishbrain"
    assert document["settings"]["culture"]["kind"] == "intentional"
    assert isinstance(document["settings"]["seed"], int)
    assert document["metrics"].keys() == {"all", "early", "late"}
    assert http.get("/v1/sessions?limit=1").json()["sessions"][0]["id"] == document["id"]

    changed = http.patch(path, json={"label": "dish 4", "speed": 50}).json()["settings"]
    assert (changed["label"], changed["speed"]) == ("dish 4", 50)
    eventually(lambda: http.get(path).json()["windows"] > 1000)
    assert http.delete(path).status_code == 409

    stopped = http.post(f"{path}/stop").json()
    assert (stopped["state"], stopped["settings"]["label"]) == ("finished", "dish 4")
    assert http.post(f"{path}/stop").json() == stopped
    assert http.patch(path, json={"speed": 2}).status_code == 409
    assert http.patch(path, json={"label": "done"}).json()["settings"]["label"] == "done"
    frames = http.get(f"{path}/frames?start=998&count=2").json()["frames"]
    assert [frame["window"] for frame in frames] == [998, 999]

    assert http.delete(path).status_code == 204
    assert http.get(path).status_code == 404


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({"sead": 1}, "sead"),
        ({"preset": "tennis"}, "preset"),
        ({"culture": "os:system"}, "culture"),
        ({"culture": {"kind": "random", "nothing": 1}}, "culture"),
        ({"seconds": -1}, "seconds"),
        ({"seconds": float("nan")}, "seconds"),
        ({"label": "\ud800"}, "label"),
        ({"array": {"motor": [[1, 2], [2, 3]]}}, "array"),
        ({"feedback": {"noise_amplitude": 151}}, "noise_amplitude"),
        ({"culture": "device", "speed": 2}, "speed"),
        ({"start_from": "../../etc/passwd"}, "start_from"),
        ({"start_from": "0123456789ab"}, "start_from"),
    ],
)
def test_a_bad_setting_gets_a_422_that_names_the_field(http, settings, field):
    headers = {"content-type": "application/json"}
    response = http.post("/v1/sessions", content=json.dumps(settings), headers=headers)
    assert response.status_code == 422
    assert field in response.json()["detail"][0]["loc"]


def test_oversized_and_overnested_bodies_are_refused(http):
    headers = {"content-type": "application/json"}
    for body, status in ((" " * 2**21, 413), ("[" * 100_000, 400)):
        assert http.post("/v1/sessions", content=body, headers=headers).status_code == status


def test_a_session_starts_from_a_saved_culture(server, tmp_path):
    settings = {"preset": "paper-hard", "clock": "lockstep", "seed": 3}
    trained = server.wait_for(server.client.start(settings).id, "finished")
    saved = server.client.download_culture(trained.id)
    (tmp_path / "trained.npz").write_bytes(saved)
    id = server.client.upload_culture(saved)
    again = server.wait_for(server.client.start(settings | {"start_from": id}).id, "finished")

    assert trained.metrics.early.hit_rate < 0.7 < 0.9 < again.metrics.early.hit_rate
    assert dishloop.run(settings, start_from=tmp_path / "trained.npz").metrics == again.metrics
    with pytest.raises(DishloopError, match="start_from"):
        server.client.start(settings | {"start_from": id, "culture": "sentient"})
    with pytest.raises(DishloopError, match="start_from"):
        server.client.start(settings | {"start_from": id, "preset": "paper-easy"})
    with pytest.raises(DishloopError, match="not a readable"):
        server.client.upload_culture(b"junk")


def test_metrics_and_logs_follow_a_session(server, http):
    def windows_total():
        lines = http.get("/metrics").text.splitlines()
        return next(
            float(line.split()[1]) for line in lines if line.startswith("dishloop_windows_t")
        )

    before = windows_total()
    with session(server) as id, link(server, id, "loop") as game:
        for window in range(5):
            game.step(window)
    assert windows_total() >= before + 5
    lines = [json.loads(line) for line in server.log.read_text().splitlines() if id in line]
    assert {line["session"] for line in lines} == {id}
    assert lines[-1]["message"] == "finished: stopped"
    assert game.hello["resume_key"] not in server.log.read_text()


def test_the_api_describes_itself(http):
    assert http.get("/health").json()["status"] == "ok"
    assert "/v1/sessions/{id}/stop" in http.get("/openapi.json").json()["paths"]
    options = http.get("/v1/options?preset=paper-easy&rig=cl1").json()
    assert {"intentional", "device"} <= options["cultures"].keys()
    assert (options["defaults"]["window_ms"], options["defaults"]["array"]["unit"]) == (250, "uA")


def test_real_messages_fit_the_published_schemas(server, http):
    schemas = http.get("/v1/messages").json()
    with session(server) as id, link(server, id, "loop") as game:
        for message in (game.hello, game.step(0, event="hit"), game.step(9)):
            jsonschema.validate(message, schemas["game_receives"])
        with link(server, id, "watch") as viewer:
            jsonschema.validate(viewer.receive(), schemas["viewer_receives"])
    stimulate = {"type": "stimulate", "window": 0, "pulses": {"channel": [], "at_ms": []}}
    jsonschema.validate(stimulate, schemas["game_sends"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(stimulate | {"window": 0.5}, schemas["game_sends"])


def test_erasing_a_session_says_who_started_from_it_and_they_still_run_again(server):
    def played(settings):
        return server.wait_for(server.client.start(settings).id, "finished")

    short = {"clock": "lockstep", "seconds": 20}
    first = played(short)
    second = played(short | {"start_from": first.id})
    command = [*DISHLOOP, "sessions", "erase", server.client.session_url(first.id)]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert f"saved culture, which {second.id} started from" in said
    again = played(second.settings)
    with server.recording(second.id) as one, server.recording(again.id) as other:
        assert one.saved_culture == other.saved_culture is not None
    assert again.curve == second.curve
