"""The paper's maze: a grid whose black cells can be entered, but are disliked."""

import re
import textwrap
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from dishloop._support.files import read_text
from dishloop.errors import DishloopError
from dishloop.inference import Agent, Model
from dishloop.inference.settings import check_number, check_whole
from dishloop.worlds.walking import walk

Cell = tuple[int, int]
"""A (row, column), from 0, with row 0 on top."""

MOVES = {"down": (1, 0), "up": (-1, 0), "right": (0, 1), "left": (0, -1), "stay": (0, 0)}
STEPS = list(MOVES.values())
MAX_CELLS = 2**22
MAX_STEPS = 10**7
PRIOR_COUNTS = 1 / 32
EXPLORING_AVERSION = 1

PAPER = """
##########
#...#....#
###.##.#.#
#....#G#.#
###.####.#
##...#.#.#
##.#...#.#
##.###...#
#......#.#
#S########
"""


class Maze:
    """A world with one modality: the colour underfoot, white (0) or black (1).

    A cell's state is `row × columns + column`. A move off the grid stays put.
    """

    def __init__(self, black: ArrayLike, start: Cell, goal: Cell) -> None:
        self.black: NDArray[np.bool_] = np.array(black, dtype=bool)
        if self.black.ndim != 2:
            raise DishloopError(f"a maze needs rows and columns, not the shape {self.black.shape}")
        self.rows: int = self.black.shape[0]
        self.columns: int = self.black.shape[1]
        _check_size(self.rows, self.columns)
        self.start, self.goal = self.cell(self.state(start)), self.cell(self.state(goal))

    @classmethod
    def paper(cls) -> Self:
        """Return the maze of the paper's Figure 7."""
        return cls.parse(PAPER)

    @classmethod
    def read(cls, path: Path | str) -> Self:
        """Read a text file. See `parse`."""
        text = read_text(Path(path))
        try:
            return cls.parse(text)
        except DishloopError as error:
            raise DishloopError(f"{path}: {error}") from None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a line a row: `#` or `1` is black, `.` or `0` white, `S` the start and `G` the goal.

        Spaces, tabs, commas and semicolons may separate cells. But in a drawing without `.` and
        `0`, spaces are the white cells, and its blank margins are left out.
        """
        rows = _rows(text)
        grid = np.array([list(row) for row in rows], dtype="U1")
        return cls(np.isin(grid, ["#", "1"]), _find(grid, "S", "start"), _find(grid, "G", "goal"))

    def draw(self, route: list[Cell] | None = None) -> str:
        """Return the maze as text, with a route's white cells as `o` and its black ones as `X`."""
        grid = np.where(self.black, "#", ".")
        for cell in route or ():
            grid[cell] = "X" if self.black[cell] else "o"
        grid[self.start], grid[self.goal] = "S", "G"
        return "\n".join(map("".join, grid.tolist()))

    def state(self, cell: Cell) -> int:
        row, column = cell
        check_whole("a cell's row", row, 0, self.rows - 1)
        check_whole("a cell's column", column, 0, self.columns - 1)
        return int(row) * self.columns + int(column)

    def cell(self, state: int) -> Cell:
        return divmod(state, self.columns)

    def observe(self, cell: Cell) -> list[int]:
        return [int(self.black[cell])]

    def move(self, cell: Cell, action: int) -> Cell:
        row, column = cell[0] + STEPS[action][0], cell[1] + STEPS[action][1]
        return (row, column) if 0 <= row < self.rows and 0 <= column < self.columns else cell

    def model(self, aversion: float = 4, known: bool = True) -> Model:
        """Return a model that knows the moves and the start, and prefers white by these log odds.

        Unless the colours are `known`, they are flat counts, to be learned.
        """
        start = np.zeros(self.black.size)
        start[self.state(self.start)] = 1
        colours = np.stack([~self.black.ravel(), self.black.ravel()])
        return Model(
            A=[colours] if known else None,
            a=None if known else [np.full(colours.shape, PRIOR_COUNTS)],
            B=[[self._transitions(step) for step in STEPS]],
            C=_preferences(aversion),
            D=[start],
        )

    def _transitions(self, step: Cell) -> Any:
        size = self.black.size
        rows, columns = np.arange(self.rows)[:, None], np.arange(self.columns)
        after = np.ravel_multi_index((rows + step[0], columns + step[1]), self.black.shape, "clip")
        return sparse.csc_array((np.ones(size), after.ravel(), np.arange(size + 1)), (size, size))


class Navigator:
    """The paper's agent in a maze. Unless the colours are `known`, it learns them as it walks."""

    def __init__(self, maze: Maze, known: bool = True, seed: Any = None) -> None:
        self.maze = maze
        self.agent = Agent(maze.model(known=known), seed=seed)

    def explore(self, steps: int = 256) -> list[Cell]:
        """Wander from the start with no goal, drawn on by novelty, and return the route."""
        check_whole("the steps of exploration", steps, 0, MAX_STEPS)
        self._restart(EXPLORING_AVERSION, [])
        return walk(self.agent, self.maze, self.maze.start, steps)

    def travel(self, aversion: float = 4, goal: Cell | None = None) -> list[Cell]:
        """Head from the start for a goal, by default the maze's, and return the route.

        From an `aversion` of ln 16, induction plans around the cells that it believes black. If
        that leaves no way, the route ends short of the goal.
        """
        maze = self.maze
        target = maze.state(maze.goal if goal is None else goal)
        self._restart(aversion, [(target,)])
        route = [maze.start]
        while len(route) <= MAX_STEPS:
            (action,) = self.agent.step(maze.observe(route[-1]))
            # H is 0 for every action just when no goal is within reach.
            if route[-1] == maze.cell(target) or not self.agent.inductive_cost.any():
                break
            route.append(maze.move(route[-1], action))
        return route

    def chances_of_black(self) -> NDArray[np.float64]:
        """Return what it believes of each cell."""
        return np.reshape(self.agent.A[0][1], (self.maze.rows, -1))

    def _restart(self, aversion: float, goals: list[tuple[int]]) -> None:
        self.agent.prefer(_preferences(aversion))
        self.agent.intend(goals)
        self.agent.reset()


def _preferences(aversion: float) -> list[list[float]]:
    check_number("aversion", aversion, 0, 30)
    return [[aversion, 0]]


def _check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise DishloopError(f"{rows:,} × {columns:,} cells pass the limit of {MAX_CELLS:,}")


def _rows(text: str) -> list[str]:
    """Return rows of equal length, with one character a cell."""
    marked = bool(re.search("[.0,;]", text))
    lines = {}
    for number, line in enumerate(textwrap.dedent(text.replace('"', "")).splitlines(), start=1):
        if fault := _fault(line.rstrip(), marked):
            raise DishloopError(
                f"line {number} has {fault}; use # for black, . for white, "
                "S for the start and G for the goal"
            )
        if cells := re.sub(r"[,;\s]", "", line) if marked else line.rstrip():
            lines[number] = cells.upper()
    if not lines:
        raise DishloopError("there is no maze in it")
    first, width = min(lines), max(map(len, lines.values()))
    _check_size(len(lines), width)
    for expected, (number, cells) in enumerate(lines.items(), start=first):
        if marked and len(cells) != len(lines[first]):
            raise DishloopError(
                f"line {number} has {len(cells)} cells, but line {first} has {len(lines[first])}; "
                "give each cell a mark, such as . for white"
            )
        if not marked and number != expected:
            raise DishloopError(f"line {expected} is blank; remove it, or draw white cells as .")
    return [cells.ljust(width) for cells in lines.values()]


def _fault(line: str, marked: bool) -> str | None:
    """Name what is unknown or ambiguous in a line of a maze whose white cells may be `marked`."""
    if stray := re.search(r"[^#1.0SsGg,;\s]", line):
        return repr(stray[0])
    if re.search(r"(^|[,;]) *[,;]", line.rstrip(",; ")):
        return "an empty cell"
    cells = re.findall(r"[^,;\s]+", line)
    if marked and len(cells) > 1 and len(longest := max(cells, key=len)) > 1:
        return f"separators, but {longest[:20]!r} is not one mark"
    return "a tab" if "\t" in line and not marked else None


def _find(grid: NDArray[np.str_], mark: str, name: str) -> Cell:
    found = np.argwhere(grid == mark).tolist()
    if len(found) != 1:
        raise DishloopError(f"a maze needs one {mark} for the {name}, but has {len(found)}")
    return found[0][0], found[0][1]
