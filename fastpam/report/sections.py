"""The report's parts. Each gives the HTML under one heading."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from matplotlib.figure import Figure

from fastpam.export.presence import HOUR_S, Hour
from fastpam.intervals import lengths
from fastpam.report import figures, methods
from fastpam.report.checking import judged, reviewed, wilson_interval
from fastpam.report.examples import examples
from fastpam.report.findings import Findings
from fastpam.report.hours import Calendar
from fastpam.report.markup import UNKNOWN, Markup, counted, duration, image, percent, table, tag, text, warning
from fastpam.report.timeline import UNTIMED, UTC, kind_of, time_of

_LISTED_GAPS = 10
_VERDICTS = ("right", "relabelled", "rejected", "joined", "unsure", "added")


def sections(found: Findings) -> dict[str, Iterator[Markup]]:
    return {
        "Calls found": _calls(found),
        "Effort and gaps": _effort(found),
        "Presence by day and hour": _by_clock(found, figures.presence, "Calls by day and hour"),
        "Daily cycle": _by_clock(found, figures.daily_cycle, "Calls an hour of effort, by hour of the day"),
        "Call rates by day": _by_clock(found, figures.daily_rates, "Calls an hour of effort, by day"),
        "Long-term spectral average": _spectra(found),
        "Examples": _examples(found),
        "Review and precision": _review(found),
        "Failed files": _failures(found),
        "Methods": _methods(found),
    }


def headlines(found: Findings) -> Markup:
    total, files = found.checking.total, set(found.effort["file"][~found.failed])
    with_calls = percent(sum(bool(hour.counts) for hour in found.hours), len(found.hours))
    facts = {
        f"analysed, in {counted(len(files), 'file')}": duration(found.analysed_s) if files else UNKNOWN,
        "calls": f"{found.counts.total():,}",
        f"of {counted(len(found.hours), 'hour')} with effort hold calls": with_calls,
        "of detections reviewed": percent(reviewed(total), total["predicted"]),
        "of those were right": percent(total["right"], judged(total)),
    }
    cards = (tag("p", tag("b", value), name) for name, value in facts.items() if value != UNKNOWN)
    return tag("div", *cards, class_="headlines")


def _calls(found: Findings) -> Iterator[Markup]:
    def days(hours: Iterable[Hour]) -> int:
        return len({(hour.is_utc, hour.start.astype("M8[D]")) for hour in hours})

    rows, all_days = [], days(found.hours)
    for label, count in found.counts.most_common():
        present = [hour for hour in found.hours if hour.counts[label]]
        shares = [f"{len(present):,} of {len(found.hours):,}", f"{days(present):,} of {all_days:,}"]
        rate = _figure(count * HOUR_S / found.analysed_s) if found.analysed_s else UNKNOWN
        rows.append((label, f"{count:,}", rate, *(shares if found.hours else [UNKNOWN] * 2)))
    yield table(["Label", "Calls", "Calls an hour of effort", "Hours with calls", "Days with calls"], rows)
    notes = ["These count sounds, not animals. Rejected detections are left out, and unreviewed ones are counted."]
    if len(found.counts) > len(found.drawn):
        notes.append(f"The charts and examples show the {len(found.drawn)} commonest labels.")
    chosen = found.survey.settings.get("channels")
    if (len(chosen) if chosen else max((file.channels or 1 for file in found.files), default=1)) > 1:
        notes.append("A call that was found on several channels counts once for each; effort counts once.")
    yield text(*notes)


def _effort(found: Findings) -> Iterator[Markup]:
    recorded_s, timeline = sum(file.duration_s or 0 for file in found.files), found.timeline
    amounts_s = {"Recorded": recorded_s, "Analysed": found.analysed_s, "Failed": found.failed_s}
    amounts_s["Not analysed"] = round(max(recorded_s - found.analysed_s - found.failed_s, 0), 1)
    rows = [(name, duration(s), percent(round(s, 2), round(recorded_s, 2))) for name, s in amounts_s.items()]
    yield table(["Audio", "Length", "Share"], rows)
    spans, gaps = timeline.spans, timeline.gaps()
    for kind in sorted(set(kind_of(spans[:, 0]))):
        own, gaps_s = spans[kind_of(spans[:, 0]) == kind], lengths(gaps[kind_of(gaps[:, 0]) == kind])
        if kind == UNTIMED:
            yield text(f"The charts by day and hour leave out {duration(lengths(own).sum())} without a start time.")
        else:
            breaks = f"{counted(len(gaps_s), 'gap')} of {duration(gaps_s.sum())} in all" if len(gaps_s) else "no gap"
            yield text(f"Effort runs from {_moment(own[0, 0])} to {_moment(own[-1, 1])}, with {breaks}.")
    if len(gaps):
        longest = gaps[np.sort(np.argsort(-lengths(gaps), kind="stable")[:_LISTED_GAPS])]
        first = "Gap from" if len(gaps) <= _LISTED_GAPS else f"The {_LISTED_GAPS} longest gaps: from"
        yield table([first, "Until", "Length"], [(*map(_moment, gap), duration(gap[1] - gap[0])) for gap in longest])
    if timeline.overlap_s > 0.01 * found.analysed_s:
        yield warning(
            f"Files overlap in time by {duration(timeline.overlap_s)}. The charts by day and hour count the calls of"
            " all of them, and the time once."
        )


def _by_clock(found: Findings, draw: Callable[[Calendar, dict[str, str]], Figure], title: str) -> Iterator[Markup]:
    if not found.calendars:
        yield text("No analysed audio has a date and time." if found.analysed_s else "No audio has been analysed.")
    for calendar in found.calendars:
        if not calendar.is_utc:
            yield text("These recordings' zone is not known, so their hours are by the recorder's clock, not UTC.")
        yield image(draw(calendar, found.drawn), f"{title} ({calendar.clock})")


def _spectra(found: Findings) -> Iterator[Markup]:
    timeline, calibration_db = found.timeline, found.survey.settings.get("calibration_db")
    levels_db = timeline.average_db(found.survey.spectra() if len(timeline.spans) else ()) + (calibration_db or 0)
    if not np.isfinite(levels_db).any():
        yield text("The survey holds no spectra.")
        return
    unit = "dB re full scale²/Hz" if calibration_db is None else "dB re 1 µPa²/Hz"
    yield image(figures.spectral_average(timeline, levels_db, unit, found.drawn), "Spectra, with calls over them")
    yield text(
        f"Sound level over time, in steps of up to {duration(max(timeline.column_s, 30))}; darker is louder.",
        "Dots mark calls at their middle frequency, and grow with their number.",
        "Long gaps are drawn shorter than they were." * timeline.is_shortened,
    )


def _examples(found: Findings) -> Iterator[Markup]:
    yield text("For each label: the call that scored highest, two at even steps of rank, and the lowest.")
    for label in found.drawn:
        if drawn := examples(found.survey, label, found.faults):
            yield tag("h3", label)
            yield tag("div", *drawn, class_="examples")
    if found.faults:
        yield warning(f"{counted(len(found.faults), 'example')} could not be drawn, as the audio could not be read.")


def _review(found: Findings) -> Iterator[Markup]:
    checking, rows = found.checking, []
    if not checking.reviewers:
        yield warning("Nothing has been reviewed, so the precision of these detections is not known.")
        return
    for label, tally in [*sorted(checking.tallies.items()), ("All", checking.total)]:
        count, precision = judged(tally), UNKNOWN
        if count:
            low, high = wilson_interval(tally["right"], count)
            precision = f"{percent(tally['right'], count)} ({100 * low:.0f} to {100 * high:.0f})"
        seen = f"{reviewed(tally):,} ({percent(reviewed(tally), tally['predicted'])})"
        rows.append((label, f"{tally['predicted']:,}", seen, *(f"{tally[name]:,}" for name in _VERDICTS), precision))
    yield table(["Label", "Detected", "Reviewed", *map(str.capitalize, _VERDICTS), "Precision (95% range)"], rows)
    yield text(
        "Precision is the share of reviewed detections that were real calls with the right label, whether or not their",
        "outline was corrected; pieces that were joined count as one. It holds for the other detections only if those",
        "reviewed were a random sample. Added calls were drawn or split off by a reviewer.",
        f"Audio marked as fully reviewed: {duration(checking.marked_s)}.",
    )


def _failures(found: Findings) -> Iterator[Markup]:
    rows = [(file.name, "all", _cause(file.error, file.name)) for file in found.files if file.error]
    columns = (found.effort[name][found.failed] for name in ("file", "start_s", "end_s", "error"))
    for name, start_s, end_s, error in zip(*columns, strict=True):
        rows.append((name, f"{start_s:.1f} to {end_s:.1f} s", _cause(error, name)))
    yield table(["File", "Part", "Cause"], rows, "words") if rows else text("None.")
    if mended := [(file.name, "; ".join(file.faults)) for file in found.files if file.faults and not file.error]:
        summary = tag("summary", f"Read despite faults: {counted(len(mended), 'file')}")
        yield tag("details", summary, table(["File", "Fault"], mended, "words"))


def _methods(found: Findings) -> Iterator[Markup]:
    yield text(methods.paragraph(found))
    if settings := list(methods.flat_settings(found.survey.settings)):
        yield table(["Setting", "Value"], settings, "words")


def _moment(key: float) -> str:
    return str(time_of(key)).replace("T", " ") + (" UTC" if kind_of(key) == UTC else " (recorder's clock)")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else np.format_float_positional(value, 3, fractional=False, trim="-")


def _cause(error: str, name: str) -> str:
    """Without the path that it starts with, which is the analyst's business and not the reader's."""
    return error.partition(f"{name.rpartition('/')[2]}: ")[2] or error
