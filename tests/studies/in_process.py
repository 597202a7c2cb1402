"""Real sessions and the study's own statistics, without the cost of a cluster."""

from dishloop.experiments.study.findings import Findings
from dishloop.experiments.study.plan import plan
from dishloop.experiments.study.running import groups_of
from dishloop.experiments.study.sessions import Batch, run_culture
from dishloop.experiments.study.store import open_store


def played(arm, seed):
    outcomes = run_culture(arm, seed)
    assert not outcomes[0].error, outcomes[0].error
    return outcomes


def findings_of(table, outcomes_of=played):
    study = plan(table)

    def sessions(arm):
        return ((seed, each) for seed in study.seeds for each in outcomes_of(arm, seed))

    return Findings(groups_of(study, sessions))


def shown(findings):
    return {claim.kind for claim in findings.claims if claim.shown}


def fill(folder, table):
    """Leave `folder` as a study does that was stopped just after its last session."""
    with open_store(folder, plan(table)) as store:
        for arm, seeds in store.unfinished():
            store.add(Batch(arm, seeds), [run_culture(arm, seed) for seed in seeds])
