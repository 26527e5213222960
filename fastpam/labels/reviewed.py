"""What people decided about a survey, as labelled recordings."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from fastpam.errors import AudioError, FormatError
from fastpam.intervals import covered_s, spans_of, union, without
from fastpam.labels.labelled import NOWHERE, LabelledRecording
from fastpam.survey import Survey, SurveyFile

_GRADES = ("harmonic", "ignore")  # labels that count neither way
_MARKS = """SELECT channel, start_s, end_s, complete FROM marks JOIN actions ON id = action_id
    WHERE file_id = ? AND undone_by IS NULL ORDER BY action_id"""
# A person's own drawing, thrown away, says nothing about the sound.
_FALSE_ALARMS = """SELECT decided.channel, decided.start_s, coalesce(decided.end_s, decided.start_s)
    FROM decided JOIN detections USING (id)
    WHERE decided.file_id = ? AND review = 'rejected' AND origin IS NOT 'review'"""


def reviewed_recordings(path: Path, need_audio: bool) -> list[LabelledRecording]:
    """Accepted calls are the labels. Sound is known to hold no other call in marked spans and in false alarms."""
    recordings = []
    with Survey(path) as survey:
        touched = {
            file_id for (file_id,) in survey.query("SELECT file_id FROM decided UNION SELECT file_id FROM marks")
        }
        files = survey.files()
        for previous, file in zip([None, *files], files, strict=False):
            if file.id in touched and (recording := _labelled(survey, file, previous, need_audio)):
                recordings.append(recording)
    if not recordings:
        raise FormatError(f"{path}: has no reviewed detections, and a detector's own rows are not labels")
    return recordings


def marked_spans(survey: Survey, file_id: int) -> dict[int, np.ndarray]:
    """By channel, where a person has found every call."""
    spans: dict[int, np.ndarray] = defaultdict(lambda: NOWHERE)
    for channel, start_s, end_s, complete in survey.query(_MARKS, (file_id,)):
        mark = np.array([[start_s, end_s]])
        spans[channel] = union(np.r_[spans[channel], mark]) if complete else without(spans[channel], mark)
    return spans


def _labelled(
    survey: Survey, file: SurveyFile, previous: SurveyFile | None, need_audio: bool
) -> LabelledRecording | None:
    calls = survey.detections(files=[file.name])
    accepted = calls.extra.get("review", np.full(len(calls), None)) == "accepted"
    labels, marked = calls[accepted], marked_spans(survey, file.id)
    false_alarms = np.array(survey.query(_FALSE_ALARMS, (file.id,)), float).reshape(-1, 3)
    uncertain = np.r_[spans_of(calls[~accepted]), [[0, _overhang_s(survey, previous)]]]
    complete_s = np.array([[0, file.duration_s or np.finfo(np.float32).max]])
    # The spans speak for every channel that holds labels or, with no labels, for the first.
    for channel in set(labels.channel.tolist()) or {1}:
        spans = false_alarms[false_alarms[:, 0] == channel, 1:]
        alone = spans[covered_s(spans, spans_of(calls[calls.channel == channel])) == 0]
        complete_s = without(complete_s, without(complete_s, np.r_[marked[channel], alone]))
    complete_s = without(complete_s, uncertain)
    if not len(labels) and not len(complete_s):
        return None
    audio = None
    with suppress(*([] if need_audio else [AudioError])):
        audio = survey.recording(file.name)
    labels = labels.assign(grade=np.array([label if label in _GRADES else None for label in labels.label], object))
    return LabelledRecording(file.name, audio, labels, complete_s, group=file.name, all_classes=True)


def _overhang_s(survey: Survey, file: SurveyFile | None) -> float:
    """How far its calls reach into the next file, which holds no label for them."""
    if not file or not file.duration_s:
        return 0
    ((end_s,),) = survey.query("SELECT max(end_s) FROM calls WHERE file_id = ?", (file.id,))
    return max((end_s or 0) - file.duration_s, 0)
