"""What earlier releases stored must keep opening."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from fastpam.detection.scorer import Scorer
from fastpam.survey import Survey


def test_a_survey_of_format_1(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript(Path(__file__).with_name("survey_format_1.sql").read_text())
    with Survey(tmp_path / "old.db") as survey:
        calls = survey.detections()
        assert len(survey.detections(predicted=True)) == 3
        assert survey.effort()["end_s"].tolist() == [6]
        assert np.isfinite(next(survey.spectra())["levels_db"]).any()
    assert calls.start_utc.astype(str).tolist() == ["2024-06-01T00:00:00.997333", "2024-06-01T00:00:04.000000"]
    assert calls.extra["review"].tolist() == ["accepted", None]
    assert calls.contour_points.tolist() == [25, 24]


def test_a_scorer_that_was_fitted_to_fewer_features_takes_the_first():
    scorer = Scorer({"hidden": [[1, 2, 0.5]], "output": [2, -7]})
    assert scorer(np.array([[1.0, 1.0, 99.0]])).tolist() == [0.5]
