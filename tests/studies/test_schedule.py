"""Several sessions a day over several days, and which phases are compared."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dishloop
from dishloop import DishloopError
from dishloop.experiments.study import run_study
from dishloop.experiments.study.claims import claims_about
from dishloop.experiments.study.outcomes import Outcome
from dishloop.experiments.study.plan import plan
from dishloop.experiments.study.samples import Group, Sample
from tests.studies.bench import read_rows
from tests.studies.in_process import fill, findings_of, played, shown
from tests.studies.non_learners import reflex

QUICK = {"window_ms": 50, "seconds": 120}
DAYS = {"days": 3, "sessions_a_day": 2, "gap_minutes": 5}


def test_rows_have_their_day_and_session_and_the_culture_is_the_unit(tmp_path):
    study = {"seeds": 3, "settings": QUICK | {"seconds": 60}, "schedule": DAYS, "yoked": True}
    fill(tmp_path, study)
    result = run_study(study, tmp_path)
    rows = read_rows(tmp_path / "sessions.csv")
    expected = [(seed, day, n) for seed in "012" for day in "123" for n in "12"]
    assert [(row["seed"], row["day"], row["session"]) for row in rows] == expected
    assert (
        int(rows[6]["all_hits"]) == dishloop.run(study["settings"] | {"seed": 1}).metrics.all.hits
    )
    assert result.reused == 3 * (5 * 6 + 2)
    assert {row["cultures"] for row in read_rows(tmp_path / "effects.csv")} == {"3"}
    assert "Within and across days" in (tmp_path / "report.html").read_text("utf-8")


def first_minutes(culture):
    """Return the hit rate at the start of each session, over some cultures."""
    study = plan({"seeds": 6, "settings": QUICK | {"culture": culture}, "schedule": DAYS})
    sessions = [played(study.arms[0], seed) for seed in study.seeds]
    return np.mean([[each.metrics["early_hit_rate"] for each in one] for one in sessions], axis=0)


@pytest.mark.parametrize(
    "kind", ["intentional", pytest.param("reactive", marks=pytest.mark.verify)]
)
def test_a_culture_forgets_overnight_at_its_own_rate(kind):
    remembers, forgets = (first_minutes({"kind": kind, "forgetting": f}) for f in (0, 0.01))
    assert remembers[[2, 4]].mean() > 0.75 > 0.65 > forgets[[2, 4]].mean()
    assert forgets[[3, 5]].mean() > forgets[[2, 4]].mean() + 0.1


@pytest.mark.verify
def test_learning_within_and_across_days_is_told_apart_and_a_drift_over_days_is_neither():
    def claims(culture, seconds):
        study = {"seeds": 8, "schedule": DAYS | {"sessions_a_day": 1, "days": 4}}
        return findings_of(study | {"settings": QUICK | {"culture": culture, "seconds": seconds}})

    over_time = {"improves within sessions", "improves across days"}
    assert shown(claims({"forgetting": 0.01}, 200)) & over_time == {"improves within sessions"}
    assert shown(claims("sentient", 90)) & over_time == {"improves across days"}
    maturing = claims(reflex(first=0, last=0.6, drift_s=600), 60)
    assert not shown(maturing) & {"learns", *over_time}
    assert "drift" in [confound.name for confound in maturing.confounds]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"schedule": {"sessions_a_day": 20}}, "take over 24 hours"),
        ({"schedule": {"days": 0}}, "schedule.days"),
        ({"schedule": {"sessions_per_day": 2}}, "schedule.sessions_per_day: no such"),
        ({"days": 5}, r"goes under \[schedule\]"),
        ({"schedule": {"days": 2, "controls": False}}, r"move `controls` to the top"),
        ({"schedule": {"days": 365}, "seeds": 1000}, "more than the limit"),
    ],
)
def test_a_faulty_schedule_says_why(table, cause):
    with pytest.raises(DishloopError, match=cause):
        plan({"seeds": 2} | table)


def phase(seconds, condition=None, **more):
    return {"seconds": seconds, "condition": condition, **more}


@pytest.mark.parametrize(
    ("phases", "stretches_s"),
    [
        ([phase(30, "rest"), phase(10)], [(30, 40)]),
        ([phase(30, "no-feedback"), phase(10), phase(5, "rest"), phase(10)], [(30, 40), (45, 55)]),
        ([phase(10), phase(10, "stimulus")], [(0, 20)]),
        ([phase(10), phase(20, court={"paddle_px": 600})], [(10, 30)]),
        ([phase(10), phase(10, swap_motor=True)], [(0, 10)]),
        ([phase(10, "rest"), phase(5, "silent")], [(10, 15)]),
    ],
)
def test_only_phases_of_one_sort_are_compared_in_every_arm(phases, stretches_s):
    for arm in plan({"seeds": 1, "settings": {"phases": phases}}).arms:
        assert arm.stretches == tuple((100 * start, 100 * stop) for start, stop in stretches_s)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(
    st.lists(st.tuples(st.integers(20, 90), st.booleans()), min_size=1, max_size=4),
    st.integers(0, 9),
)
def test_early_is_the_first_quarter_of_the_time_that_is_not_rest(plan_of, seed):
    phases = [phase(s, "rest" if rests else None) for s, rests in [*plan_of, (30, False)]]
    given = {"culture": "random", "window_ms": 50, "phases": phases, "seed": seed}
    loop, frames = dishloop.Loop(dishloop.Settings.parse(given)), []
    loop.play(loop.settings.make_task(), on_frame=frames.append)
    resting = np.repeat(
        [p["condition"] == "rest" for p in phases], [20 * p["seconds"] for p in phases]
    )
    hits = np.array(["hit" in frame.events for frame in frames])[~resting]
    del given["seed"]
    (outcome,) = played(plan({"seeds": 1, "settings": given}).arms[0], seed)
    early, late = np.split(hits, [len(hits) // 4])
    assert (outcome.metrics["early_hits"], outcome.metrics["late_hits"]) == (
        early.sum(),
        late.sum(),
    )
    assert outcome.metrics["all_hits"] == loop.document().metrics.all.hits


def test_slopes_are_compared_over_the_days_that_both_sides_have():
    def sample(days, lead):
        rates = (
            (n, day, lead + n / 100 + (0.3 if day == 1 else 0.6)) for n in range(8) for day in days
        )
        scores = ("early_hit_rate", "late_hit_rate")
        outcomes = (
            ((lead, n), Outcome(dict.fromkeys(scores, rate), day=day)) for n, day, rate in rates
        )
        return Sample(outcomes, plan({"seeds": 1}).arms[0].tested)

    group = Group(1, "", {}, {}, (), sample([1, 2], 0.1), {"no-feedback": sample(range(1, 7), 0)})
    (claim,) = (each for each in claims_about([group]) if each.kind == "improves across days")
    assert claim.effects[-1].estimate.mean == 0 and not claim.shown
