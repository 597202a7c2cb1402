"""What commands print. Results go to standard output, and progress to standard error."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

if TYPE_CHECKING:
    from dishloop.session.document import Document

# Markup is off, so that a user's label is shown as it was typed.
console = Console(markup=False, emoji=False, highlight=False)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=lambda model: model.model_dump(mode="json")))


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show a bar on a terminal. It is moved by calling `update(done, total)`."""
    errors = Console(stderr=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def printable(text: str) -> str:
    """Keep a user's text from steering the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def _scores_table(document: Document) -> Table:
    table = Table("score", box=box.SIMPLE_HEAD)
    for heading in ("count", "mean", "early", "late", "lowest", "highest"):
        table.add_column(heading, justify="right")
    for name, score in document.scores.items():
        values = (score.all, score.early, score.late, score.lowest, score.highest)
        table.add_row(name, str(sum(score.counts)), *map(figure, values))
    return table


def print_session(document: Document, as_json: bool) -> None:
    """Print a session's document, or its metrics as a table."""
    if as_json:
        return print_json(document)
    from dishloop.session import provenance

    settings, covered = document.settings, provenance.coverage(document)
    summary = (
        f"{provenance.culture(document)} on {provenance.task(document)} ({settings['preset']}), "
        f"{provenance.conditions(document)}, seed {settings['seed']}: "
        f"{provenance.outcome(document)}"
    )
    console.print(printable(summary), soft_wrap=True)
    if settings["culture"]["kind"] == "device":
        console.print(printable(f"Source: {provenance.source(document)}"), soft_wrap=True)
    table = Table("", box=box.SIMPLE_HEAD)
    for heading in ("hits", "misses", "hit rate", "hits a rally", "longest", "aces", "long"):
        table.add_column(heading, justify="right")
    for period, scores in document.metrics:
        table.add_row(period, *(figure(value) for name, value in scores if name != "rallies"))
    if document.metrics.all.rallies or not document.scores:
        console.print(table)
    if document.scores:
        console.print(_scores_table(document))
    if covered and document.stopped_early:
        parts = (f"{period} {share}" for period, share in covered.items())
        console.print(f"The scores cover only part of their periods: {', '.join(parts)}.")
    return None
