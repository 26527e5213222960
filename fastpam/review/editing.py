"""What each edit does. A call whose shape a person has changed is accepted by that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fastpam.review import tracing
from fastpam.review.calls import NO_CONTOUR, Call, ReviewError
from fastpam.review.journal import Done, Journal
from fastpam.review.surroundings import Surroundings

_KINDS = {"accepted": "accept", "rejected": "reject", "unsure": "unsure", None: "reset"}


def decide(journal: Journal, calls: Sequence[Call], review: str | None) -> Done:
    """None goes back to the prediction, which also frees what was joined to a call and drops what was split off."""
    if review is None:
        calls = [*calls, *journal.companions([call.id for call in calls])]
    return journal.record(_KINDS[review], [replace(call, review=review) for call in calls])


def relabel(journal: Journal, calls: Sequence[Call], label: str) -> Done:
    return journal.record("relabel", [replace(call, label=label, review="accepted") for call in calls])


def annotate(journal: Journal, calls: Sequence[Call], note: str) -> Done:
    return journal.record("note", [replace(call, note=note or None, review=call.review or "unsure") for call in calls])


@dataclass(frozen=True)
class Editor:
    """Edits of shapes. Times, and the calls given, are in those of ``around``."""

    journal: Journal
    around: Surroundings
    models: Sequence[Path] = ()

    def box(self, call: Call, span_s: tuple[float, float], band_hz: tuple[float, float], trace: bool) -> Done:
        """With ``trace``, the model follows the whistle in the box. Where it sees none, the box crops the contour."""
        span_s = (max(span_s[0], 0), min(span_s[1], self.around.duration_s))
        band_hz = (round(max(band_hz[0], 0), 1), round(min(band_hz[1], self.around.run.sample_rate / 2), 1))
        if not (span_s[0] < span_s[1] and band_hz[0] < band_hz[1]):
            raise ReviewError("the box holds none of the audio")
        if not trace:
            box = replace(call, start_s=span_s[0], end_s=span_s[1], low_hz=band_hz[0], high_hz=band_hz[1])
            return self._record("box", replace(box, contour=NO_CONTOUR))
        contour = tracing.traced(self.around.run, call.channel, span_s, band_hz, self.models)
        contour = contour if len(contour) else tracing.within(call.contour, span_s, band_hz)
        if len(contour) < 2:
            raise ReviewError("the model sees no whistle in that box: press W and click along it instead")
        return self._record_whole("trace", call.along(contour))

    def clicks(self, call: Call, clicks: np.ndarray) -> Done:
        contour = tracing.spliced(self.around.run, call.channel, call.contour, self._inside(clicks))
        return self._record_whole("draw", call.along(contour))

    def contour(self, call: Call, points: np.ndarray) -> Done:
        return self._record("move", call.along(self._inside(points)))

    def split(self, call: Call, time_s: float) -> Done:
        early = call.contour[:, 0] <= time_s
        if not call.start_s < time_s < call.last_s or (len(early) and min(early.sum(), (~early).sum()) < 2):
            raise ReviewError("point at the place inside the call where it is to be split")
        if len(early):
            first, second = call.along(call.contour[early]), call.along(call.contour[~early])
        else:
            first, second = replace(call, end_s=time_s), replace(call, start_s=time_s)
        return self._record("split", first, replace(second, id=0))

    def join(self, calls: Sequence[Call]) -> Done:
        """The first lends its id and label to the whole."""
        first, *others = calls
        if not others:
            raise ReviewError("joining takes two calls")
        if all(len(call.contour) for call in calls):
            whole = first.along(tracing.joined(self.around.run, first.channel, [call.contour for call in calls]))
        elif any(len(call.contour) for call in calls):
            raise ReviewError("a contour cannot be joined to a box: trace the box first, with T")
        else:
            edges_hz = [edge for call in calls for edge in (call.low_hz, call.high_hz) if edge is not None]
            whole = replace(
                first, start_s=min(call.start_s for call in calls), end_s=max(call.last_s for call in calls)
            )
            whole = replace(whole, low_hz=min(edges_hz, default=None), high_hz=max(edges_hz, default=None))
        return self._record_whole("join", whole, others)

    def mark(self, span_s: tuple[float, float], complete: bool) -> Done:
        """To say that a span is fully reviewed is to accept the unreviewed calls that lie wholly in it."""
        marks = [
            (file_id, self.around.channel, round(start_s - first_s, 6), round(end_s - first_s, 6), complete)
            for file_id, (first_s, last_s) in self.around.spans_s.items()
            if (start_s := max(span_s[0], first_s)) < (end_s := min(span_s[1], last_s))
        ]
        if not marks:
            raise ReviewError("the span holds none of the audio")
        accepted = [
            replace(call, review="accepted")
            for call in (self.around.calls(*span_s) if complete else ())
            if not call.review and span_s[0] <= (here := self.around.entered(call)).start_s and here.last_s <= span_s[1]
        ]
        return self.journal.record("mark" if complete else "unmark", accepted, marks)

    def _inside(self, points: np.ndarray) -> np.ndarray:
        return points.clip(0, [self.around.duration_s, self.around.run.sample_rate / 2])

    def _finished(self, call: Call) -> Call:
        return replace(self.around.placed(call), review="accepted")

    def _record(self, kind: str, *calls: Call) -> Done:
        return self.journal.record(kind, [self._finished(call) for call in calls])

    def _record_whole(self, kind: str, whole: Call, pieces: Sequence[Call] = ()) -> Done:
        """Other contours that lie along it are joined to it too, or the same whistle would count twice."""
        along = (self.around.entered(call) for call in self.around.calls(whole.start_s, whole.last_s))
        along = (call for call in along if call.label == whole.label and call.review != "rejected")
        pieces = [*pieces, *(call for call in along if tracing.lies_along(call.contour, whole.contour))]
        if pieces and not whole.id:  # it was not missed after all
            whole = max(pieces, key=lambda call: len(call.contour)).along(whole.contour)
        gone = self.journal.as_seen({call.id: call.action_id for call in pieces if call.id != whole.id})
        return self.journal.record(kind, [self._finished(whole), *(replace(call, review="joined") for call in gone)])
