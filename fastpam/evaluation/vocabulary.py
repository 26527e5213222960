"""Brings the class names of detections and labels into one vocabulary."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from fastpam.detections import ABSENCE, Detections

ANY_CALL = "call"
_KINDS_OF_PULSED_CALL = ("contact_call", "hfpc")
_NAMES_OF_ABSENCE = (ABSENCE, "absent", "noise", "background", "negative", "none", "silence")
NOT_CALLS = ("harmonic", "ignore")


@dataclass(frozen=True)
class Vocabulary:
    """The class of each name. ``classless`` means that the two sides share none, so every sound is just a call."""

    classes: dict[str | None, str]
    classless: bool

    @classmethod
    def between(
        cls, found: Collection[str | None], truth: Collection[str | None], renames: Mapping[str, str]
    ) -> "Vocabulary":
        """Letter case and spaces do not matter. If only one side splits pulsed calls into kinds, they are joined."""
        renames = {folded(old): new for old, new in renames.items()}
        spellings = {folded(name): name for name in [*sorted(filter(None, truth)), *sorted(filter(None, found))]}
        classes = {}
        for name in {*found, *truth}:
            new = renames.get(folded(name), name) or ANY_CALL
            classes[name] = spellings.get(folded(new), new)
        sides = [{folded(classes[name]) for name in names} - set(NOT_CALLS) for names in (found, truth)]
        if any("pulsed_call" in side and side.isdisjoint(_KINDS_OF_PULSED_CALL) for side in sides):
            joined = spellings.get("pulsed_call", "pulsed_call")
            classes = {name: joined if folded(new) in _KINDS_OF_PULSED_CALL else new for name, new in classes.items()}
        sides = [{classes[name] for name in names} - set(NOT_CALLS) for names in (found, truth)]
        classless = all(sides) and sides[0].isdisjoint(sides[1]) and not _both_ours(*sides)
        if classless:
            classes = {name: new if new in NOT_CALLS else ANY_CALL for name, new in classes.items()}
        return cls(classes, classless)

    def applied(self, rows: Detections) -> Detections:
        return rows.assign(label=np.array([self.classes[name] for name in rows.label], object))


def folded(name: str | None) -> str:
    return "_".join((name or "").casefold().split())


def is_absence(name: str | None) -> bool:
    return folded(name) in _NAMES_OF_ABSENCE


def _both_ours(found: set[str], truth: set[str]) -> bool:
    """Finding only whistles where only clicks are labelled is a mistake, and no difference of vocabulary."""
    return {folded(name) for name in found | truth} <= {
        "whistle",
        "echolocation",
        "pulsed_call",
        *_KINDS_OF_PULSED_CALL,
    }
