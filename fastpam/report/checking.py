"""How much of a survey people have checked, and what they found."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from fastpam.export.presence import UNLABELLED
from fastpam.intervals import lengths
from fastpam.labels.reviewed import marked_spans
from fastpam.survey import Survey

_VERDICTS = """SELECT detections.label, CASE
        WHEN review IN ('rejected', 'unsure', 'joined') THEN review
        WHEN decisions.label IS detections.label OR detections.label IS NULL THEN 'right'
        ELSE 'relabelled' END AS verdict, count(*)
    FROM decisions CROSS JOIN detections USING (id) WHERE current AND NOT superseded GROUP BY 1, 2"""
_ADDED = """SELECT decisions.label, count(*) FROM decisions CROSS JOIN detections USING (id)
    WHERE current AND review = 'accepted' AND origin = 'review' GROUP BY 1"""


@dataclass(frozen=True)
class Checking:
    """``tallies`` has, by predicted label: predicted, right, relabelled, rejected, joined, unsure and added."""

    tallies: dict[str, Counter[str]]
    marked_s: float
    reviewers: list[str]

    @classmethod
    def of(cls, survey: Survey) -> "Checking":
        tallies: dict[str, Counter[str]] = defaultdict(Counter)
        for label, count in survey.query("SELECT label, count(*) FROM detections WHERE NOT superseded GROUP BY label"):
            tallies[label or UNLABELLED]["predicted"] += count
        for label, verdict, count in survey.query(_VERDICTS):
            tallies[label or UNLABELLED][verdict] += count
        for label, count in survey.query(_ADDED):
            tallies[label or UNLABELLED]["added"] += count
        marked = (marked_spans(survey, file_id) for (file_id,) in survey.query("SELECT DISTINCT file_id FROM marks"))
        marked_s = sum(float(lengths(spans).sum()) for by_channel in marked for spans in by_channel.values())
        reviewers = survey.query("SELECT DISTINCT reviewer FROM actions WHERE undone_by IS NULL ORDER BY 1")
        return cls(dict(tallies), marked_s, [name for (name,) in reviewers])

    @property
    def total(self) -> Counter[str]:
        return sum(self.tallies.values(), Counter())


def judged(tally: Counter[str]) -> int:
    return tally["right"] + tally["relabelled"] + tally["rejected"]


def reviewed(tally: Counter[str]) -> int:
    """A piece that was joined to another call has been seen, and is judged with that call."""
    return judged(tally) + tally["joined"]


def wilson_interval(right: int, count: int, z: float = 1.959964) -> tuple[float, float]:
    """Of a share, at 95%."""
    centre, spread = right + z**2 / 2, z * math.sqrt(right * (count - right) / count + z**2 / 4)
    return max((centre - spread) / (count + z**2), 0), min((centre + spread) / (count + z**2), 1)
