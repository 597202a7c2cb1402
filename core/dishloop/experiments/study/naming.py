"""Naming groups of recordings by the settings in which they differ."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from dishloop.experiments.study.samples import Cell, name_of
from dishloop.messages import Json

MOST_NAMED = 4


def differences(descriptions: Sequence[Json]) -> list[dict[str, Cell]]:
    """Give each one's values of the settings in which they differ."""

    def differing(values: list[Any], path: str) -> Iterator[tuple[str, list[Cell]]]:
        texts = [json.dumps(value, sort_keys=True, ensure_ascii=False) for value in values]
        if len(set(texts)) < 2:
            return
        if all(isinstance(value, dict) for value in values):
            kinds: list[Cell] = [value.get("kind", "") for value in values]
            if len(set(kinds)) > 1:
                yield path, kinds
            if len(set(kinds)) == len(set(texts)):
                return
            for key in dict.fromkeys(key for value in values for key in value if key != "kind"):
                yield from differing(
                    [each.get(key) for each in values], f"{path}.{key}".lstrip(".")
                )
        else:
            plain = (type(value) in (str, int, float) for value in values)
            yield path, [v if ok else t for v, t, ok in zip(values, texts, plain, strict=True)]

    # `condition` lists the phases' conditions, so they need no second mention.
    briefs = [
        dict.fromkeys(("task", "culture", "condition"))
        | description
        | {"phases": [phase | {"condition": None} for phase in description["phases"]]}
        for description in descriptions
    ]
    columns = dict(differing(briefs, ""))
    return [{path: cells[row] for path, cells in columns.items()} for row in range(len(briefs))]


def names(varied: list[dict[str, Cell]]) -> list[str]:
    """Name each by all that differs or, if that is much, by enough to tell them apart."""
    paths, told_apart = list(varied[0]), 1
    kept: list[str] = []
    for path in paths:
        sorts = len({tuple(each[key] for key in (*kept, path)) for each in varied})
        if sorts > told_apart or len(paths) <= MOST_NAMED:
            kept.append(path)
            told_apart = sorts
    return [name_of({path: each[path] for path in kept}) for each in varied]
