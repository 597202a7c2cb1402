"""A session on one self-contained HTML page, whose size does not grow with the session."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from dishloop._support.progress import Progress
from dishloop.recording.reader import Reader
from dishloop.recording.report import charts
from dishloop.recording.report.summary import Summary
from dishloop.session import provenance

MAX_GAPS = 50


@cache
def _template() -> jinja2.Template:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template("page.html")


def _changes(phase: dict[str, Any]) -> str:
    """List the settings that a phase changes."""
    return ", ".join(
        f"{group}.{key} = {msgspec.json.encode(value).decode()}"
        for group, changed in phase.items()
        if isinstance(changed, dict)
        for key, value in changed.items()
    )


def render_report(recording_path: Path | str, progress: Progress = None) -> str:
    """Return the page for a recording, as far as it has got."""
    with Reader(recording_path) as recording:
        summary = Summary(recording, progress)
    document = recording.document
    return _template().render(
        recording=recording,
        document=document,
        settings=document.settings,
        settings_json={
            name: msgspec.json.encode(value).decode() for name, value in document.settings.items()
        },
        summary=summary,
        changes=[_changes(document.settings["phases"][span["phase"]]) for span in document.spans],
        gaps=document.timing.gaps[:MAX_GAPS],
        charts=charts,
        provenance=provenance,
    )
