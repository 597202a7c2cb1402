"""A window's round trip over WebSocket, with learning and recording on, beside a bare echo.

The client sends a real session's messages, prepared beforehand, so that its own work hides as
little as it can. The two servers are timed in alternating blocks.
"""

import asyncio
import multiprocessing
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack, contextmanager

import msgspec
import numpy as np
import uvloop
from websockets.asyncio.client import connect

from benchmarks.timing import report
from dishloop import Loop
from tests.serving import serve

BLOCK, BLOCKS, VIEWERS = 2000, 12, 20
REMOTE = {"game": "remote", "clock": "lockstep", "seed": 11, "seconds": 100_000}


def real_messages(settings, count):
    loop = Loop(settings)
    game, messages = loop.settings.make_task(), []
    for window in range(count):
        message = game.stimulate(window)
        game.observe(loop.step(message))
        messages.append(msgspec.json.encode(message))
    return messages


async def round_trips_us(link, messages):
    times = []
    for message in messages:
        start = time.perf_counter()
        await link.send(message, text=True)
        answer = await link.recv(decode=False)
        times.append(time.perf_counter() - start)
        assert b'"error"' not in answer[:20], answer
    return np.array(times) * 1e6


async def side_by_side(urls, messages, block=BLOCK):
    """Send the same messages to each URL. Only a session's link opens with a hello."""
    async with AsyncExitStack() as stack:
        links = [await stack.enter_async_context(connect(url, compression=None)) for url in urls]
        for link, url in zip(links, urls, strict=True):
            if url.endswith("/loop"):
                await link.recv()
        times = [[] for _ in urls]
        for start in range(0, len(messages), block):
            for link, taken in zip(links, times, strict=True):
                taken.append(await round_trips_us(link, messages[start : start + block]))
    return [np.concatenate(taken) for taken in times]


@contextmanager
def echo_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # Accepted sockets inherit this, which uvicorn sets only on sockets that it opens itself.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        command = [sys.executable, "-m", "benchmarks.echo", str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                yield f"ws://127.0.0.1:{listener.getsockname()[1]}/"
            finally:
                process.terminate()


def watch(url, ready):
    """Be the viewers. All read everything, but for one that never reads."""

    async def view(stalled):
        async with connect(url, max_size=None, max_queue=1, ping_interval=None) as link:
            ready.release()
            await asyncio.sleep(3600 * stalled)
            while True:
                await link.recv(decode=False)

    async def view_all():
        await asyncio.gather(*(view(stalled=number == 0) for number in range(VIEWERS)))

    uvloop.run(view_all())


def compare(work, ours, peer, peer_name):
    for name, measure in (
        ("median", np.median),
        ("mean", np.mean),
        ("p99", lambda us: np.quantile(us, 0.99)),
    ):
        mine, theirs = measure(ours), measure(peer)
        report(
            f"{work}, {name}",
            f"{mine:.0f} µs",
            f"{peer_name} {theirs:.0f} µs",
            f"{mine / theirs:.2f}×",
        )


def main():
    with tempfile.TemporaryDirectory() as data, serve(data) as server, echo_server() as echo:
        for channels in (64, 1024):
            settings = REMOTE | {"array": {"channels": channels}}
            messages = real_messages(settings, BLOCK * BLOCKS)
            url = server.link(server.client.start(settings).id, "loop")
            times = uvloop.run(side_by_side([url, echo], messages))
            compare(f"Round trip, {channels} channels", *times, "echo")

        messages = real_messages(REMOTE, BLOCK * BLOCKS)
        watched, alone = (server.client.start(REMOTE).id for _ in range(2))
        processes = multiprocessing.get_context("spawn")
        ready = processes.Semaphore(0)
        viewers = processes.Process(
            target=watch, args=(server.link(watched, "watch"), ready), daemon=True
        )
        viewers.start()
        for _ in range(VIEWERS):
            ready.acquire()
        urls = [server.link(id, "loop") for id in (watched, alone)]
        times = uvloop.run(side_by_side(urls, messages, 2 * BLOCK))
        compare(f"Round trip with {VIEWERS} viewers, one stalled", *times, "none")
        viewers.kill()

        stalls = uvloop.run(
            pairs(server.link(server.client.start(REMOTE).id, "loop"), messages[:2000])
        )
        report("1,000 pairs of small sends: delays over 30 ms", str(stalls))


async def pairs(url, messages):
    """Nagle's algorithm with delayed acknowledgements would hold each second answer for 40 ms."""
    stalls = 0
    async with connect(url, compression=None) as link:
        await link.recv()
        for first, second in zip(messages[::2], messages[1::2], strict=True):
            start = time.perf_counter()
            await link.send(first, text=True)
            await link.send(second, text=True)
            await link.recv()
            await link.recv()
            stalls += time.perf_counter() - start > 0.03
    return stalls


if __name__ == "__main__":
    main()
