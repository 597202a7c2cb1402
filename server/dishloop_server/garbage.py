"""Collecting garbage at times that make no window late.

Left to itself, Python now and then walks every object, which takes over 100 ms with a hundred
sessions. Nearly all that a window allocates is freed at once, so that walk can wait.
"""

import asyncio
import gc
from time import monotonic

from dishloop_server.store import SessionStore

YOUNG_EVERY_S = 0.02
FULL_EVERY_S = 10
# With sessions in real time, a full collection waits for whichever of these comes first.
LONGEST_WAIT_S, MOST_ENDED = 3600, 100


async def collect_garbage(store: SessionStore) -> None:
    gc.collect()
    gc.freeze()
    gc.disable()
    collected_at, ended = monotonic(), 0
    while True:
        await asyncio.sleep(YOUNG_EVERY_S)
        gc.collect(1)
        if (waited_s := monotonic() - collected_at) < FULL_EVERY_S:
            continue
        overdue = waited_s > LONGEST_WAIT_S or store.ended_totals["sessions"] - ended > MOST_ENDED
        if overdue or all(each.settings.clock == "lockstep" for each in store.live.values()):
            gc.collect()
            collected_at, ended = monotonic(), store.ended_totals["sessions"]
