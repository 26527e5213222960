"""Every figure on a case small enough to work out on paper."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from fastpam import Detections, intervals
from fastpam.errors import SettingsError
from fastpam.evaluation import evaluate
from fastpam.evaluation.classes import Confusion, multilabel_figures
from fastpam.labels import LabelledRecording


def boxes(*spans, label="whistle", **columns):
    starts, ends = np.reshape(spans, (-1, 2)).T
    return Detections.build(starts, end_s=ends, label=label, **{"file": "a.wav"} | columns)


def tonals(*lines, **columns):
    """Each line is a start, an end, and the frequencies there."""
    band = {"low_hz": [min(line[2:]) for line in lines], "high_hz": [max(line[2:]) for line in lines]}
    return boxes(*(line[:2] for line in lines), contours=[(line[:2], line[2:]) for line in lines], **band, **columns)


def figures(result, *names):
    return tuple(result[name] for name in names)


def column(result, table, name):
    return [row[name] for row in result.tables[table]]


def test_one_detection_for_one_call():
    # A hit, its duplicate, one that overlaps by 0.2 / 1.8, and one on nothing. The last two calls are missed.
    found = boxes((0, 1), (0.1, 1), (2.8, 3.8), (8, 9), score=[0.9, 0.8, 0.7, 0.6])
    result = evaluate(found, boxes((0, 1), (2, 3), (5, 6)))
    assert figures(result, "precision", "recall", "f1") == approx((1 / 4, 1 / 3, 2 / 7))
    assert list(zip(result.errors.extra["error"], result.errors.start_s, strict=True)) == [
        *[("false", 2.8), ("false", 8)],
        *[("missed", 2), ("missed", 5)],
        ("surplus", 0.1),
    ]


def test_class_pitch_file_and_channel_must_agree():
    truth = boxes((0, 1), (0, 1), (5, 6), file=["a.wav", "b.wav", "a.wav"], channel=[1, 1, 2], low_hz=5e3, high_hz=6e3)
    truth = truth.assign(label=["whistle", "echolocation", "whistle"])
    right = truth[0]
    assert evaluate(right, truth)["recall"] == approx(1 / 3)
    for wrong in {"label": "echolocation"}, {"low_hz": 7e3, "high_hz": 8e3}, {"file": "b.wav"}, {"channel": 2}:
        assert evaluate(right.assign(**wrong), truth)["recall"] == 0


def test_faint_labels_harmonics_and_ignored_boxes_count_neither_way():
    lines = [(0, 1, 5e3, 6e3), (0, 1, 10e3, 12e3), (2, 3, 5e3, 6e3), (4, 5, 5e3, 6e3)]
    truth = tonals(
        *lines, label=["whistle", "harmonic", "whistle", "whistle"], grade=["clear", "harmonic", "faint", "faint"]
    )
    truth = Detections.concatenate([truth, boxes((6, 7), label="ignore", grade="ignore", low_hz=2e3, high_hz=3e3)])
    result = evaluate(tonals(*lines[:3], (6, 7, 2400, 2500), (6, 7, 9e3, 9e3)), truth)
    assert figures(result, "precision", "recall", "harmonic_share") == (0.5, 1, 0.5)


def test_nothing_is_false_where_labels_are_partial():
    result = evaluate(boxes((0, 1), (4, 5)), boxes((0, 1), (2, 3)), complete="stated")
    assert result["recall"] == 0.5
    assert np.isnan(figures(result, "precision", "f1", "map50", "over_detection", "silbido_precision")).all()


def test_false_detections_an_hour_count_only_complete_spans():
    audio = type("HalfAnHour", (), {"duration_s": 1800})()
    truth = boxes((0, 1), snr_db=10)
    data = [LabelledRecording("a.wav", audio, truth, np.array([[0, 900.0]]), "a.wav")]
    result = evaluate(boxes((0, 1), (10, 11), (20, 21), (1000, 1001)), data)
    assert figures(result, "hours", "false", "false_per_hour") == (0.25, 2, 8)


def test_the_beluga_papers_figures():
    truth = boxes((0, 2), (4, 5), (6, 7), (8, 9), label=["hfpc", "hfpc", "echolocation", "echolocation"])
    # Half of the first call, 0.3 of the second, all of the third under the wrong name, and open water.
    found = boxes((0, 1), (4.7, 5.7), (6, 7), (20, 21), label=["hfpc", "hfpc", "hfpc", "echolocation"])
    result = evaluate(found, truth)
    assert figures(result, "coverage", "share_detected", "over_detection") == approx((2.3 / 5, 2 / 4, 2 / 4))
    assert column(result, "class", "label") == ["echolocation", "hfpc"]
    assert column(result, "class", "coverage") == approx([0, 1.3 / 3])
    assert column(result, "class", "share_detected") == [0.5, 0.5]
    assert column(result, "class", "share_classified") == [0, 1]
    assert column(result, "class", "over_detection") == approx([1, 1 / 3])
    assert result.confusion.labels == ["echolocation", "hfpc", "absence"]
    assert result.confusion.counts.tolist() == [[0, 1, 1], [0, 2, 0], [0, 0, 0]]
    assert result["balanced_accuracy"] == 0.5


def test_a_whistle_missed_under_rightly_found_clicks_is_not_taken_for_them():
    truth = boxes((0, 3), (1, 2), label=["echolocation", "whistle"])
    assert evaluate(truth[0], truth).tables["confusion"][1] == {
        "true": "whistle",
        **{"as_echolocation": 0, "as_whistle": 0, "as_absence": 1},
    }


def test_balanced_accuracy_is_not_weighted():
    confusion = Confusion.count("aaaabb", "aaabba")
    assert (confusion.accuracy, confusion.balanced_accuracy) == approx((4 / 6, (3 / 4 + 1 / 2) / 2))


def test_multilabel_figures():
    truth, predicted = np.array([[[1, 0], [1, 1], [0, 0], [0, 0]], [[1, 0], [0, 1], [0, 1], [0, 0]]], bool)
    expected = {"mean_balanced_accuracy": ((1 / 2 + 1) / 2 + (1 + 2 / 3) / 2) / 2, "exact_match": 0.5}
    assert multilabel_figures(truth, predicted) == approx(expected)
    # The same presence, in windows of 3 s.
    labels = boxes((1, 2), (4, 5), (4, 5), (11, 12), label=["a", "a", "b", "a"], grade=["clear"] * 3 + ["faint"])
    result = evaluate(boxes((1, 2), (3, 9), label=["a", "b"]), labels)
    assert {name: result[name] for name in expected} == approx(expected)


def test_the_whistle_papers_figures():
    truth = boxes((0, 1), (2, 3), low_hz=5e3, high_hz=6e3)
    # Exact, false, and one with an IoU of 0.9 x 0.8 = 0.72.
    found = boxes((0, 1), (5, 6), (2, 2.9), low_hz=5e3, high_hz=[6e3, 6e3, 5.8e3], score=[0.9, 0.8, 0.7])
    result = evaluate(found, truth)
    loose = 1 / 2 + 1 / 2 * 2 / 3
    expected = (2 / 3, 1, loose, (5 * loose + 5 * 1 / 2) / 10)
    assert figures(result, "box_precision", "box_recall", "map50", "map50_95") == approx(expected)
    assert np.array(result.curves["whistle"]) == approx(np.array([[0.9, 0.8, 0.7], [1, 1 / 2, 2 / 3], [0.5, 0.5, 1]]))
    assert column(result, "threshold", "min_score") == [0.7, 0.8, 0.9]
    assert column(result, "threshold", "precision") == approx([2 / 3, 1 / 2, 1])


def test_equal_scores_gain_nothing_from_their_order():
    assert evaluate(boxes((0, 1), (5, 6)), boxes((0, 1)))["map50"] == 0.5


def test_contour_rmse():
    truth = tonals((0, 1, 5e3, 9e3), (2, 3, 5e3, 9e3))
    result = evaluate(tonals((0, 1, 5400, 9400), (2, 3, 5e3, 9600)), truth)
    mean_hz = (400 + 600 / math.sqrt(3)) / 2
    assert figures(result, "contour_rmse_hz", "contour_rmse_share") == approx((mean_hz, mean_hz / 4000), rel=1e-4)


def test_silbidos_rule_and_the_strict_one():
    truth = tonals((0, 1, 8e3, 8e3), (2, 3, 8e3, 8e3), (4, 4.1, 8e3, 8e3), (6, 7, 8e3, 8e3), (8, 9, 8e3, 8e3))
    found = tonals(
        *[(0, 0.6, 8100, 8100), (0.7, 0.9, 8200, 8200)],  # two pieces
        (2, 3, 8400, 8400),  # too far off
        (4, 4.1, 8e3, 8e3),  # on a whistle too short to be expected
        (6, 6.2, 8300, 8300),  # a scrap
    )
    result = evaluate(found, truth)
    names = (f"silbido_{name}" for name in ("expected", "precision", "recall", "coverage", "fragments", "deviation_hz"))
    assert figures(result, *names) == approx((4, 3 / 4, 2 / 4, (0.8 + 0.2) / 2, 1.5, 200))
    assert figures(result, "strict_precision", "strict_recall") == (1 / 4, 1 / 4)


def test_fragments_raise_silbidos_precision_only():
    truth, false = tonals((0, 1, 8e3, 8e3)), (5, 6, 8e3, 8e3)
    whole = evaluate(tonals((0, 1, 8e3, 8e3), false), truth)
    broken = evaluate(tonals((0, 0.6, 8e3, 8e3), (0.6, 0.8, 8e3, 8e3), (0.8, 1, 8e3, 8e3), false), truth)
    assert (whole["silbido_precision"], broken["silbido_precision"]) == (0.5, 0.75)
    assert (whole["strict_precision"], broken["strict_precision"]) == (0.5, 0.25)


def test_calibration_and_recall_by_snr():
    truth = boxes((0, 1), (2, 3), (4, 5), snr_db=[12, 6, 9.9])
    result = evaluate(boxes((0, 1), (2, 3), (7, 8), (9, 10), score=[1, 0.9, 0.95, 0.3]), truth)
    assert column(result, "calibration", "score_from") == [0.3, 0.9]
    assert column(result, "calibration", "share_right") == approx([0, 2 / 3])
    assert result["calibration_error"] == approx((0.3 + 3 * (0.95 - 2 / 3)) / 4)
    assert (column(result, "snr", "snr_from_db"), column(result, "snr", "recall")) == ([5, 10], [0.5, 1])


def test_class_names():
    truth = boxes((0, 1), (2, 3), label=["Whistle", "hfpc"])
    assert evaluate(truth.assign(label=["whistle", "pulsed_call"]), truth)["f1"] == 1
    assert evaluate(truth.assign(label=["contact_call", "whistle"]), truth)["recall"] == 0
    assert evaluate(truth.assign(label=["W", "hfpc"]), truth, renames={"w": "whistle"})["f1"] == 1
    regions = evaluate(truth.assign(label="region"), truth)
    assert regions["f1"] == 1
    assert "classes are ignored" in regions.notes[0]
    assert evaluate(truth[0], truth, labels=["whistle"])["recall"] == 1
    with pytest.raises(SettingsError, match="unknown class 'whsitle'"):
        evaluate(truth, truth, labels=["whsitle"])


def test_a_class_that_nobody_labelled_is_not_false():
    result = evaluate(boxes((0, 1), (2, 3), label=["whistle", "echolocation"]), boxes((0, 1)))
    assert (result["precision"], result.notes) == (1, ["not scored, as the labels hold none: echolocation"])


def test_no_detections():
    result = evaluate(boxes(), tonals((0, 1, 5e3, 6e3)))
    assert figures(result, "recall", "f1", "map50", "coverage", "balanced_accuracy", "strict_f1") == (0,) * 6


SPANS = st.lists(st.tuples(st.integers(0, 20), st.integers(1, 6)).map(np.cumsum), max_size=8)


@given(first=SPANS, second=SPANS)
def test_intervals_against_brute_force(first, second):
    first, second = (np.reshape(spans, (-1, 2)).astype(float) for spans in (first, second))
    pairs = [(i, j) for i, a in enumerate(first) for j, b in enumerate(second) if a[0] < b[1] and b[0] < a[1]]
    assert sorted(zip(*intervals.overlapping(first, second), strict=True)) == pairs
    seconds = [sum(any(low <= t < high for low, high in second) for t in np.arange(*span)) for span in first]
    assert intervals.covered_s(first, second).tolist() == approx(seconds)
