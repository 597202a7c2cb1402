"""One seed of each of the paper's experiments."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dishloop.config import Settings
from dishloop.loop import Loop
from dishloop.session.metrics import RallyCounter
from dishloop.worlds.hanoi import Lessons, Solver
from dishloop.worlds.maze import Cell, Maze, Navigator

Floats = NDArray[np.float64]

BOARDS = ("easy", "hard")
PLAYERS: dict[str, dict[str, Any]] = {
    "intentional": {"kind": "intentional"},
    "sentient": {"kind": "sentient"},
    "flat": {"kind": "sentient", "quiet": 0},
    # Once beliefs are sharp, a weight of 1 only cancels the entropy inside risk.
    "averse": {"kind": "sentient", "quiet": 0, "ambiguity": 2},
    "random": {"kind": "random"},
}
STEP_S = 0.25
STEPS = 1024
EXPLORE_STEPS = 256
AVERSIONS = (1, 4)
PROBLEMS = 100
MOVES_ALLOWED = 12


class Game(NamedTuple):
    """For each step of a game of Pong, whether it was a hit, and whether it was a miss."""

    hits: NDArray[np.bool_]
    misses: NDArray[np.bool_]

    def hit_rates(self, steps: int) -> Floats:
        """Return the hit rate in each block of `steps`."""
        hits, misses = (events.reshape(-1, steps).sum(axis=1) for events in self)
        return np.asarray(hits / (hits + misses))

    def longest_rally(self, steps: int = STEPS) -> int:
        rallies = RallyCounter()
        for hit in self.hits[:steps][(self.hits | self.misses)[:steps]]:
            rallies.add("hit" if hit else "miss")
        return rallies.longest

    def last_miss_s(self) -> float:
        return float(np.flatnonzero(self.misses).max(initial=0) * STEP_S)


class Trip(NamedTuple):
    """An exploration of a maze, what it taught, and the route to the goal at each aversion."""

    explored: list[Cell]
    chances_of_black: Floats
    routes: dict[int, list[Cell]]


class Trials(NamedTuple):
    """Hanoi's problems: the least moves that each needs, and what each agent took (inf: failed)."""

    distances: Floats
    inductive: Floats
    abductive: Floats
    inductive_cpu_s: float


@dataclass
class Results:
    """Each list has an item for each seed."""

    games: dict[tuple[str, str], list[Game]] = field(default_factory=lambda: defaultdict(list))
    trips: list[Trip] = field(default_factory=list)
    trials: list[Trials] = field(default_factory=list)


def play(board: str, player: str, seed: int, watch: Callable[[Any], object] | None = None) -> Game:
    """Play a paper preset through the loop. `watch` is shown the culture after each step."""
    settings = Settings.parse(
        {"preset": f"paper-{board}", "culture": PLAYERS[player], "seed": seed}
    )
    loop, pong, events = Loop(settings), settings.make_task(), []
    for window in range(STEPS):
        message = pong.stimulate(window)
        pong.observe(loop.step(message))
        events.append(message.event or "")
        if watch:
            watch(loop.culture)
    return Game(np.array(events) == "hit", np.array(events) == "miss")


def navigate(maze: Maze, explore: int, seed: int) -> Trip:
    """Explore, and then head for the goal at each aversion, each time from that same knowledge."""
    routes = {}
    for aversion in AVERSIONS:
        navigator = Navigator(maze, known=False, seed=seed)
        explored, learned = navigator.explore(explore), navigator.chances_of_black()
        routes[aversion] = navigator.travel(aversion)
    return Trip(explored, learned, routes)


def solve_problems(lessons: Lessons, seed: int) -> Trials:
    """Draw each problem's start, then its distance, then its goal, and give it to both agents."""
    puzzle, rng = lessons.puzzle, np.random.default_rng(seed)
    problems, distances = [], []
    for index in rng.integers(len(puzzle.states), size=PROBLEMS):
        away = puzzle.distances(puzzle.states[index])
        distances.append(rng.integers(1, int(away[np.isfinite(away)].max()) + 1))
        goal = rng.choice(np.flatnonzero(away == distances[-1]))
        problems.append((puzzle.states[index], puzzle.states[goal]))
    allowed = max(MOVES_ALLOWED, int(max(distances)))

    def moves_taken(solver: Solver) -> Floats:
        routes = [(solver.solve(start, goal, allowed), goal) for start, goal in problems]
        return np.array([len(route) - 1 if route[-1] == goal else np.inf for route, goal in routes])

    abductive = moves_taken(Solver(lessons, inductive=False, seed=rng))
    solver = Solver(lessons, seed=rng)
    began_s = time.process_time()
    inductive = moves_taken(solver)
    return Trials(np.array(distances, float), inductive, abductive, time.process_time() - began_s)
