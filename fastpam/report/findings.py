"""Everything that the report says, gathered in one pass over the calls."""

from collections import Counter

from fastpam.errors import FormatError
from fastpam.export.presence import UNLABELLED, Hour, Presence
from fastpam.export.selection import Selection
from fastpam.report.checking import Checking
from fastpam.report.figures import colours_of
from fastpam.report.hours import calendars
from fastpam.report.timeline import UNTIMED, Timeline, kind_of
from fastpam.survey import Survey

_DRAWN_LABELS = 6


class Findings:
    """``hours`` are those with effort, and ``drawn`` gives the colours of the labels that the charts show."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.files, self.effort = survey, survey.files(), survey.effort()
        self.checking = Checking.of(survey)
        self.faults: list[str] = []  # why examples could not be drawn
        self.failed = self.effort["error"].astype(bool)
        lengths_s = self.effort["end_s"] - self.effort["start_s"]
        self.analysed_s = float(lengths_s[~self.failed].sum())
        self.failed_s = float(lengths_s[self.failed].sum()) + sum(f.duration_s or 0 for f in self.files if f.error)
        self.counts = Counter(dict.fromkeys(survey.settings.get("labels", ()), 0))
        for label, count in survey.query("SELECT label, count(*) FROM calls GROUP BY label"):
            self.counts[label or UNLABELLED] += count
        self.drawn = colours_of([label for label, _ in self.counts.most_common(_DRAWN_LABELS)])
        self.timeline = Timeline(self.effort, [file.name for file in self.files])
        self.hours = self._hours()
        self.calendars = calendars(self.hours, list(self.drawn)) if self.drawn else []

    def _hours(self) -> list[Hour]:
        chunks = self.timeline.counting(self.survey.chunks(), list(self.drawn))
        try:
            return [hour for hour in Presence.count(chunks, self.effort, (), Selection()).hours if hour.effort_s]
        except FormatError:
            if (kind_of(self.timeline.spans) != UNTIMED).any():
                raise
            return []  # nothing has a time of day
