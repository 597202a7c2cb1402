"""Studies: many sessions over seeds and settings, with statistics.

Workers import this package too, so SciPy, Matplotlib and Dask load only inside `run_study`.
"""

from dishloop.experiments.study.running import StudyResult, run_study, study_recordings
from dishloop.experiments.study.yoked import run_trained, run_yoked

__all__ = ["StudyResult", "run_study", "run_trained", "run_yoked", "study_recordings"]
