"""A few calls of each label, over their spectrograms. Nothing else in the report reads audio."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from fastpam.detections import Detections
from fastpam.errors import AudioError
from fastpam.export.presence import UNLABELLED
from fastpam.export.selection import clock_times
from fastpam.plotting import draw_source
from fastpam.report.markup import Markup, image, tag
from fastpam.survey import Survey, rows

SHOWN = 4
_LONGEST_S = 6


def examples(survey: Survey, label: str, faults: list[str]) -> list[Markup]:
    """From the highest score to the lowest, so that they flatter nothing. Audio that is missing joins ``faults``."""
    query = "SELECT id FROM calls WHERE label IS ? ORDER BY score DESC, id"
    ids = [call_id for (call_id,) in survey.query(query, (None if label == UNLABELLED else label,))]
    drawn: list[Markup] = []
    for rank in np.unique(np.linspace(0, len(ids) - 1, SHOWN).round().astype(int)) if ids else ():
        drawn += _drawn(survey, ids[rank], faults)
    return drawn


def _drawn(survey: Survey, call_id: int, faults: list[str]) -> Iterator[Markup]:
    found = survey.query(f"SELECT {', '.join((*rows.FIELDS, *rows.REVIEW))} FROM calls WHERE id = ?", (call_id,))
    for file in survey.files(row[rows.FIELDS.index("file_id")] for row in found):
        call = rows.to_detections(found, {file.id: file.name}, ["review"])
        start_s, length_s = call.start_s[0], min(np.nan_to_num(call.end_s[0] - call.start_s[0]), _LONGEST_S)
        margin_s, high_hz = (
            max(0.15, (0.8 - length_s) / 2),
            np.fmax(np.nan_to_num(1.25 * call.high_hz[0], nan=1e7), 20e3),
        )
        figure = Figure(figsize=(2.4, 1.8))
        axis = figure.add_axes((0.17, 0.21, 0.8, 0.76))
        view = {"start_s": start_s - margin_s, "end_s": start_s + length_s + margin_s, "high_hz": high_hz}
        try:
            draw_source(axis, survey.recording(file.name), call, channel=int(call.channel[0]), columns=320, **view)
        except AudioError as error:
            faults.append(str(error))
        else:
            axis.locator_params(nbins=4)
            yield tag("figure", image(figure, f"A spectrogram of {call.label[0]}", "jpeg"), _caption(call))


def _caption(call: Detections) -> Markup:
    (time,), (score,) = clock_times(call.columns()), call.score
    facts = [call.extra["review"][0] or "not reviewed", *[f"score {score:.2f}"] * bool(np.isfinite(score))]
    when = (
        ""
        if np.isnat(time)
        else str(time.astype("M8[s]")).replace("T", " ") + " UTC" * (not np.isnat(call.start_utc[0]))
    )
    return tag("figcaption", tag("b", ", ".join(facts)), tag("span", when), tag("span", call.file[0]))
