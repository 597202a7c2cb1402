import os
import signal

import pytest

from dishloop_clients.devices import claim
from tests.serving import serve

# A shell starts background jobs with Ctrl-C ignored, and the processes under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def own_rig_locks(tmp_path_factory, monkeypatch):
    """Tests that run side by side have rigs of one name, which would wait for each other."""
    monkeypatch.setattr(claim, "folder", lambda: tmp_path_factory.getbasetemp() / "rigs")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("data")) as served:
        yield served


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so a test that skips has failed."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report
