"""The report: one HTML file that needs nothing else."""

import base64
import json
from collections.abc import Mapping, Sequence

import jinja2

from dishloop._support.version import __version__
from dishloop.experiments.study import figures
from dishloop.experiments.study.claims import Findings
from dishloop.experiments.study.plan import Study
from dishloop.experiments.study.samples import Sample, plotted
from dishloop.experiments.study.statistics import MAX_NEEDED, estimate

MAX_PLOTTED = 24
MAX_FAILURES_LISTED = 50


def render(
    title: str,
    study: Study,
    samples: Mapping[str, Sample],
    findings: Findings,
    failures: Sequence[str],
) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": _number, "estimate": estimate}
    tested = list(dict.fromkeys(group.arm.tested for group in study.groups))
    scores = plotted(tested, samples.values())
    drawn = figures.draw(study.groups[:MAX_PLOTTED], samples, scores)
    file = {name: value for name, value in study.file if name != "seeds"}
    return pages.get_template("report.html.jinja").render(
        title=title,
        study=study,
        samples=samples,
        findings=findings,
        failures=failures,
        figures={name: base64.b64encode(svg).decode() for name, svg in drawn.items()},
        scores=scores,
        tested=" or ".join(each.words for each in tested),
        falling=[each.words for each in tested if each.lower_is_better],
        file=json.dumps(file, indent=2, ensure_ascii=False, default=dict),
        version=__version__,
        max_plotted=MAX_PLOTTED,
        max_failures=MAX_FAILURES_LISTED,
        max_needed=MAX_NEEDED,
    )


def _number(value: float | None, pattern: str = ".2f") -> str:
    return "–" if value is None else format(value, pattern).replace("-", "−")
