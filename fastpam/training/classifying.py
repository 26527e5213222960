"""What all classifiers share: their examples, the answers wanted for each, and how they are scored."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from fastpam.detection.boxes.views import View
from fastpam.detection.model import load_model
from fastpam.detections import ABSENCE, Detections
from fastpam.errors import FormatError, unknown
from fastpam.evaluation import Evaluation
from fastpam.evaluation.classes import multilabel_figures
from fastpam.evaluation.clips import score_clips
from fastpam.training import excerpts
from fastpam.training.data import calls_of, class_counts, rate_of
from fastpam.training.excerpts import Excerpt
from fastpam.training.plan import Plan, Recordings, Trainer
from fastpam.training.splits import assign_folds

OTHER = "other"
NEEDS_COMPLETE = "pass --complete if every call in the recordings is labelled, or add examples without calls"


class ClassifierTrainer(Trainer):
    """``wanted`` has a row an excerpt, and a column for each of ``classes`` and then of ``presences``."""

    view: View

    def __init__(self, data: Recordings, plan: Plan) -> None:
        super().__init__(data, plan)
        self.rng = np.random.default_rng(plan.seed)
        self._tried: dict[int, np.ndarray] = {}
        if plan.presence and plan.presence not in class_counts(data):
            raise unknown("class", plan.presence, class_counts(data))

    def learn(self, examples: list[Excerpt], view: View, exclusive: bool, presences: list[str]) -> None:
        self.excerpts, self.view, self.presences = examples, view, presences
        self.classes = sorted({excerpt.label for excerpt in examples}) if exclusive else []
        if exclusive and len(self.classes) < 2:
            raise FormatError(f"a classifier needs two classes, and there is only {self.classes[0]}: {NEEDS_COMPLETE}")
        self.wanted = np.array([self._answers(excerpt) for excerpt in examples], np.float32)
        for column, label in enumerate(presences, len(self.classes)):
            if not len(examples) or not 2 <= np.nansum(self.wanted[:, column]) <= len(examples) - 2:
                raise FormatError(f"there are too few windows with {label}, or without: {NEEDS_COMPLETE}")
        self.description |= {"labels": self.classes + presences, "presences": len(presences)}
        self.description |= {"front_end": view.described(), "min_rate_hz": 8_000}
        counts = zip(self.description["labels"], np.nansum(self.wanted, 0), strict=True)
        self.plan.report(f"{len(examples)} examples: {', '.join(f'{count:.0f} {label}' for label, count in counts)}")

    def _answers(self, excerpt: Excerpt) -> list[float]:
        """Whether a call is present is unknown, and NaN, where it is only faint."""
        answers = [float(excerpt.label == label) for label in self.classes]
        if self.presences:
            recording = excerpt.recording
            clear, any_grade = (
                excerpt.heard(rows, self.view).label for rows in (calls_of(recording), recording.labels)
            )
            answers += [1 if label in clear else np.nan if label in any_grade else 0 for label in self.presences]
        return answers

    def paper_examples(self, data: Recordings, view: View) -> list[Excerpt]:
        """The beluga paper's: one call each, with whistles as `other` among several call types, and absences."""
        calls = excerpts.labelled_calls(data)
        if len({call.label for call in calls} - {"whistle"}) > 1:
            calls = [replace(call, label=OTHER) if call.label == "whistle" else call for call in calls]
            calls = [call for call in calls if call.recording.is_clip or _alone(call, view)]
        counts = Counter(call.label for call in calls)
        most = max(count for label, count in counts.items() if label != OTHER or len(counts) == 1)
        others = excerpts.at_most([call for call in calls if call.label == OTHER], most, self.rng)
        lengths_s = np.maximum(self.rng.uniform(0.4, 2.5, 100), view.shortest_s)
        examples = [call for call in calls if call.label != OTHER] + others
        examples += excerpts.absences(data, lengths_s.tolist(), most, self.rng)
        return excerpts.at_most(examples, self.settings["examples"], self.rng)

    def seen(self, index: int) -> np.ndarray:
        excerpt = self.excerpts[index]
        return self.view(excerpt.samples(self.view), rate_of(excerpt.recording))

    def inner_folds(self, indices: np.ndarray, folds: int) -> np.ndarray:
        groups = [self.excerpts[index].recording.group for index in indices]
        return assign_folds(groups, [str(row) for row in self.wanted[indices]], folds, self.plan.seed)

    def try_on(self, model: Path, held_out: Recordings) -> None:
        run = load_model(model).run
        for index in excerpts.within(self.excerpts, held_out):
            self._tried[index] = run(self.seen(index)[None])[0][: self.wanted.shape[1]]

    def evaluation(self) -> Evaluation:
        indices, count = list(self._tried), len(self.classes)
        chances, wanted = np.array(list(self._tried.values())), self.wanted[indices]
        known = ~np.isnan(wanted[:, count:]).any(1)
        figures = (
            multilabel_figures(wanted[known, count:] == 1, chances[known, count:] >= 0.5) if self.presences else {}
        )
        if count:
            names = [np.array(self.classes, object)[table[:, :count].argmax(1)] for table in (wanted, chances)]
            scores = chances[:, :count].max(1) / (chances[:, :count].sum(1) + 1e-30)
        else:
            indices, chances, wanted = np.array(indices)[known].tolist(), chances[known], wanted[known]
            names = [np.array([self._combination(row) for row in table], object) for table in (wanted, chances)]
            scores = np.maximum(chances, 1 - chances).prod(1)
        clips, found = [], []
        for index, true, taken, score in zip(indices, *names, scores, strict=True):
            one = self.excerpts[index]
            row = Detections.build([one.start_s], end_s=one.end_s, channel=one.channel, file=one.recording.file)
            clips.append(replace(one.recording, labels=row.assign(label=true)))
            found.append(row.assign(label=taken, score=score))
        result = score_clips(clips, found, sought=set(names[0]))
        if figures:
            result.summary["presence_balanced_accuracy"] = figures["mean_balanced_accuracy"]
        if not count:
            result.summary.update(figures, balanced_accuracy=figures["mean_balanced_accuracy"])
        return result

    def _combination(self, chances: np.ndarray) -> str:
        return "+".join(np.array(self.presences)[chances >= 0.5]) or ABSENCE


def _alone(call: Excerpt, view: View) -> bool:
    """Whistles lie under the other calls, so they spoil none."""
    return set(call.heard(calls_of(call.recording), view).label) <= {call.label, "whistle"}
