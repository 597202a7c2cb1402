"""Prometheus metrics. They are read off the sessions at each scrape, so the loop pays nothing."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from dishloop_server.store import SessionStore, counts

COUNTERS = {
    "windows": "Windows completed",
    "late_windows": "Windows whose stimulate, or whose clock, came over a window late",
    "lost_windows": "Windows that a device skipped",
    "stale_pulses": "Pulses dropped for coming too late",
    "refused_messages": "Messages from games and devices that got an error",
}


class SessionCollector(Collector):
    def __init__(self, store: SessionStore) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        sessions = list(self._store.live.values())
        states = Counter(session.state for session in sessions)
        by_state = GaugeMetricFamily("dishloop_sessions", "Live sessions", labels=["state"])
        for state in ("waiting", "running", "paused"):
            by_state.add_metric([state], states[state])
        yield by_state
        viewers = sum(len(session.audience.viewers) for session in sessions)
        yield GaugeMetricFamily("dishloop_viewers", "Connected viewers", viewers)
        totals = self._store.ended_totals.copy()
        for session in sessions:
            totals.update(counts(session))
        for name, meaning in COUNTERS.items():
            yield CounterMetricFamily(f"dishloop_{name}", meaning, totals[name])


def make_registry(store: SessionStore) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(SessionCollector(store))
    ProcessCollector(registry=registry)
    return registry
