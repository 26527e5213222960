"""A survey's file together with those that touch it, because calls do not stop where files do."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from fastpam.archive.calibration import received_levels
from fastpam.audio.runs import Piece, Run, follows, pieces_of, recorder_of
from fastpam.detections import Detections
from fastpam.errors import AudioError
from fastpam.review.calls import Call, ReviewError, calls_between
from fastpam.survey import Survey, SurveyFile
from fastpam.survey.rows import from_times


class Surroundings:
    """``run`` is the audio, and all times here count from its start. ``spans_s`` says where each file lies in it."""

    def __init__(self, survey: Survey, file_id: int, channel: int) -> None:
        self.survey, self.channel = survey, channel
        if not (found := survey.files([file_id])):
            raise ReviewError(f"{survey.path}: has no file {file_id}")
        self._ids = {found[0].name: file_id}
        own = self._pieces(found[0])
        if not 1 <= channel <= own[0].recording.channels:
            raise ReviewError(f"{found[0].name}: has no channel {channel}")
        self.run = Run.of([*self._touching(own[0], before=True), *own, *self._touching(own[-1], before=False)])
        self.spans_s: dict[int, tuple[float, float]] = {}
        for piece in self.run.pieces:
            start_s = piece.offset / self.run.sample_rate - piece.start_s
            self.spans_s[self._ids[str(piece.name)]] = (start_s, start_s + piece.recording.duration_s)
        self.offset_s, self.duration_s = self.spans_s[file_id][0], self.run.frames / self.run.sample_rate

    def calls(self, start_s: float, end_s: float) -> list[Call]:
        """Each in the time of its own file."""
        return [
            call
            for file_id, (offset_s, _) in self.spans_s.items()
            for call in calls_between(self.survey, file_id, self.channel, start_s - offset_s, end_s - offset_s)
        ]

    def entered(self, call: Call) -> Call:
        """From the time of its own file."""
        if call.file_id not in self.spans_s or call.channel != self.channel:
            raise ReviewError("these calls do not lie on one channel of one stretch of audio")
        return call.shifted(self.spans_s[call.file_id][0])

    def placed(self, call: Call) -> Call:
        """A call with a new shape, in the time of the file where it starts. What was measured on the old one goes."""
        if not (0 <= call.start_s < call.last_s and call.start_s < self.duration_s):
            raise ReviewError("a call must start within the audio, and end after it starts")
        box = {"end_s": call.end_s, "low_hz": call.low_hz, "high_hz": call.high_hz}
        row = Detections.build([call.start_s], channel=call.channel, contours=[tuple(call.contour.T)], **box)
        calibration_db = self.survey.settings.get("calibration_db")
        level_db = None
        if calibration_db is not None and None not in box.values():
            level_db = float(received_levels(self.run, row, calibration_db)[0])
        row = self.run.placed(row)
        return replace(
            call,
            file_id=self._ids[row.file[0]],
            start_s=float(row.start_s[0]),
            end_s=float(row.end_s[0]),
            contour=np.column_stack(row.contour(0)),
            start_utc=from_times(row.start_utc)[0],
            start_clock=from_times(row.start_clock)[0],
            snr_db=None,
            level_db=level_db,
        )

    def _pieces(self, file: SurveyFile) -> list[Piece]:
        self._ids[file.name] = file.id
        return pieces_of(self.survey.recording(file.name), file.name)

    def _touching(self, own: Piece, before: bool) -> list[Piece]:
        nearest = "name < ? ORDER BY name DESC" if before else "name > ? ORDER BY name"
        ids = [row[0] for row in self.survey.query(f"SELECT id FROM files WHERE {nearest} LIMIT 1", (own.name,))]
        with suppress(AudioError):
            for pieces in map(self._pieces, self.survey.files(ids)):
                pair = (pieces[-1], own) if before else (own, pieces[0])
                if (
                    follows(*pair)
                    and len({recorder_of(piece.recording.path, self.survey.clock) for piece in pair}) == 1
                ):
                    return pieces
        return []
