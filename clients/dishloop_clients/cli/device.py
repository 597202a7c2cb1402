"""`dishloop device`: the drivers."""

import logging
import signal
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from dishloop._support import signals
from dishloop.errors import DishloopError
from dishloop_clients.cli import importing, options
from dishloop_clients.cli.output import console, print_json, printable

if TYPE_CHECKING:
    from dishloop_clients.devices import Rig

app = typer.Typer(
    help="Be the device of a session that was started with --culture device.", no_args_is_help=True
)

Url = Annotated[str, Argument(help="A session's URL, or a server's, for the one that waits.")]
Driver = Annotated[str, Argument(help="Your Rig, as FILE.py:CLASS or MODULE:CLASS.")]
MaxLate = Annotated[float, Option(help="Drop pulses that come later than this.")]
Grace = Annotated[float, Option(help="How long to keep trying after the link drops.")]


def _drive(rig: Rig, url: str, as_json: bool, **choices: Any) -> None:
    from dishloop_clients.devices import drive

    log = logging.getLogger("dishloop_clients.devices")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    # A plain `kill`, or a terminal that closes, must halt and close the rig, as Ctrl-C does.
    for number in signals.ENDING:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    counts = drive(rig, url, **choices)
    if as_json:
        print_json(asdict(counts))
    else:
        console.print(
            f"The session is over ({printable(counts.reason)}).\n"
            f"Windows: {counts.windows}, {counts.lost_windows} lost. "
            f"Pulses: {counts.delivered_pulses} delivered, {counts.stale_pulses} stale, "
            f"{counts.withheld_pulses} withheld."
        )
    if counts.reason not in ("finished", "stopped"):
        raise typer.Exit(1)


@app.command(
    epilog="Examples:\n\ndishloop sessions start --culture device\n\n"
    "dishloop device mock http://127.0.0.1:8000 --latency-ms 5 --jitter-ms 2 --lost 0.01"
)
def mock(
    url: Url,
    culture: options.Culture = None,
    tissue: options.Tissue = None,
    seed: Annotated[int | None, Option(help="The session's, if absent.")] = None,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A setting, as culture.KEY or tissue.KEY."),
    ] = None,
    latency_ms: Annotated[float, Option(help="Report each window this long after its end.")] = 0,
    jitter_ms: Annotated[float, Option(help="The standard deviation of that delay.")] = 0,
    lost: Annotated[float, Option(help="The share of windows to lose, from 0 to 1.")] = 0,
    dead: Annotated[str, Option(metavar="3,17", help="Channels that neither fire nor feel.")] = "",
    artefacts: Annotated[
        float, Option(help="The chance that a pulse shows as a spike on each channel, from 0 to 1.")
    ] = 0,
    max_late_ms: MaxLate = 25,
    grace_s: Grace = 60,
    as_json: options.AsJson = False,
) -> None:
    """Put a simulated culture behind the device link, with a real rig's flaws."""
    from dishloop_clients.api import Client
    from dishloop_clients.devices.mock import Flaws, MockRig
    from dishloop_clients.links import locate, session_url

    given = options.gather(None, overrides, culture=culture or "intentional", tissue=tissue)
    if others := sorted(given.keys() - {"culture", "tissue"}):
        raise DishloopError(f"--set {others[0]}: here only culture.KEY and tissue.KEY can be set")
    try:
        channels = [int(channel) for channel in dead.replace(",", " ").split()]
    except ValueError:
        raise DishloopError(f"--dead takes channel numbers, such as 3,17, not {dead!r}") from None
    timing = {"latency_ms": latency_ms, "jitter_ms": jitter_ms, "lost": lost}
    flaws = Flaws.parse(timing | {"dead": channels, "artefacts": artefacts})
    url = session_url(url, "device")
    with Client(locate(url)[0]) as client:
        session = client.get(url.rpartition("/")[2])
    rig = MockRig.for_session(session.settings, given["culture"], seed, flaws, given.get("tissue"))
    _drive(rig, url, as_json, max_late_ms=max_late_ms, grace_s=grace_s)


@app.command(
    epilog="Examples:\n\ndishloop device replay http://127.0.0.1:8000 culture.nwb --to-motor\n\n"
    "dishloop device replay http://127.0.0.1:8000 spikes.csv --time-unit ms"
)
def replay(
    url: Url,
    file: Annotated[Path, Argument(help="A recording, or any file that `dishloop import` reads.")],
    well: importing.Well = None,
    recording: importing.Part = None,
    time_unit: importing.TimeUnit = None,
    decimal: importing.Decimal = None,
    from_s: Annotated[float, Option(help="Start here, on the file's clock.")] = 0,
    loop: Annotated[bool, Option("--loop", help="Start again after the last spike.")] = False,
    to_motor: Annotated[
        bool, Option("--to-motor", help="Deal the file's channels to the motor regions.")
    ] = False,
    grace_s: Grace = 60,
    as_json: options.AsJson = False,
) -> None:
    """Play the spikes of a recording. Pulses change nothing."""
    from dishloop.recording.importing import read_spikes
    from dishloop_clients.devices.spike_file_rig import SpikeFileRig

    spikes = read_spikes(file, time_unit, decimal, well=well, recording=recording)
    rig = SpikeFileRig(spikes, from_s, loop, to_motor)
    played_s = spikes.times_s[spikes.times_s >= rig.from_s]
    lines = [
        f"{len(played_s)} spikes on {len(rig.firing)} channels, "
        f"from {played_s.min():g} s to {played_s.max():g} s.",
        *spikes.remarks,
    ]
    if early := len(spikes.times_s) - len(played_s):
        lines.append(f"Left out spikes before the start: {early:,}.")
    if rig.numbering and rig.numbering.names:
        lines.append(f"Channels: {rig.numbering}.")
    for line in lines:
        typer.echo(printable(line), err=True)
    _drive(rig, url, as_json, grace_s=grace_s)


@app.command(
    epilog="Example:\n\ndishloop sessions start --culture device --set rig=cl1\n\n"
    "dishloop device cl1 http://127.0.0.1:8000"
)
def cl1(
    url: Url, max_late_ms: MaxLate = 25, grace_s: Grace = 60, as_json: options.AsJson = False
) -> None:
    """Drive a Cortical Labs CL1, or the simulator of cl-sdk. Untried on hardware."""
    from dishloop_clients.devices.cl1 import open_cl1

    with open_cl1() as rig:
        _drive(rig, url, as_json, max_late_ms=max_late_ms, grace_s=grace_s, relay=True)


@app.command(
    epilog="Example:\n\ndishloop device run examples/own_rig.py:MyRig http://127.0.0.1:8000"
)
def run(
    driver: Driver,
    url: Url,
    relay: Annotated[
        bool, Option("--relay", help="Keep the socket in its own process, away from a busy SDK.")
    ] = False,
    max_late_ms: MaxLate = 25,
    grace_s: Grace = 60,
    as_json: options.AsJson = False,
) -> None:
    """Run a driver of your own."""
    from dishloop_clients.devices.loading import load_rig

    _drive(load_rig(driver), url, as_json, max_late_ms=max_late_ms, grace_s=grace_s, relay=relay)


@app.command(epilog="Example:\n\ndishloop device check examples/own_rig.py:MyRig --stimulate")
def check(
    driver: Driver,
    file: options.File = None,
    overrides: options.Overrides = None,
    seconds: Annotated[float, Option(help="How long to run the rig.")] = 2,
    stimulate: Annotated[
        bool, Option("--stimulate", help="Also send real pulses to the sensory electrodes.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Check a driver of your own. It needs no server."""
    from dishloop_clients.devices import check_rig
    from dishloop_clients.devices.loading import load_rig

    rig = load_rig(driver)
    findings = check_rig(rig, options.gather(file, overrides), seconds, stimulate)
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        for finding in findings:
            console.print(
                f"{'ok  ' if finding.passed else 'FAIL'} {finding.check}: {finding.detail}"
            )
        if not (stimulate or rig.declaration.simulated):
            console.print("No pulse was sent, so `deliver` is unchecked. Add --stimulate for that.")
    if not all(finding.passed for finding in findings):
        raise typer.Exit(1)
