import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from dishloop.experiments.study.outcomes import gain
from dishloop.experiments.study.statistics import Estimate, cultures_needed, estimate, holm, power


def test_an_estimate_is_students_t_on_the_cultures_that_have_a_value():
    values = np.random.default_rng(0).normal(0.3, 1, 15)
    found, test = estimate(np.append(values, np.nan)), stats.ttest_1samp(values, 0)
    assert found.cultures == 15
    assert (found.p, found.low, found.high, found.d) == pytest.approx(
        (test.pvalue, *test.confidence_interval(), test.statistic / 15**0.5)
    )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([np.nan], Estimate(0)),
        ([0.5], Estimate(1, 0.5)),
        ([0.5] * 3, Estimate(3, 0.5, p=0.25)),
        ([0.5] * 8, Estimate(8, 0.5, p=2**-7)),
        ([0.1 + 0.2 - 0.3] * 30, Estimate(30, 0.0)),
    ],
)
def test_too_few_or_equal_values_give_no_false_certainty(values, expected):
    assert estimate(np.array(values)) == expected


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
    assert holm([]) == []


@pytest.mark.parametrize(("d", "cultures"), [(0.2, 199), (0.5, 34), (-0.8, 15), (500, 3)])
def test_cultures_needed_are_the_textbook_ones(d, cultures):
    assert cultures_needed(d) == cultures


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(0.03, 50), st.floats(1e-7, 0.05))
def test_cultures_needed_are_the_fewest_that_suffice(d, alpha):
    needed = cultures_needed(d, alpha)
    assert power(d, needed, alpha) >= 0.8
    assert needed == 3 or power(d, needed - 1, alpha) < 0.8


def test_that_many_cultures_find_the_effect_four_times_in_five():
    studies = np.random.default_rng(0).normal(0.4, 1, (4000, cultures_needed(0.4)))
    assert np.mean(stats.ttest_1samp(studies, 0, axis=1).pvalue < 0.05) == pytest.approx(0.8, 0.03)


def test_gain_weighs_the_late_quarters_equally():
    hits, misses = np.repeat([[1, 9, 0, 0], [3, 0, 1, 0]], 15, axis=1).tolist()
    assert gain(hits, np.add(hits, misses).tolist()) == 0.5 - 0.25


def test_a_lead_over_other_cultures_is_welchs_t():
    rng = np.random.default_rng(0)
    own, others = rng.normal(1, 1, 7), rng.normal(0, 3, 12)
    found, test = estimate(own, others), stats.ttest_ind(own, others, equal_var=False)
    assert (found.p, found.low, found.high) == pytest.approx(
        (test.pvalue, *test.confidence_interval())
    )
    assert estimate(np.ones(3), np.zeros(3)).p == pytest.approx(2 / 20)
