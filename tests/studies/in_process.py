"""Real sessions and the study's own statistics, without the cost of a cluster."""

from dishloop.experiments.study.claims import Findings
from dishloop.experiments.study.plan import plan
from dishloop.experiments.study.samples import Sample
from dishloop.experiments.study.sessions import Batch, run_session
from dishloop.experiments.study.store import open_store


def findings_of(table, outcome_of=run_session):
    study = plan(table)
    samples = {
        arm.key: Sample(
            ((seed, outcome_of(arm, seed)) for seed in study.seeds), len(study.seeds), arm.tested
        )
        for arm in study.arms
    }
    return Findings(study, samples)


def fill(folder, table):
    """Leave `folder` as a study does that was stopped just after its last session."""
    with open_store(folder, plan(table)) as store:
        for arm, seeds in store.unfinished():
            store.add(Batch(arm, seeds), [run_session(arm, seed) for seed in seeds])
